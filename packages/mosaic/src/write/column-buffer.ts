import { bitmapSize, indexWidth } from "../bytes/bits.ts";
import { ByteOutput, varintSize } from "../bytes/output.ts";
import { isUtf8 } from "../bytes/utf8.ts";
import { NO_BYTES } from "../bytes/view.ts";
import type { EncodedPage } from "../file/page.ts";
import { findBounds } from "../file/statistics.ts";
import { MAX_INT32 } from "../limits.ts";
import type { Column } from "../schema/layout.ts";
import { Dictionary } from "./dictionary.ts";
import { badValue, tooLarge } from "./refusals.ts";
import type { Settings } from "./settings.ts";
import type { Values } from "./values.ts";

/** Plain values are kept in pieces of about this size, so that growing never copies much. */
const PIECE = 256 << 10;

/**
 * One column of the open row group. It is held as a dictionary for as long as the limits allow
 * one, and as plain values from then on.
 */
export class ColumnBuffer {
  readonly #column: Column;
  /** Nulls included. */
  #count = 0;
  #valueCount = 0;
  #plainSize = 0;
  /** As long as it needs to be for the last null. */
  #nulls = NO_BYTES;
  #dictionary: Dictionary | undefined;
  readonly #pieces: Uint8Array[] = [];
  #tail: ByteOutput | undefined;

  constructor(column: Column, settings: Settings) {
    const { width } = column.type;
    const budget = width > 0 && width <= 8 ? MAX_INT32 : settings.maxDictTotalBytes;
    this.#column = column;
    this.#dictionary = new Dictionary(width === 0, settings.maxDictEntries, budget);
  }

  get nullCount(): number {
    return this.#count - this.#valueCount;
  }

  /** Adds `count` rows, of which the negative ones are null, and lists the others in `present`. */
  addRows(rows: Int32Array, count: number, present: Int32Array): number {
    let found = 0;
    while (found < count && (rows[found] ?? 0) >= 0) present[found] = rows[found++] ?? 0;
    const first = this.#count;
    this.addNonNullRows(count);
    if (found === count) return count;
    const nulls = this.#nullsFor(this.#count);
    for (let i = found; i < count; i++) {
      const row = rows[i] ?? 0;
      const isNull = row >>> 31;
      const bit = first + i;
      nulls[bit >>> 3] = (nulls[bit >>> 3] ?? 0) | (isNull << (bit & 7));
      present[found] = row;
      found += 1 - isNull;
    }
    return found;
  }

  addNonNullRows(count: number): void {
    this.#count += count;
    if (this.#count > MAX_INT32) throw tooLarge("a column");
  }

  /** Adds the values of the rows added last, and returns their serialized size. */
  addValues(values: Values): number {
    const size = this.#sizeOf(values, 0);
    this.#valueCount += values.count;
    this.#plainSize += size;
    if (this.#plainSize > MAX_INT32) throw tooLarge("a column");
    const dictionary = this.#dictionary;
    if (!dictionary) {
      this.#addPlain(values, 0, size);
      return size;
    }
    const checked = dictionary.size;
    const taken = dictionary.add(values);
    if (this.#column.type.form === "utf8") this.#checkEntries(dictionary, checked);
    if (taken < values.count) {
      this.#dropDictionary(dictionary);
      this.#addPlain(values, taken, this.#sizeOf(values, taken));
    }
    return size;
  }

  /** The serialized minimum and maximum. */
  bounds(): Uint8Array {
    // Entries are in order of first appearance, so the same values win ties and meet NaN first.
    const runs = this.#dictionary ? [this.#dictionary.entries.written()] : this.#plainPieces();
    return findBounds(this.#column.type, runs);
  }

  finish(): EncodedPage {
    const count = this.#count;
    const values = this.#valueCount;
    if (values === 0) {
      return { encoding: "ALL_NULL", count, header: NO_BYTES, nulls: NO_BYTES, data: [] };
    }
    const nulls = values < count ? this.#nullsFor(count).subarray(0, bitmapSize(count)) : NO_BYTES;
    const dictionary = this.#dictionary;
    if (dictionary) {
      const { size, entries } = dictionary;
      if (size === 1) {
        return { encoding: "CONST", count, header: entries.written(), nulls, data: [] };
      }
      const headerSize = varintSize(size) + entries.length;
      if (headerSize + bitmapSize(values * indexWidth(size)) < this.#plainSize) {
        const header = new ByteOutput(headerSize);
        header.putVarint(size);
        header.put(entries.view, 0, entries.length);
        const data = [dictionary.packedIndices()];
        return { encoding: "DICT", count, header: header.bytes, nulls, data };
      }
      this.#dropDictionary(dictionary);
    }
    return { encoding: "PLAIN", count, header: NO_BYTES, nulls, data: this.#plainPieces() };
  }

  #sizeOf({ starts, ends, count }: Values, first: number): number {
    const { width } = this.#column.type;
    if (width > 0) return width * (count - first);
    let size = 0;
    for (let i = first; i < count; i++) {
      const length = (ends[i] ?? 0) - (starts[i] ?? 0);
      size += varintSize(length) + length;
    }
    return size;
  }

  #addPlain({ view, starts, ends, count }: Values, first: number, size: number): void {
    const output = this.#room(size);
    const { width, form } = this.#column.type;
    if (width > 0) {
      output.put(view, first * width, size);
      return;
    }
    const text = form === "utf8";
    for (let i = first; i < count; i++) {
      const start = starts[i] ?? 0;
      const end = ends[i] ?? 0;
      output.putVarint(end - start);
      const ascii = output.put(view, start, end - start);
      if (text && !ascii && !isUtf8(view, start, end)) throw this.#notText();
    }
  }

  #checkEntries({ entries, offsets, size }: Dictionary, first: number): void {
    for (let i = first; i < size; i++) {
      let start = offsets[i] ?? 0;
      while (entries.view.getUint8(start++) >= 0x80);
      if (!isUtf8(entries.view, start, offsets[i + 1] ?? 0)) throw this.#notText();
    }
  }

  #notText(): Error {
    return badValue(this.#column.name, "has text that is not valid UTF-8", "store it as Binary");
  }

  #dropDictionary({ entries, offsets, indices, count }: Dictionary): void {
    const output = this.#room(this.#plainSize);
    for (let i = 0; i < count; i++) {
      const index = indices[i] ?? 0;
      const start = offsets[index] ?? 0;
      output.put(entries.view, start, (offsets[index + 1] ?? 0) - start);
    }
    this.#dictionary = undefined;
  }

  #room(size: number): ByteOutput {
    const tail = this.#tail;
    if (tail && (tail.length < PIECE || tail.length + size <= tail.bytes.length)) {
      tail.reserve(size);
      return tail;
    }
    if (tail) this.#pieces.push(tail.written());
    this.#tail = new ByteOutput(tail ? Math.max(size, 2 * PIECE) : size);
    return this.#tail;
  }

  #plainPieces(): Uint8Array[] {
    return [...this.#pieces, this.#tail?.written() ?? NO_BYTES];
  }

  #nullsFor(count: number): Uint8Array {
    const old = this.#nulls;
    if (bitmapSize(count) > old.length) {
      this.#nulls = new Uint8Array(Math.max(bitmapSize(count), 2 * old.length, 16));
      this.#nulls.set(old);
    }
    return this.#nulls;
  }
}
