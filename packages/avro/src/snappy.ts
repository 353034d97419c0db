import { crc32 } from "@reelhouse/io";
import { VarintReader } from "@reelhouse/varint";
import { blockTooLarge, corrupt, MAX_BLOCK_BYTES } from "./errors.ts";

/** The densest element is a 3-byte copy of 64 bytes. */
const MAX_RATIO = 22;

/** Decodes a block of Avro's `snappy` codec: raw Snappy, then the content's big-endian CRC-32. */
export function decodeSnappyBlock(block: Uint8Array, file: string): Uint8Array {
  const damaged = (cause?: unknown) => corrupt("a Snappy block is damaged", file, cause);
  const input = block.subarray(0, Math.max(0, block.length - 4));
  const header = new VarintReader(input);
  let size: number;
  try {
    size = header.readUint32();
  } catch (cause) {
    throw damaged(cause);
  }
  if (size > input.length * MAX_RATIO) throw damaged();
  if (size > MAX_BLOCK_BYTES) throw blockTooLarge(file);
  const output = new Uint8Array(size);
  const checksum = new DataView(block.buffer, block.byteOffset).getUint32(input.length);
  if (!expand(input, header.position, output) || crc32(output) !== checksum) throw damaged();
  return output;
}

/** Whether the elements from `start` on fill `output` exactly. */
function expand(input: Uint8Array, start: number, output: Uint8Array): boolean {
  let at = start;
  let filled = 0;
  const take = (count: number): number => {
    let value = 0;
    for (let i = count - 1; i >= 0; i--) value = value * 256 + (input[at + i] ?? 0);
    at += count;
    return value;
  };
  while (at < input.length) {
    const tag = take(1);
    const kind = tag & 3;
    const high = tag >> 2;
    if (kind === 0) {
      const length = (high < 60 ? high : take(high - 59)) + 1;
      if (at + length > input.length || filled + length > output.length) return false;
      output.set(input.subarray(at, at + length), filled);
      at += length;
      filled += length;
    } else {
      const end = filled + (kind === 1 ? (high & 7) + 4 : high + 1);
      const distance = kind === 1 ? (high >> 3) * 256 + take(1) : take(kind === 2 ? 2 : 4);
      if (distance === 0 || distance > filled || end > output.length) return false;
      // Byte by byte, because a copy may overlap its own output.
      for (; filled < end; filled++) output[filled] = output[filled - distance] ?? 0;
    }
  }
  return at === input.length && filled === output.length;
}
