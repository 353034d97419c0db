import type { ByteInput } from "../bytes/input.ts";
import { corrupt, quote } from "../errors.ts";
import type { ScalarType } from "../schema/field.ts";
import type { Column } from "../schema/layout.ts";

const WORD = 2 ** 32;
const NANOS_PER_MILLI = 1_000_000;

/**
 * Values other than strings are decoded to 32-bit words in Arrow's order, so that one set of loops
 * serves every type and no float passes through a JavaScript number. Narrower types take a word each.
 */
export function wordsPerValue({ form, width }: ScalarType): number {
  if (form === "decimal64" || form === "decimal128") return 4;
  return width > 4 ? 2 : 1;
}

/** Decodes the next `count` values to the start of `to`. */
export function deserialize(column: Column, input: ByteInput, count: number, to: Int32Array): void {
  const { form, width } = column.type;
  const { view } = input;
  const start = input.skip(count * width);
  if (form === "decimal128") {
    for (let i = 0; i < count; i++) readWideDecimal(column, input, to, 4 * i);
  } else if (form === "decimal64") {
    for (let i = 0, at = start; i < count; i++, at += 8) {
      const high = view.getInt32(at);
      to[4 * i] = view.getInt32(at + 4);
      to[4 * i + 1] = high;
      to[4 * i + 2] = high >> 31;
      to[4 * i + 3] = high >> 31;
    }
  } else if (form === "nanos") {
    for (let i = 0, at = start; i < count; i++, at += 12) {
      const nanos = view.getUint32(at + 8);
      // Long multiplication in two 32-bit digits; no step leaves a double's exact range.
      const low = view.getUint32(at + 4) * NANOS_PER_MILLI + nanos;
      const high = view.getInt32(at) * NANOS_PER_MILLI + Math.floor(low / WORD);
      if (nanos >= NANOS_PER_MILLI || high !== (high | 0)) {
        throw badValue(column, "a timestamp out of range");
      }
      to[2 * i] = low;
      to[2 * i + 1] = high;
    }
  } else if (width === 8) {
    for (let i = 0, at = start; i < count; i++, at += 8) {
      to[2 * i] = view.getInt32(at + 4);
      to[2 * i + 1] = view.getInt32(at);
    }
  } else if (width === 4) {
    for (let i = 0; i < count; i++) to[i] = view.getInt32(start + 4 * i);
  } else if (width === 2) {
    for (let i = 0; i < count; i++) to[i] = view.getInt16(start + 2 * i);
  } else {
    let seen = 0;
    for (let i = 0; i < count; i++) {
      const value = view.getInt8(start + i);
      to[i] = value;
      seen |= value;
    }
    if (form === "boolean" && seen >>> 1 !== 0) throw badValue(column, "a Boolean above 1");
  }
}

function readWideDecimal(column: Column, input: ByteInput, to: Int32Array, first: number): void {
  const length = input.readUint32();
  if (length === 0 || length > 16) throw badValue(column, `a decimal of ${length} bytes`);
  const start = input.skip(length);
  const sign = (input.view.getInt8(start) >> 7) & 0xff;
  for (let word = 0; word < 4; word++) {
    let value = 0;
    for (let at = start + length - 4 * word - 4, i = 0; i < 4; at++, i++) {
      value = (value << 8) | (at < start ? sign : input.view.getUint8(at));
    }
    to[first + word] = value;
  }
}

export function badValue(column: Column, what: string): Error {
  return corrupt("MOSAIC_BAD_VALUE", `column ${quote(column.name)} has ${what}`);
}
