import { crc32, unsnappy } from "@reelhouse/io";
import { VarintReader } from "@reelhouse/varint";
import { blockTooLarge, corrupt, MAX_BLOCK_BYTES } from "./errors.ts";

/** The densest element is a 3-byte copy of 64 bytes. */
const MAX_RATIO = 22;

/** Decodes a block of Avro's `snappy` codec: raw Snappy, then the content's big-endian CRC-32. */
export function decodeSnappyBlock(block: Uint8Array, file: string): Uint8Array {
  const damaged = (cause?: unknown) => corrupt("a Snappy block is damaged", file, cause);
  const input = block.subarray(0, Math.max(0, block.length - 4));
  let size: number;
  try {
    size = new VarintReader(input).readUint32();
  } catch (cause) {
    throw damaged(cause);
  }
  if (size > input.length * MAX_RATIO) throw damaged();
  if (size > MAX_BLOCK_BYTES) throw blockTooLarge(file);
  const output = new Uint8Array(size);
  const checksum = new DataView(block.buffer, block.byteOffset).getUint32(input.length);
  if (!unsnappy(input, output) || crc32(output) !== checksum) throw damaged();
  return output;
}
