// A MinHash of an episode's rows, by which a copy is known although its ends were cut.
import type { RowRange } from "@reelhouse/arrow";

export const SKETCH_SIZE = 16;
/** Each hash covers so many rows, because single ones recur where values are discrete. */
const SHINGLE = 4;

function mix(hash: number, word: number): number {
  const product = Math.imul(hash ^ word, 0x9e3779b1);
  return product ^ (product >>> 15);
}

/** The smallest hashes of the runs of rows in `range`, ascending. */
export function sketchOf(signals: readonly Float64Array[], { start, end }: RowRange): Int32Array {
  const rows = new Int32Array(end - start);
  for (const signal of signals) {
    const words = new Int32Array(new Float32Array(signal.subarray(start, end)).buffer);
    for (let row = 0; row < rows.length; row++) rows[row] = mix(rows[row] ?? 0, words[row] ?? 0);
  }
  const hashes = rows
    .subarray(SHINGLE - 1)
    .map((_, row) => rows.subarray(row, row + SHINGLE).reduce(mix, 0));
  return new Int32Array(new Set(hashes)).sort().slice(0, SKETCH_SIZE);
}
