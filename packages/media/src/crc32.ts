type Crc32 = (bytes: Uint8Array, crc: number) => number;

let table: Int32Array | undefined;

function makeTable(): Int32Array {
  return Int32Array.from({ length: 256 }, (_, byte) => {
    let value = byte;
    for (let bit = 0; bit < 8; bit++) value = (value >>> 1) ^ (value & 1 ? 0xedb88320 : 0);
    return value;
  });
}

export function portableCrc32(bytes: Uint8Array, crc: number): number {
  table ??= makeTable();
  let value = ~crc;
  for (let i = 0; i < bytes.length; i++) {
    value = (value >>> 8) ^ (table[(value ^ (bytes[i] ?? 0)) & 0xff] ?? 0);
  }
  return ~value >>> 0;
}

/** zlib's CRC-32, continued from `crc`: the runtime's own where it has one. */
export function fastestCrc32(): Crc32 {
  return globalThis.process?.getBuiltinModule?.("node:zlib")?.crc32 ?? portableCrc32;
}
