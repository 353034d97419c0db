const MIN_RUN = 4;

/**
 * Where the run of newest items starts that is worth merging now; the length if there is none.
 * An item joins only if it weighs at most twice the newer ones, so there are logarithmically many
 * items below `limit`, and each byte is merged logarithmically often.
 */
export function mergeStart(weights: readonly number[], limit: number): number {
  let start = weights.length - 1;
  let total = weights[start] ?? 0;
  for (let older = weights[start - 1]; older !== undefined; older = weights[start - 1]) {
    if (older > 2 * total || total + older > limit) break;
    total += older;
    start--;
  }
  const run = weights.length - start;
  // A run that is near the limit will never be long.
  return run >= MIN_RUN || (run > 1 && total > limit / 2) ? start : weights.length;
}

/** Cuts items into consecutive groups that each weigh at most `limit`, or hold one item. */
export function packGroups<T>(items: readonly T[], weigh: (item: T) => number, limit: number) {
  const groups: T[][] = [];
  let total = 0;
  for (const item of items) {
    const last = groups.at(-1);
    const fits = last !== undefined && total + weigh(item) <= limit;
    if (fits) last.push(item);
    else groups.push([item]);
    total = (fits ? total : 0) + weigh(item);
  }
  return groups;
}
