/** Like `Promise.all`, but rejects only once every task has ended, so that cleaning up is safe. */
export async function settle<const Tasks extends readonly unknown[]>(tasks: Tasks) {
  await Promise.allSettled(tasks);
  return Promise.all(tasks);
}
