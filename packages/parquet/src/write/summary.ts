import type { RowGroupMetadata } from "../format/footer.ts";
import type { Leaf } from "../format/schema.ts";
import {
  type ColumnStatistics,
  compareBounds,
  decodeStatistics,
  describeStatistics,
  type StoredStatistics,
} from "../format/statistics.ts";

/** Merges the statistics of each leaf over all the row groups. */
export function summarize(
  leaves: readonly Leaf[],
  rowGroups: readonly RowGroupMetadata[],
): ColumnStatistics[] {
  return leaves.map(({ node, path }, index) => {
    const merged: StoredStatistics = { exact: true };
    let nullCount = 0;
    for (const chunk of rowGroups.flatMap((group) => group.chunks[index] ?? [])) {
      const { min, max, ...stored } = decodeStatistics(chunk.statistics, node, true);
      nullCount += stored.nullCount ?? Number.NaN;
      // Our chunks lack bounds only if they hold nothing but nulls and NaNs.
      if (!min || !max) continue;
      if (!merged.min || compareBounds(min, merged.min, node) < 0) merged.min = min;
      if (!merged.max || compareBounds(max, merged.max, node) > 0) merged.max = max;
      merged.exact &&= stored.exact;
    }
    if (!Number.isNaN(nullCount)) merged.nullCount = nullCount;
    return describeStatistics(merged, node, path);
  });
}
