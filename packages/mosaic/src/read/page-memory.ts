import type { InPlaceDecoder } from "@reelhouse/io/zstd";

/** This much of a row group stays where it was decoded, so a small one is never copied. */
const LOOSE_BYTES = 4 << 20;
/** Above the size up to which glibc serves a buffer from its heap, among short-lived ones. */
const SLAB_BYTES = 40 << 20;

/**
 * Holds the pages of one row group after another, in the same memory. Left to the collector, a row
 * group is freed only when much of the next has been read, and leaves holes that the process keeps.
 */
export class PageMemory {
  /** One for each large frame, which stays in its decoder. */
  readonly decoders: InPlaceDecoder[] = [];
  readonly #slabs: Uint8Array[] = [];
  #kept = 0;
  #slab = 0;
  #used = 0;

  /** Ends the life of the pages that are held. */
  reuse(): void {
    this.#kept = 0;
    this.#slab = 0;
    this.#used = 0;
  }

  /** The same bytes, which last until `reuse`. */
  keep(content: Uint8Array): Uint8Array {
    const { length } = content;
    this.#kept += length;
    if (this.#kept <= LOOSE_BYTES || length > SLAB_BYTES) return content;
    if (this.#used + length > SLAB_BYTES) {
      this.#slab++;
      this.#used = 0;
    }
    const slab = this.#slabs[this.#slab] ?? new Uint8Array(SLAB_BYTES);
    this.#slabs[this.#slab] = slab;
    slab.set(content, this.#used);
    this.#used += length;
    return slab.subarray(this.#used - length, this.#used);
  }
}
