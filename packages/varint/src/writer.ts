import { outOfRange } from "./error.ts";
import { zigzagEncode32, zigzagEncode64 } from "./zigzag.ts";

/** Below this magnitude, zigzag's doubling stays exact in a double. */
const EXACT_ZIGZAG = 2 ** 52;
/** Up to this length a loop is cheaper than making a view to copy from. */
const SHORT_COPY = 64;

/**
 * A growing buffer of LEB128 values, always in their shortest form. The signed methods apply
 * zigzag. A value outside a method's type throws and writes nothing.
 */
export class VarintWriter {
  #buffer: Uint8Array;
  #length = 0;

  constructor(capacity = 256) {
    this.#buffer = new Uint8Array(capacity);
  }

  get length(): number {
    return this.#length;
  }

  writeUint32(value: number): void {
    if (value >>> 0 !== value) throw outOfRange(value, "an unsigned 32-bit integer");
    this.#writeSafe(value);
  }

  writeInt32(value: number): void {
    this.#writeSafe(zigzagEncode32(value));
  }

  /** A number must be a safe integer. */
  writeUint64(value: number | bigint): void {
    const small = Number(value);
    if (Number.isSafeInteger(small) && small >= 0) this.#writeSafe(small);
    else if (typeof value === "bigint" && BigInt.asUintN(64, value) === value)
      this.#writeBig(value);
    else throw outOfRange(value, "an exact unsigned 64-bit integer");
  }

  /** A number must be a safe integer. */
  writeInt64(value: number | bigint): void {
    const small = Number(value);
    if (Number.isInteger(small) && Math.abs(small) < EXACT_ZIGZAG) {
      this.#writeSafe(small < 0 ? -2 * small - 1 : 2 * small);
    } else if (typeof value === "bigint" || Number.isSafeInteger(value)) {
      this.#writeBig(zigzagEncode64(BigInt(value)));
    } else {
      throw outOfRange(value, "an exact signed 64-bit integer");
    }
  }

  /** Appends one byte as it is. */
  writeByte(byte: number): void {
    this.#reserve(1)[this.#length++] = byte;
  }

  /** Appends `bytes`, or those from `start` to `end`, as they are, without a length. */
  writeRaw(bytes: Uint8Array, start = 0, end = bytes.length): void {
    const count = end - start;
    if (!(start >= 0 && count >= 0 && end <= bytes.length && start % 1 === 0 && end % 1 === 0)) {
      throw outOfRange(`${start} to ${end}`, `a range of ${bytes.length} bytes`);
    }
    const buffer = this.#reserve(count);
    const at = this.#length;
    if (count <= SHORT_COPY) for (let i = 0; i < count; i++) buffer[at + i] = bytes[start + i] ?? 0;
    else buffer.set(count === bytes.length ? bytes : bytes.subarray(start, end), at);
    this.#length += count;
  }

  /** A copy of everything written. */
  bytes(): Uint8Array {
    return this.#buffer.slice(0, this.#length);
  }

  /** Forgets all but the first `length` bytes, and keeps the memory. */
  truncate(length = 0): void {
    if (!Number.isInteger(length) || length < 0 || length > this.#length) {
      throw outOfRange(length, `a length from 0 to ${this.#length}`);
    }
    this.#length = length;
  }

  #writeSafe(value: number): void {
    const buffer = this.#reserve(8);
    let at = this.#length;
    let rest = value;
    // Shifts cut a number to 32 bits, so the high part is divided.
    for (; rest > 0x7fffffff; rest = Math.floor(rest / 0x80)) buffer[at++] = (rest & 0x7f) | 0x80;
    for (; rest > 0x7f; rest >>>= 7) buffer[at++] = (rest & 0x7f) | 0x80;
    buffer[at++] = rest;
    this.#length = at;
  }

  #writeBig(value: bigint): void {
    const buffer = this.#reserve(10);
    let rest = value;
    for (; rest > 0x7fn; rest >>= 7n) buffer[this.#length++] = Number(rest & 0x7fn) | 0x80;
    buffer[this.#length++] = Number(rest);
  }

  #reserve(count: number): Uint8Array {
    if (this.#length + count > this.#buffer.length) {
      const grown = new Uint8Array(Math.max(this.#length + count, this.#buffer.length * 2));
      grown.set(this.#buffer.subarray(0, this.#length));
      this.#buffer = grown;
    }
    return this.#buffer;
  }
}
