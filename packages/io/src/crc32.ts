import { nodeProcess } from "./node-process.ts";

/** Below this, calling into zlib costs more than it saves. */
const NATIVE_FROM = 256;

let zlib: typeof import("node:zlib") | undefined;
let table: Int32Array | undefined;

/** The CRC-32 of zlib and Java. Pass the result so far as `previous` to continue over more bytes. */
export function crc32(bytes: Uint8Array, previous = 0): number {
  if (bytes.length >= NATIVE_FROM) {
    zlib ??= nodeProcess()?.getBuiltinModule("node:zlib");
    if (zlib) return zlib.crc32(bytes, previous);
  }
  table ??= Int32Array.from({ length: 256 }, (_, byte) => {
    let value = byte;
    for (let bit = 0; bit < 8; bit++) value = (value >>> 1) ^ (value & 1 ? 0xedb88320 : 0);
    return value;
  });
  let crc = ~previous;
  for (let i = 0; i < bytes.length; i++) {
    crc = (table[(crc ^ (bytes[i] ?? 0)) & 0xff] ?? 0) ^ (crc >>> 8);
  }
  return ~crc >>> 0;
}
