import { outOfRange } from "./error.ts";

/** Maps 0, -1, 1, -2, … to 0, 1, 2, 3, … */
export function zigzagEncode32(value: number): number {
  if ((value | 0) !== value) throw outOfRange(value, "a signed 32-bit integer");
  return ((value << 1) ^ (value >> 31)) >>> 0;
}

export function zigzagDecode32(value: number): number {
  if (value >>> 0 !== value) throw outOfRange(value, "an unsigned 32-bit integer");
  return (value >>> 1) ^ -(value & 1);
}

/** Maps 0, -1, 1, -2, … to 0, 1, 2, 3, … */
export function zigzagEncode64(value: bigint): bigint {
  if (BigInt.asIntN(64, value) !== value) throw outOfRange(value, "a signed 64-bit integer");
  return (value << 1n) ^ (value >> 63n);
}

export function zigzagDecode64(value: bigint): bigint {
  if (BigInt.asUintN(64, value) !== value) throw outOfRange(value, "an unsigned 64-bit integer");
  return (value >> 1n) ^ -(value & 1n);
}
