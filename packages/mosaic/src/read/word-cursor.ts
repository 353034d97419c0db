import { bitAt } from "../bytes/bits.ts";
import { ByteInput } from "../bytes/input.ts";
import type { Arena } from "./arena.ts";
import { Cursor, type Validity } from "./cursor.ts";
import { deserialize, wordsPerValue } from "./deserialize.ts";

/** Decodes a page of any type but strings. */
export class WordCursor extends Cursor {
  readonly #words = wordsPerValue(this.page.column.type);
  #dictionary: Int32Array | undefined;

  decodedSize() {
    const size = 4 * this.#words * this.page.count;
    return { least: size, most: size };
  }

  /** The words of the next `count` rows, zero where a row is null. */
  takeWords(count: number, { nullCount, bitmap }: Validity, arena: Arena): Int32Array {
    const words = this.#words;
    const output = arena.words(words * count);
    const present = count - nullCount;
    if (present === 0) return output;
    // The values are decoded to the front, then moved back to their rows within the same array.
    if (this.page.encoding === "PLAIN") {
      deserialize(this.page.column, this.plain, present, output);
    } else if (this.page.encoding === "CONST") {
      output.set(this.#entries(arena));
      repeatStart(output, words, words * present);
    } else {
      this.takeIndices(present, output);
      lookUp(this.#entries(arena), words, present, output);
    }
    if (nullCount > 0) spread(output, words, present, bitmap, count);
    return output;
  }

  #entries(arena: Arena): Int32Array {
    if (!this.#dictionary) {
      const { column, entries, entryCount } = this.page;
      this.#dictionary = arena.words(this.#words * entryCount);
      deserialize(column, new ByteInput(entries, "a dictionary"), entryCount, this.#dictionary);
    }
    return this.#dictionary;
  }
}

/** Fills the array up to `total` with copies of its first `length` elements. */
export function repeatStart(array: Int32Array | Uint8Array, length: number, total: number): void {
  for (let filled = length; filled < total; filled *= 2) {
    array.copyWithin(filled, 0, Math.min(filled, total - filled));
  }
}

/** Replaces `count` indices by their entries. */
function lookUp(dictionary: Int32Array, words: number, count: number, array: Int32Array): void {
  if (words === 1) {
    for (let i = 0; i < count; i++) array[i] = dictionary[array[i] ?? 0] ?? 0;
    return;
  }
  for (let i = count - 1; i >= 0; i--) {
    const entry = words * (array[i] ?? 0);
    for (let word = 0; word < words; word++) {
      array[words * i + word] = dictionary[entry + word] ?? 0;
    }
  }
}

function spread(array: Int32Array, words: number, present: number, valid: Uint8Array, n: number) {
  // Once `next` catches up with the row, the values before it are in place.
  for (let row = n - 1, next = present - 1; row > next; row--) {
    const bit = bitAt(valid, row);
    const from = words * Math.max(next, 0);
    for (let word = 0; word < words; word++) {
      array[words * row + word] = (array[from + word] ?? 0) & -bit;
    }
    next -= bit;
  }
}
