import { type ByteSink, crc32 } from "@reelhouse/io";
import { checkIndexSize } from "../bytes.ts";
import { chunksOf, GuardedSink, type Payload } from "../payload.ts";
import { type ByteRange, checkRowsAdded, NULL_ROW, PLACEHOLDER_ROW } from "../rows.ts";
import { encodeArrayHead, encodeArrayIndex } from "./array.ts";
import { encodeBlobIndex } from "./blob-index.ts";
import { encodeTrailer, RECORD_MAGIC } from "./record.ts";

type Append = (payload: Payload) => Promise<ByteRange>;

/**
 * Streams a `.blob` file into a sink, which it closes or aborts. A failure while bytes are being
 * written aborts the sink.
 */
export class BlobWriter {
  readonly #output: GuardedSink;
  readonly #entries: number[] = [];

  constructor(sink: ByteSink) {
    this.#output = new GuardedSink(sink);
  }

  get rowCount(): number {
    return this.#entries.length;
  }

  /** The bytes written so far. */
  get size(): number {
    return this.#output.sink.position;
  }

  /** Adds one row, and returns where its payload lies. */
  add(payload: Payload): Promise<ByteRange> {
    return this.#addRecord((append) => append(payload));
  }

  /** Adds one row of an `ARRAY<BLOB>` column, and returns where its elements lie. */
  addArray(elements: readonly (Payload | null)[]): Promise<(ByteRange | null)[]> {
    return this.#addRecord(async (append) => {
      await append(encodeArrayHead(elements.length));
      const ranges: (ByteRange | null)[] = [];
      for (const element of elements) ranges.push(element && (await append(element)));
      await append(encodeArrayIndex(ranges.map((range) => range?.length ?? NULL_ROW)));
      return ranges;
    });
  }

  addNulls(count = 1): void {
    this.#addAbsent(NULL_ROW, count);
  }

  /** Adds rows whose values are to be taken from an older file. */
  addPlaceholders(count = 1): void {
    this.#addAbsent(PLACEHOLDER_ROW, count);
  }

  async close(): Promise<{ size: number; rowCount: number }> {
    const file = this.#output.sink.name;
    const size = await this.#output.close(() => [encodeBlobIndex(this.#entries, file)]);
    return { size, rowCount: this.rowCount };
  }

  abort(): Promise<void> {
    return this.#output.abort();
  }

  #addRecord<T>(fill: (append: Append) => Promise<T>): Promise<T> {
    return this.#output.write(async (sink) => {
      const start = sink.position;
      let crc = 0;
      const append: Append = async (payload) => {
        const offset = sink.position;
        for await (const chunk of chunksOf(payload)) {
          crc = crc32(chunk, crc);
          await sink.write(chunk);
        }
        return { offset, length: sink.position - offset };
      };
      await append(RECORD_MAGIC);
      const payloadStart = sink.position;
      const result = await fill(append);
      await sink.write(encodeTrailer(sink.position - payloadStart, crc));
      this.#entries.push(sink.position - start);
      return result;
    });
  }

  #addAbsent(marker: number, count: number): void {
    this.#output.checkIdle();
    checkRowsAdded(count, this.rowCount, this.#output.sink.name);
    // Every row takes at least a byte of the index.
    checkIndexSize(this.rowCount + count, this.#output.sink.name);
    for (let i = 0; i < count; i++) this.#entries.push(marker);
  }
}
