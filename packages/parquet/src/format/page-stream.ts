import { type ByteSource, concatBytes } from "@reelhouse/io";
import { decodePage, decodePageHeader, type Page } from "./page.ts";
import { asMalformed, Malformed } from "./thrift.ts";

/** A header is large only if it holds the statistics of long values. */
const MAX_HEADER_BYTES = 16 << 20;

/** Reads a range of a file front to back, in blocks, fetching no byte twice. */
export class PageStream {
  readonly #source: ByteSource;
  readonly #end: number;
  readonly #blockBytes: number;
  #position: number;
  #ahead: Uint8Array = new Uint8Array(0);

  constructor(source: ByteSource, start: number, end: number, blockBytes: number) {
    this.#source = source;
    this.#position = start;
    this.#end = end;
    this.#blockBytes = blockBytes;
  }

  get position(): number {
    return this.#position;
  }

  get done(): boolean {
    return this.#position >= this.#end;
  }

  /** Throws `Malformed`, without moving, if no whole page starts here. */
  async next(): Promise<Page> {
    const [header, bodyStart] = await this.peek((bytes) => decodePageHeader(bytes, 0));
    const size = bodyStart + header.compressedBytes;
    if (this.#position + size > this.#end) throw new Malformed("a page is cut short", true);
    if (size > this.#ahead.length) await this.#fill(size);
    const page = decodePage(this.#ahead, 0);
    this.skip(size);
    return page;
  }

  /** Decodes a structure of unknown size at the position, reading on until it is whole. */
  async peek<T>(decode: (bytes: Uint8Array) => T): Promise<T> {
    for (;;) {
      try {
        return decode(this.#ahead);
      } catch (error) {
        const fault = asMalformed(error);
        const held = this.#ahead.length;
        if (!fault.truncated || this.#position + held >= this.#end) throw fault;
        if (held >= MAX_HEADER_BYTES) throw new Malformed("a page header has no end");
        await this.#fill(2 * held);
      }
    }
  }

  /** Steps over bytes that `peek` has seen. */
  skip(length: number): void {
    this.#ahead = this.#ahead.subarray(length);
    this.#position += length;
  }

  async #fill(wanted: number): Promise<void> {
    const held = this.#ahead.length;
    const from = this.#position + held;
    const length = Math.min(Math.max(wanted - held, this.#blockBytes), this.#end - from);
    const block = await this.#source.read(from, length);
    this.#ahead = held > 0 ? concatBytes([this.#ahead, block]) : block;
  }
}
