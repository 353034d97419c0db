const FAN_IN = 8;

const tierOf = (size: number) => Math.floor(Math.log2(Math.max(size, 1)) / Math.log2(FAN_IN));

/**
 * How many pieces at the end of a growing list to merge into one: 1 if none. Merging pieces of like
 * size eight at a time keeps the list short, and rewrites each row only a few times.
 * A piece of at least `full` is left alone.
 */
export function tailToMerge(sizes: readonly number[], full = Number.POSITIVE_INFINITY): number {
  let count = 1;
  let total = sizes.at(-1) ?? full;
  while (total < full) {
    const tier = tierOf(total);
    const before = sizes.slice(0, -count);
    const alike = before.slice(before.findLastIndex((n) => n >= full || tierOf(n) > tier) + 1);
    if (alike.length + 1 < FAN_IN) break;
    count += alike.length;
    total += alike.reduce((sum, size) => sum + size, 0);
  }
  return count;
}
