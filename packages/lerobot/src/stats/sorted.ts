/** Ascending values without NaN, in 32 bits where that holds every one exactly. */
export type Sorted = Float32Array | Float64Array;

/** Below this, the radix sort's tables cost more than its passes save. */
const RADIX_FROM = 1024;
const RADIX_BITS = 11;

export function fitsFloat32(values: Sorted): boolean {
  for (let i = 0; i < values.length; i++) {
    const value = values[i] ?? 0;
    if (Math.fround(value) !== value) return false;
  }
  return true;
}

export function isAscending(values: Sorted): boolean {
  let previous = Number.NEGATIVE_INFINITY;
  for (let i = 0; i < values.length; i++) {
    const value = values[i] ?? 0;
    if (!(previous <= value)) return false;
    previous = value;
  }
  return true;
}

export function sortedCopy(values: Float64Array): Sorted {
  const narrow = values.length >= RADIX_FROM && fitsFloat32(values);
  const copy = narrow ? new Float32Array(values) : values.slice();
  if (isAscending(copy)) return copy;
  return copy instanceof Float32Array ? radixSort(copy) : copy.sort();
}

/** Turns a float's bits into an integer of the same order. It is its own inverse. */
export function orderBits(bits: number): number {
  return bits ^ ((bits >> 31) >>> 1);
}

/** Several times quicker than the built-in sort, which is most of the cost of a summary. */
function radixSort(values: Float32Array): Float32Array {
  const size = values.length;
  const mask = (1 << RADIX_BITS) - 1;
  let from: Int32Array = new Int32Array(values.buffer);
  let to: Int32Array = new Int32Array(size);
  for (let i = 0; i < size; i++) from[i] = orderBits(from[i] ?? 0) ^ 0x80000000;
  for (let shift = 0; shift < 32; shift += RADIX_BITS) {
    const starts = new Int32Array(mask + 2);
    for (let i = 0; i < size; i++) {
      const next = (((from[i] ?? 0) >>> shift) & mask) + 1;
      starts[next] = (starts[next] ?? 0) + 1;
    }
    for (let digit = 1; digit <= mask; digit++) {
      starts[digit] = (starts[digit] ?? 0) + (starts[digit - 1] ?? 0);
    }
    for (let i = 0; i < size; i++) {
      const key = from[i] ?? 0;
      const digit = (key >>> shift) & mask;
      const at = starts[digit] ?? 0;
      starts[digit] = at + 1;
      to[at] = key;
    }
    [from, to] = [to, from];
  }
  for (let i = 0; i < size; i++) from[i] = orderBits((from[i] ?? 0) ^ 0x80000000);
  return new Float32Array(from.buffer);
}

/** How many of `values` are at most `limit`, or below it if `strictly`. */
export function countUpTo(values: Sorted, limit: number, strictly = false): number {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    const value = values[middle] ?? 0;
    if (strictly ? value < limit : value <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}
