import { BytesSink, bytesSource, concatBytes } from "@reelhouse/io";
import { DataType, type RecordBatch, type Schema } from "apache-arrow";
import { encodeFooter, footerOf, MAGIC } from "../src/format/footer.ts";
import { decodePages, encodePageHeader } from "../src/format/page.ts";
import { leavesOf } from "../src/format/schema.ts";
import {
  createParquetWriter,
  openParquet,
  type ParquetFile,
  type ReadOptions,
  type WriteOptions,
} from "../src/index.ts";
import { pick, type Random } from "./fuzz.ts";

export const COMPRESSIONS = ["none", "snappy", "gzip", "brotli", "lz4", "zstd"] as const;

function holdsIntegers(type: DataType): boolean {
  return type.children?.every((child) => holdsIntegers(child.type)) ?? DataType.isInt(type);
}

export function randomOptions(random: Random, schema: Schema): WriteOptions {
  const deltas = schema.fields.filter(({ type }) => holdsIntegers(type) && random(2));
  return {
    compression: pick(random, COMPRESSIONS),
    dictionary: pick(random, [true, false]),
    columns: new Map(deltas.map(({ name }) => [name, { encoding: "DELTA_BINARY_PACKED" }])),
  };
}

export async function write(schema: Schema, batches: RecordBatch[], options?: WriteOptions) {
  const sink = new BytesSink();
  const writer = await createParquetWriter(sink, schema, options);
  for (const batch of batches) await writer.write(batch);
  await writer.close();
  return sink.bytes();
}

export const open = (bytes: Uint8Array) => openParquet(bytesSource(bytes, "test.parquet"));

export async function batchesOf(file: ParquetFile, options?: ReadOptions) {
  const batches: RecordBatch[] = [];
  for await (const batch of file.read(options)) batches.push(batch);
  return batches;
}

export async function read(bytes: Uint8Array, options?: ReadOptions) {
  return batchesOf(await open(bytes), options);
}

/** The offset at which each row group ends. */
export function groupEnds(bytes: Uint8Array): number[] {
  return footerOf(bytes).rowGroups.map(({ chunks }) =>
    Math.max(...chunks.map((chunk) => chunk.start + chunk.compressedBytes)),
  );
}

/** The file as most writers leave it, so that damage reaches the decoders. */
export function withoutChecksums(bytes: Uint8Array): Uint8Array {
  const footer = footerOf(bytes);
  const parts: Uint8Array[] = [MAGIC];
  let position = MAGIC.length;
  for (const chunk of footer.rowGroups.flatMap((group) => group.chunks)) {
    const pages = decodePages(bytes.subarray(chunk.start, chunk.start + chunk.compressedBytes)).map(
      ({ header, body }) => concatBytes([encodePageHeader({ ...header, crc: undefined }), body]),
    );
    chunk.start = position;
    chunk.dictionaryBytes &&= pages[0].length;
    chunk.compressedBytes = pages.reduce((sum, page) => sum + page.length, 0);
    position += chunk.compressedBytes;
    parts.push(...pages);
  }
  return concatBytes([...parts, ...encodeFooter(footer, leavesOf(footer.columns))]);
}

/** The file with a footer that `edit` has changed. */
export function withFooter(bytes: Uint8Array, edit: (footer: ReturnType<typeof footerOf>) => void) {
  const footer = footerOf(bytes);
  edit(footer);
  const pages = bytes.subarray(0, groupEnds(bytes).at(-1));
  return concatBytes([pages, ...encodeFooter(footer, leavesOf(footer.columns))]);
}
