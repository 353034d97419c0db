import { UnsupportedError } from "@reelhouse/io";

const MIB = 2 ** 20;

/** Counts bytes before they are allocated, and refuses more than its limit. */
export class Budget {
  readonly limit: number;
  readonly #what: string;
  #spent = 0;

  constructor(what: string, limit: number) {
    this.#what = what;
    this.limit = limit;
  }

  /**
   * Bounds the time that a small file can take, as constant and null columns cost it no bytes.
   * Each of `columns` adds to the limit, up to what a row group of 256 MiB can hold: 2^31 nulls at
   * a bit each, which decode to 16 bytes at most.
   */
  static forRowGroup(fileSize: number, chosen: number | undefined, columns = 0): Budget {
    const sparse = Math.min(64 * MIB * columns, 2 ** 31 * 16);
    return new Budget("a row group", chosen ?? 2048 * MIB + 4096 * fileSize + sparse);
  }

  /** Bounds memory. Only a single row of huge ARRAYs, or the like, comes near it. */
  static forBatch(pageBytes: number, chosen: number | undefined): Budget {
    return new Budget("a batch", chosen ?? 256 * MIB + 64 * pageBytes);
  }

  spend(bytes: number): void {
    this.#spent += bytes;
    if (this.#spent <= this.limit) return;
    throw new UnsupportedError(
      "MOSAIC_DECODED_TOO_LARGE",
      `${this.#what} would decode to more than ${this.limit} bytes`,
      {
        hint: "the file may be damaged; if you trust it, raise maxDecodedBytes (the option mosaic.max-decoded-size)",
      },
    );
  }
}
