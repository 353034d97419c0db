import { InvalidInputError } from "@reelhouse/io";
import { VarintError, VarintWriter } from "@reelhouse/varint";

const SHORT_STRING = 32;
const NOT_ASCII = /[^\0-\x7f]/;
const LONE_SURROGATE = /\p{Surrogate}/u;

const utf8 = /* @__PURE__ */ new TextEncoder();

export function invalidValue(message: string, cause?: unknown): InvalidInputError {
  return new InvalidInputError("AVRO_VALUE_INVALID", message, {
    hint: "make the value match the Avro schema",
    cause,
  });
}

/**
 * Writes Avro's primitives. A union is `writeInt(branch)` and the value; an array is
 * `writeLong(count)` and the items, if there are any, then `writeLong(0)`.
 * A value outside its type throws `AVRO_VALUE_INVALID`.
 */
export class AvroEncoder {
  readonly #output = new VarintWriter(4096);
  readonly #scratch = new DataView(new ArrayBuffer(8));

  get length(): number {
    return this.#output.length;
  }

  writeBoolean(value: boolean): void {
    this.#output.writeByte(value ? 1 : 0);
  }

  writeInt(value: number): void {
    try {
      this.#output.writeInt32(value);
    } catch (error) {
      throw translate(error);
    }
  }

  /** A number must be a safe integer. */
  writeLong(value: number | bigint): void {
    try {
      this.#output.writeInt64(value);
    } catch (error) {
      throw translate(error);
    }
  }

  /** Rounds to 32 bits, but refuses a number that would round to infinity. */
  writeFloat(value: number): void {
    if (Number.isFinite(value) && !Number.isFinite(Math.fround(value))) {
      throw invalidValue(`${value} is too large for a float`);
    }
    this.#scratch.setFloat32(0, value, true);
    for (let i = 0; i < 4; i++) this.#output.writeByte(this.#scratch.getUint8(i));
  }

  writeDouble(value: number): void {
    this.#scratch.setFloat64(0, value, true);
    for (let i = 0; i < 8; i++) this.#output.writeByte(this.#scratch.getUint8(i));
  }

  /** Also writes a string that is UTF-8 already. */
  writeBytes(bytes: Uint8Array, start = 0, end = bytes.length): void {
    this.writeLong(end - start);
    this.writeFixed(bytes, start, end);
  }

  writeFixed(bytes: Uint8Array, start = 0, end = bytes.length): void {
    try {
      this.#output.writeRaw(bytes, start, end);
    } catch (error) {
      throw translate(error);
    }
  }

  writeString(text: string): void {
    if (text.length <= SHORT_STRING && !NOT_ASCII.test(text)) {
      this.#output.writeInt32(text.length);
      for (let i = 0; i < text.length; i++) this.#output.writeByte(text.charCodeAt(i));
    } else if (LONE_SURROGATE.test(text)) {
      throw invalidValue("the string holds a lone surrogate, which UTF-8 cannot store");
    } else {
      this.writeBytes(utf8.encode(text));
    }
  }

  /** A copy of everything written. */
  bytes(): Uint8Array {
    return this.#output.bytes();
  }

  /** Forgets all but the first `length` bytes. */
  truncate(length = 0): void {
    this.#output.truncate(length);
  }
}

function translate(error: unknown): unknown {
  return error instanceof VarintError ? invalidValue(error.message, error) : error;
}
