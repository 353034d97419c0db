import { bitmapSize, countOnes, indexWidth, invertBits, unpackBits } from "../bytes/bits.ts";
import { ByteInput } from "../bytes/input.ts";
import { NO_BYTES } from "../bytes/view.ts";
import type { StoredPage } from "../file/page.ts";
import type { Arena } from "./arena.ts";
import { badValue } from "./deserialize.ts";

/** Which values of a run are there. The bitmap is Arrow's, and empty if none is null. */
export interface Validity {
  readonly nullCount: number;
  readonly bitmap: Uint8Array;
}

export const ALL_VALID: Validity = { nullCount: 0, bitmap: NO_BYTES };

/** A position in a page, which is decoded a batch at a time. */
export abstract class Cursor {
  readonly page: StoredPage;
  #row = 0;
  #index = 0;
  #plain: ByteInput | undefined;

  constructor(page: StoredPage) {
    this.page = page;
  }

  /** The least and the most that the whole page can decode to, in bytes. */
  abstract decodedSize(): { least: number; most: number };

  /** Steps over the next `count` rows. Their values are to be taken next. */
  takeValidity(count: number, arena: Arena): Validity {
    const { page } = this;
    const first = this.#row;
    this.#row += count;
    if (this.#row > page.count) throw badValue(page.column, "fewer values than its parent needs");
    if (page.valueCount === page.count) return ALL_VALID;
    const bitmap = arena.bytes(bitmapSize(count));
    if (page.valueCount === 0) return { nullCount: count, bitmap };
    // Mosaic's bitmap marks nulls, Arrow's marks values.
    invertBits(page.nulls, first, count, bitmap);
    const nullCount = count - countOnes(bitmap, count);
    return nullCount === 0 ? ALL_VALID : { nullCount, bitmap };
  }

  expectEnd(): void {
    if (this.#row === this.page.count) return;
    throw badValue(this.page.column, "more values than its parent needs");
  }

  /** The values of a PLAIN page that are still to come. */
  protected get plain(): ByteInput {
    this.#plain ??= new ByteInput(this.page.data, "a page");
    return this.#plain;
  }

  protected takeIndices(count: number, to: Int32Array): void {
    const { data, entryCount, column } = this.page;
    const largest = unpackBits(data, indexWidth(entryCount), this.#index, count, to);
    if (largest >= entryCount) throw badValue(column, "an index beyond its dictionary");
    this.#index += count;
  }
}
