import { type ByteSource, concatBytes } from "@reelhouse/io";
import { Codec, PageType } from "../format/enums.ts";
import { uint32At } from "../format/levels.ts";
import { decompress } from "../wasm/decode.ts";
import { WasmFailure, withWasm } from "../wasm/instance.ts";
import { BLOCK_BYTES, type FoundPage } from "./walk.ts";

export interface Body {
  readonly bytes: Uint8Array;
  /** Undefined if nothing in the page is compressed, whatever its chunk's codec. */
  readonly codec: number | undefined;
}

const ZSTD_MAGIC = 0xfd2fb528;
/** No LZ4 block unpacks to more than this many times its size. */
const LZ4_RATIO = 256;

/** Unpacks pages. Only the footer names the codec, so it is found by trying those that could fit. */
export class Bodies {
  readonly #source: ByteSource;
  #block: Uint8Array = new Uint8Array(0);
  #blockStart = 0;
  #lastCodec: number | undefined;

  constructor(source: ByteSource) {
    this.#source = source;
  }

  /** Undefined if no codec gives the stated size. */
  async unpack(page: FoundPage): Promise<Body | undefined> {
    const { header } = page;
    const stored = await this.#read(page.end - header.compressedBytes, page.end);
    const levels = header.repetitionBytes + header.definitionBytes;
    const size = header.uncompressedBytes - levels;
    if (size === 0) return { bytes: stored.subarray(0, levels), codec: undefined };
    if (header.type === PageType.DATA_V2 && !header.isCompressed) {
      return { bytes: stored, codec: undefined };
    }
    const packed = stored.subarray(levels);
    for (const codec of this.#candidates(packed, size)) {
      const values = await withWasm((wasm) => decompress(wasm, codec, packed, size)).catch(
        (error) => {
          if (!(error instanceof WasmFailure)) throw error;
        },
      );
      if (!values) continue;
      this.#lastCodec = codec;
      return { bytes: levels ? concatBytes([stored.subarray(0, levels), values]) : values, codec };
    }
    return undefined;
  }

  /** Equal sizes do not prove a page uncompressed: small ones often pack to their own size. */
  #candidates(packed: Uint8Array, size: number): number[] {
    const codecs: number[] = [];
    if (uint32At(packed, 0) === ZSTD_MAGIC) codecs.push(Codec.zstd);
    if (packed[0] === 0x1f && packed[1] === 0x8b) codecs.push(Codec.gzip);
    if (startsWithVarint(packed, size)) codecs.push(Codec.snappy);
    const plain = packed.length === size;
    if (!plain || this.#lastCodec !== Codec.none) {
      if (size <= LZ4_RATIO * packed.length) codecs.push(Codec.lz4, Codec["lz4-hadoop"]);
      codecs.push(Codec.brotli);
    }
    const last = this.#lastCodec;
    codecs.sort((a, b) => Number(b === last) - Number(a === last));
    return plain ? [...codecs, Codec.none] : codecs;
  }

  async #read(start: number, end: number): Promise<Uint8Array> {
    if (start < this.#blockStart || end > this.#blockStart + this.#block.length) {
      const length = Math.min(Math.max(end - start, BLOCK_BYTES), this.#source.size - start);
      this.#block = await this.#source.read(start, length);
      this.#blockStart = start;
    }
    return this.#block.subarray(start - this.#blockStart, end - this.#blockStart);
  }
}

/** Snappy starts with the unpacked size. */
function startsWithVarint(bytes: Uint8Array, value: number): boolean {
  let at = 0;
  let rest = value;
  for (; rest > 0x7f; rest >>>= 7) if (bytes[at++] !== ((rest & 0x7f) | 0x80)) return false;
  return bytes[at] === rest;
}
