import { UnsupportedError } from "@reelhouse/io";
import { MAX_INT32 } from "../limits.ts";
import type { Budget } from "./budget.ts";

const MAX_SLAB = 4 << 20;
/** Just under the size from which glibc maps fresh pages for every request. */
const RESERVED_SLAB = 30 << 20;
/** From this size on, a buffer is not worth sharing a slab. */
const OWN_BUFFER = MAX_SLAB / 8;
/** Arrow's alignment and padding, which its bit routines and its native readers count on. */
const ALIGNMENT = 8;

/**
 * Hands out the zeroed buffers of one batch. Small ones share slabs, because an `ArrayBuffer` each
 * for thousands of columns costs more than decoding them.
 */
export class Arena {
  readonly #budget: Budget;
  readonly #reserved: ArrayBuffer[];
  #slab = new ArrayBuffer(0);
  #used = 0;
  /** Where the latest allocation lies in the buffer that `#allocate` returned. */
  #offset = 0;

  /**
   * `expected` has the bytes that each column is likely to take. V8 marks its whole heap for every
   * 64 MB of buffers that trickle in, but only a few times if they are all taken at once.
   */
  constructor(budget: Budget, expected: readonly number[]) {
    this.#budget = budget;
    const shared = expected.reduce((sum, size) => sum + (size < OWN_BUFFER ? size : 0), 0);
    const length = Math.floor(Math.min(shared, budget.limit) / RESERVED_SLAB);
    this.#reserved = Array.from({ length }, () => new ArrayBuffer(RESERVED_SLAB));
  }

  bytes(count: number): Uint8Array {
    return new Uint8Array(this.#allocate(count), this.#offset, count);
  }

  words(count: number): Int32Array {
    return new Int32Array(this.#allocate(4 * count), this.#offset, count);
  }

  doubles(count: number): Float64Array {
    return new Float64Array(this.#allocate(8 * count), this.#offset, count);
  }

  #allocate(bytes: number): ArrayBuffer {
    const size = Math.ceil(bytes / ALIGNMENT) * ALIGNMENT;
    this.#budget.spend(size);
    checkOffset(size);
    this.#offset = 0;
    if (size >= OWN_BUFFER) return new ArrayBuffer(size);
    if (this.#used + size > this.#slab.byteLength) {
      this.#slab =
        this.#reserved.pop() ??
        new ArrayBuffer(Math.min(MAX_SLAB, size + 2 * this.#slab.byteLength));
      this.#used = 0;
    }
    this.#offset = this.#used;
    this.#used += size;
    return this.#slab;
  }
}

export function checkOffset(size: number): void {
  if (size <= MAX_INT32) return;
  throw new UnsupportedError(
    "MOSAIC_DECODED_TOO_LARGE",
    `a column of one batch would decode to ${size} bytes or values, more than Arrow's offsets reach`,
    { hint: "the file may be damaged; if not, lower batchRows" },
  );
}
