import { ByteInput } from "../bytes/input.ts";
import { isUtf8 } from "../bytes/utf8.ts";
import { bytesOf, copyValue, NO_BYTES, viewOf } from "../bytes/view.ts";
import type { Budget } from "./budget.ts";
import { Cursor, type Validity } from "./cursor.ts";
import { badValue } from "./deserialize.ts";
import { repeatStart } from "./word-cursor.ts";

/** Short entries are copied in blocks of this many bytes; the next value overwrites the excess. */
const BLOCK = 16;
const SHORT_ENTRY = 128;

interface Entries {
  /** The serialized entries, with a block to spare at the end. */
  readonly view: DataView;
  readonly starts: Int32Array;
  readonly lengths: Int32Array;
}

/** Decodes a page of strings or binary values. */
export class StringCursor extends Cursor {
  #dictionary: Entries | undefined;

  decodedSize() {
    const { count, valueCount, encoding, data, entries, entryCount } = this.page;
    const offsets = 4 * count;
    if (entryCount === 0) {
      const size = offsets + (encoding === "PLAIN" ? data.length : 0);
      return { least: size, most: size };
    }
    const input = new ByteInput(entries, "a dictionary");
    let shortest = entries.length;
    let longest = 0;
    for (let i = 0; i < entryCount; i++) {
      const length = input.readUint32();
      input.skip(length);
      shortest = Math.min(shortest, length);
      longest = Math.max(longest, length);
    }
    return { least: offsets + shortest * valueCount, most: offsets + longest * valueCount };
  }

  takeStrings(count: number, { nullCount, bitmap }: Validity, budget: Budget) {
    budget.spendOnBuffer(4 * (count + 1));
    const offsets = new Int32Array(count + 1);
    const present = count - nullCount;
    if (present === 0) return { offsets, bytes: NO_BYTES };
    // Each way leaves the offsets of the non-null values at the front of the array.
    let bytes: Uint8Array;
    if (this.page.encoding === "PLAIN") bytes = this.#takePlain(present, offsets, budget);
    else if (this.page.encoding === "CONST") bytes = this.#takeConstant(present, offsets, budget);
    else bytes = this.#takeIndexed(present, offsets, budget);
    if (nullCount > 0) spreadOffsets(offsets, present, bitmap, count);
    return { offsets, bytes };
  }

  #takePlain(count: number, offsets: Int32Array, budget: Budget): Uint8Array {
    const input = this.plain;
    const first = input.position;
    let size = 0;
    for (let i = 0; i < count; i++) {
      const length = input.readUint32();
      input.position += length;
      size += length;
    }
    budget.spendOnBuffer(size);
    const bytes = new Uint8Array(size);
    const to = viewOf(bytes);
    const from = input.view;
    const text = this.page.column.type.form === "utf8";
    input.position = first;
    for (let i = 0, at = 0; i < count; i++) {
      const length = input.readUint32();
      const start = input.position;
      input.position = start + length;
      const ascii = copyValue(from, start, length, to, at);
      if (text && !ascii && !isUtf8(from, start, start + length)) throw this.#notText();
      at += length;
      offsets[i + 1] = at;
    }
    return bytes;
  }

  #takeConstant(count: number, offsets: Int32Array, budget: Budget): Uint8Array {
    const { view, starts, lengths } = this.#entries(budget);
    const length = lengths[0] ?? 0;
    budget.spendOnBuffer(length * count);
    const bytes = new Uint8Array(length * count);
    copyValue(view, starts[0] ?? 0, length, viewOf(bytes), 0);
    repeatStart(bytes, length, bytes.length);
    for (let i = 1, at = length; i <= count; i++, at += length) offsets[i] = at;
    return bytes;
  }

  #takeIndexed(count: number, offsets: Int32Array, budget: Budget): Uint8Array {
    const entries = this.#entries(budget);
    this.takeIndices(count, offsets);
    const size = sumLengths(entries.lengths, offsets, count);
    budget.spendOnBuffer(size + BLOCK);
    const bytes = new Uint8Array(size + BLOCK);
    copyEntries(entries, offsets, count, viewOf(bytes));
    return bytes.subarray(0, size);
  }

  #entries(budget: Budget): Entries {
    if (this.#dictionary) return this.#dictionary;
    const { entries, entryCount, column } = this.page;
    const size = 8 * entryCount + entries.length + BLOCK;
    budget.spendOnBuffer(size);
    const buffer = new ArrayBuffer(size);
    const starts = new Int32Array(buffer, 0, entryCount);
    const lengths = new Int32Array(buffer, 4 * entryCount, entryCount);
    const view = new DataView(buffer, 8 * entryCount);
    bytesOf(view).set(entries);
    const input = new ByteInput(entries, "a dictionary");
    for (let i = 0; i < entryCount; i++) {
      const length = input.readUint32();
      const start = input.skip(length);
      if (column.type.form === "utf8" && !isUtf8(view, start, start + length)) {
        throw this.#notText();
      }
      starts[i] = start;
      lengths[i] = length;
    }
    this.#dictionary = { view, starts, lengths };
    return this.#dictionary;
  }

  #notText(): Error {
    return badValue(this.page.column, "text that is not valid UTF-8");
  }
}

function sumLengths(lengths: Int32Array, indices: Int32Array, count: number): number {
  let size = 0;
  for (let i = 0; i < count; i++) size += lengths[indices[i] ?? 0] ?? 0;
  return size;
}

/** Copies the entry of each index to `to`, and replaces the index by where that value starts. */
function copyEntries(entries: Entries, array: Int32Array, count: number, to: DataView): void {
  const { view, starts, lengths } = entries;
  let at = 0;
  for (let i = 0; i < count; i++) {
    const index = array[i] ?? 0;
    const start = starts[index] ?? 0;
    const length = lengths[index] ?? 0;
    if (length > SHORT_ENTRY) {
      copyValue(view, start, length, to, at);
    } else {
      for (let done = 0; done < length; done += BLOCK) {
        to.setInt32(at + done, view.getInt32(start + done, true), true);
        to.setInt32(at + done + 4, view.getInt32(start + done + 4, true), true);
        to.setInt32(at + done + 8, view.getInt32(start + done + 8, true), true);
        to.setInt32(at + done + 12, view.getInt32(start + done + 12, true), true);
      }
    }
    array[i] = at;
    at += length;
  }
  array[count] = at;
}

/** Turns the offsets of the non-null values into those of all rows. */
function spreadOffsets(offsets: Int32Array, present: number, valid: Uint8Array, count: number) {
  // Once `next` catches up with the row, the offsets before it are in place.
  for (let row = count - 1, next = present; row >= next; row--) {
    offsets[row + 1] = offsets[next] ?? 0;
    next -= ((valid[row >>> 3] ?? 0) >>> (row & 7)) & 1;
  }
}
