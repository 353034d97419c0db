import { closeSync, fsync, ftruncateSync, openSync, writeSync } from "node:fs";
import { promisify } from "node:util";

const ALIGNMENT = 64;
/** The disk takes the file in parts of this size while the rest is made. */
const FLUSH_BYTES = 16 << 20;

/** An array in the file, as NumPy maps it. */
export interface ArrayPlace {
  readonly offset: number;
  /** Such as `<f4`: its digits are the bytes of one value. */
  readonly dtype: string;
  readonly shape: readonly number[];
}

const rowBytes = ({ dtype, shape }: ArrayPlace) =>
  shape.slice(1).reduce((bytes, size) => bytes * size, Number(dtype.slice(2)));

/** A new file of plain arrays, which are filled in any order. */
export class ArrayFile {
  readonly #descriptor: number;
  #end = 0;
  #unflushed = 0;
  #flushed = Promise.resolve();

  constructor(path: string) {
    this.#descriptor = openSync(path, "wx");
  }

  /** The place of the next array, whose rows may be written before their number is known. */
  next(dtype: string, shape: readonly number[]): ArrayPlace {
    return { offset: Math.ceil(this.#end / ALIGNMENT) * ALIGNMENT, dtype, shape };
  }

  reserve(dtype: string, shape: readonly number[]): ArrayPlace {
    const place = this.next(dtype, shape);
    this.#end = place.offset + rowBytes(place) * (shape[0] ?? 0);
    return place;
  }

  /** Writes `values` from the start of an array's row on. */
  write(place: ArrayPlace, row: number, values: ArrayBufferView): void {
    const bytes = new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
    const start = place.offset + row * rowBytes(place);
    for (let done = 0; done < bytes.length; ) {
      done += writeSync(this.#descriptor, bytes, done, bytes.length - done, start + done);
    }
    this.#unflushed += bytes.length;
    if (this.#unflushed >= FLUSH_BYTES) this.#flush();
  }

  #flush(): void {
    this.#unflushed = 0;
    this.#flushed = this.#flushed.then(() => promisify(fsync)(this.#descriptor));
    // A failure is met in `finish`.
    this.#flushed.catch(() => {});
  }

  add(dtype: string, shape: readonly number[], values: ArrayBufferView): ArrayPlace {
    const place = this.reserve(dtype, shape);
    this.write(place, 0, values);
    return place;
  }

  finish(): Promise<void> {
    ftruncateSync(this.#descriptor, this.#end);
    this.#flush();
    return this.#flushed;
  }

  async close(): Promise<void> {
    await this.#flushed.catch(() => {});
    closeSync(this.#descriptor);
  }
}
