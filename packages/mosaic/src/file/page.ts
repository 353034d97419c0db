import type { Encoding } from "../api.ts";
import { bitmapSize, countOnes, indexWidth } from "../bytes/bits.ts";
import type { ByteInput } from "../bytes/input.ts";
import { totalLength } from "../bytes/output.ts";
import { NO_BYTES } from "../bytes/view.ts";
import { corrupt } from "../errors.ts";
import type { ScalarType } from "../schema/field.ts";
import type { Column } from "../schema/layout.ts";

/** By tag. */
export const ENCODINGS: readonly Encoding[] = ["PLAIN", "CONST", "DICT", "ALL_NULL"];

/** One column of one row group, ready to be laid out in a bucket. */
export interface EncodedPage {
  readonly encoding: Encoding;
  /** Values, nulls included. */
  readonly count: number;
  /** The constant, or the dictionary with its entry count. */
  readonly header: Uint8Array;
  /** 1 marks a null. Empty if no value is null, or all are. */
  readonly nulls: Uint8Array;
  readonly data: readonly Uint8Array[];
}

export function encodedSize({ header, nulls, data }: EncodedPage): number {
  return header.length + nulls.length + totalLength(data);
}

/**
 * One column of one row group, found in a bucket but not decoded. The two bucket layouts
 * interleave the parts of their pages differently, so each part is read by its own call.
 */
export class StoredPage {
  readonly column: Column;
  readonly encoding: Encoding;
  readonly count: number;
  readonly #hasNulls: boolean;
  /** The values that are not null. */
  valueCount: number;
  /** The serialized values of the dictionary. A constant is a dictionary of one. */
  entries = NO_BYTES;
  entryCount = 0;
  nulls = NO_BYTES;
  data = NO_BYTES;

  constructor(column: Column, count: number, encoding: Encoding = "ALL_NULL", hasNulls = false) {
    this.column = column;
    this.count = count;
    this.encoding = encoding;
    this.#hasNulls = hasNulls && encoding !== "ALL_NULL";
    this.valueCount = encoding === "ALL_NULL" ? 0 : count;
  }

  get size(): number {
    return this.entries.length + this.nulls.length + this.data.length;
  }

  readEntries(input: ByteInput): void {
    if (this.encoding !== "CONST" && this.encoding !== "DICT") return;
    this.entryCount = this.encoding === "CONST" ? 1 : input.readUint32();
    this.entries = readValues(input, this.column.type, this.entryCount);
  }

  readNulls(input: ByteInput): void {
    if (!this.#hasNulls) return;
    this.nulls = input.readBytes(bitmapSize(this.count));
    this.valueCount = this.count - countOnes(this.nulls, this.count);
  }

  readData(input: ByteInput): void {
    if (this.encoding === "PLAIN") {
      this.data = readValues(input, this.column.type, this.valueCount);
    } else if (this.encoding === "DICT") {
      this.data = input.readBytes(bitmapSize(this.valueCount * indexWidth(this.entryCount)));
    }
  }
}

export function encodingOfTag(tag: number): Encoding {
  const encoding = ENCODINGS[tag];
  if (encoding) return encoding;
  throw corrupt("MOSAIC_BAD_BUCKET", `a page has the unknown encoding ${tag}`);
}

/** The bytes of the next `count` serialized values. Later passes over them need no bounds checks. */
export function readValues(input: ByteInput, type: ScalarType, count: number): Uint8Array {
  if (type.width > 0) return input.readBytes(count * type.width);
  const { bytes, position: start } = input;
  let at = start;
  for (let i = 0; i < count; i++) {
    const length = bytes[at] ?? 0x80;
    if (length < 0x80 && at + length < bytes.length) {
      at += 1 + length;
    } else {
      input.position = at;
      input.skip(input.readUint32());
      at = input.position;
    }
  }
  input.position = at;
  return bytes.subarray(start, at);
}
