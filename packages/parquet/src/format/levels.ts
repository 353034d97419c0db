import { VarintReader } from "@reelhouse/varint";
import { widthOf } from "./hybrid.ts";
import { Malformed } from "./thrift.ts";

export interface LevelCounts {
  readonly first: number;
  /** Among repetition levels, a zero starts a row. */
  readonly zeros: number;
  /** Among definition levels, the maximum marks a stored value. */
  readonly maxima: number;
}

/**
 * Counts in `count` values of the RLE and bit-packing hybrid without expanding its runs.
 * Throws if a value exceeds `max`, or if `bytes` hold too few.
 */
export function countLevels(
  bytes: Uint8Array,
  count: number,
  max: number,
  width = widthOf(max),
): LevelCounts {
  const input = new VarintReader(bytes);
  let [first, zeros, maxima] = [-1, 0, 0];
  const note = (level: number, times: number): void => {
    if (level > max) throw new Malformed(`a level is ${level}, above the column's ${max}`);
    if (first < 0) first = level;
    if (level === 0) zeros += times;
    if (level === max) maxima += times;
  };
  for (let left = count; left > 0; ) {
    const head = input.readUint32();
    const packed = (head & 1) === 1;
    const length = Math.min(left, packed ? (head >>> 1) * 8 : head >>> 1);
    const start = input.position;
    const needed = Math.ceil((packed ? length * width : width) / 8);
    if (needed > input.remaining) throw new Malformed("a page's levels end early");
    if (packed) for (let i = 0; i < length; i++) note(bitsAt(bytes, start, i * width, width), 1);
    else if (length > 0) note(bitsAt(bytes, start, 0, needed * 8), length);
    input.position += needed;
    left -= length;
  }
  return { first, zeros, maxima };
}

/** Levels take at most 8 bits, so they lie in two bytes. */
function bitsAt(bytes: Uint8Array, start: number, bit: number, width: number): number {
  const at = start + Math.floor(bit / 8);
  const pair = (bytes[at] ?? 0) | ((bytes[at + 1] ?? 0) << 8);
  return (pair >> (bit & 7)) & ((1 << width) - 1);
}

/** Splits off the levels that start a V1 page's body, behind their 4-byte length. */
export function splitLevels(body: Uint8Array): [levels: Uint8Array, rest: Uint8Array] {
  const end = 4 + (body.length < 4 ? 0 : uint32At(body, 0));
  if (end > body.length) throw new Malformed("a page's levels are larger than the page");
  return [body.subarray(4, end), body.subarray(end)];
}

export function uint32At(bytes: Uint8Array, at: number): number {
  const low = (bytes[at] ?? 0) | ((bytes[at + 1] ?? 0) << 8) | ((bytes[at + 2] ?? 0) << 16);
  return low + (bytes[at + 3] ?? 0) * 0x1000000;
}

/** A delta header is the block size, the number of miniblocks, and the count of values. */
export function deltaCount(bytes: Uint8Array): number {
  const input = new VarintReader(bytes);
  input.readUint32();
  input.readUint32();
  return input.readUint32();
}
