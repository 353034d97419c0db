// Mosaic and Arrow both fill each byte from its least significant bit.

export function bitAt(bitmap: Uint8Array, index: number): number {
  return ((bitmap[index >>> 3] ?? 0) >>> (index & 7)) & 1;
}

export function bitmapSize(bits: number): number {
  return Math.ceil(bits / 8);
}

/** The ones among the first `count` bits. */
export function countOnes(bitmap: Uint8Array, count: number): number {
  const whole = count >>> 3;
  let ones = 0;
  for (let i = 0; i < whole; i++) ones += onesInByte(bitmap[i] ?? 0);
  return ones + onesInByte((bitmap[whole] ?? 0) & ((1 << (count & 7)) - 1));
}

function onesInByte(byte: number): number {
  const pairs = byte - ((byte >>> 1) & 0x55);
  const nibbles = (pairs & 0x33) + ((pairs >>> 2) & 0x33);
  return (nibbles + (nibbles >>> 4)) & 0x0f;
}

/** Fills `to` with the opposite of `count` bits of `from`, starting at bit `start`. */
export function invertBits(from: Uint8Array, start: number, count: number, to: Uint8Array): void {
  const first = start >>> 3;
  const shift = start & 7;
  const size = bitmapSize(count);
  for (let i = 0; i < size; i++) {
    const next = first + i + 1 < from.length ? (from[first + i + 1] ?? 0) : 0;
    to[i] = ~(((from[first + i] ?? 0) | (next << 8)) >>> shift);
  }
  if (count & 7) to[size - 1] = (to[size - 1] ?? 0) & ((1 << (count & 7)) - 1);
}

/** The bits that an index into `entries` values takes. */
export function indexWidth(entries: number): number {
  return entries <= 1 ? 0 : 32 - Math.clz32(entries - 1);
}

export function packBits(values: ArrayLike<number>, count: number, width: number): Uint8Array {
  const packed = new Uint8Array(bitmapSize(count * width));
  let at = 0;
  let pending = 0;
  let bits = 0;
  for (let i = 0; i < count; i++) {
    const value = values[i] ?? 0;
    pending |= value << bits;
    // Each byte after the first comes from the value itself, whose top may not fit in `pending`.
    for (bits += width; bits >= 8; ) {
      packed[at++] = pending;
      bits -= 8;
      pending = value >>> (width - bits);
    }
  }
  if (bits > 0) packed[at] = pending;
  return packed;
}

/** Unpacks `count` values from the `start`th on, and returns the largest. `width` is below 32. */
export function unpackBits(
  packed: Uint8Array,
  width: number,
  start: number,
  count: number,
  to: Int32Array,
): number {
  const mask = ~(-1 << width);
  const skipped = (start * width) % 8;
  let at = Math.floor((start * width) / 8);
  let bits = skipped === 0 ? 0 : 8 - skipped;
  let last = skipped === 0 ? 0 : (packed[at++] ?? 0);
  let largest = 0;
  for (let i = 0; i < count; i++) {
    // The unread bits are the top `bits` of the byte read last.
    let value = last >>> (8 - bits);
    for (; bits < width; bits += 8) {
      last = packed[at++] ?? 0;
      value |= last << bits;
    }
    bits -= width;
    value &= mask;
    to[i] = value;
    if (value > largest) largest = value;
  }
  return largest;
}
