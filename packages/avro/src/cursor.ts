import type { ByteSource } from "@reelhouse/io";
import { AvroDecoder } from "./decoder.ts";
import { blockTooLarge, corrupt, MAX_BLOCK_BYTES } from "./errors.ts";

const FIRST_WINDOW = 64 << 10;
const MAX_WINDOW = 4 << 20;
const MAX_LONG_BYTES = 10;

/** Reads a source from front to back, in windows that grow so that a scan makes few requests. */
export class Cursor {
  readonly source: ByteSource;
  #position: number;
  #window: Uint8Array = new Uint8Array(0);
  #windowSize = FIRST_WINDOW;

  constructor(source: ByteSource, position = 0) {
    this.source = source;
    this.#position = position;
  }

  get remaining(): number {
    return this.source.size - this.#position;
  }

  /** An independent cursor at the same place, which need not read this window again. */
  fork(): Cursor {
    const fork = new Cursor(this.source, this.#position);
    fork.#window = this.#window;
    return fork;
  }

  async long(): Promise<number> {
    const bytes = await this.#peek(Math.min(MAX_LONG_BYTES, this.remaining));
    const decoder = new AvroDecoder(bytes, this.source.name);
    const value = decoder.readSafeLong();
    this.#advance(bytes.length - decoder.remaining);
    return value;
  }

  async fixed(size: number): Promise<Uint8Array> {
    if (size < 0 || size > this.remaining) {
      const message = `the Avro file needs ${size} bytes at offset ${this.#position}`;
      throw corrupt(`${message}, but has ${this.remaining}`, this.source.name);
    }
    // Compression can make a block a little larger than its content.
    if (size > MAX_BLOCK_BYTES * 1.25) throw blockTooLarge(this.source.name);
    const bytes = await this.#peek(size);
    this.#advance(size);
    return bytes;
  }

  /** A length, then that many bytes. */
  async bytes(): Promise<Uint8Array> {
    return this.fixed(await this.long());
  }

  async #peek(size: number): Promise<Uint8Array> {
    if (this.#window.length < size) {
      const length = Math.min(this.remaining, size + this.#windowSize);
      this.#window = await this.source.read(this.#position, length);
      this.#windowSize = Math.min(MAX_WINDOW, this.#windowSize * 4);
    }
    return this.#window.subarray(0, size);
  }

  #advance(size: number): void {
    this.#window = this.#window.subarray(size);
    this.#position += size;
  }
}
