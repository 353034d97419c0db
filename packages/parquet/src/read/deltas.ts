import { concatBytes } from "@reelhouse/io";
import { type DataType, Field, Int32, Int64, Struct } from "apache-arrow";
import { Codec, Encoding, PageType, Physical, Repetition } from "../format/enums.ts";
import { deltaCount, splitLevels } from "../format/levels.ts";
import { encodePageHeader, newPageHeader, type Page, type PageHeader } from "../format/page.ts";
import { leavesOf } from "../format/schema.ts";
import { Malformed } from "../format/thrift.ts";
import { decodeRows, decompress } from "../wasm/decode.ts";
import type { Wasm } from "../wasm/instance.ts";
import type { Chunk } from "./chunk.ts";

export function hasDeltas({ metadata }: Chunk): boolean {
  return metadata.encodings.includes(Encoding.DELTA_BINARY_PACKED);
}

/**
 * The page uncompressed, and with plain integers for deltas. The wasm decodes miniblocks of any
 * size, but cannot skip rows within those as long as DuckDB's.
 */
export function withoutDeltas(wasm: Wasm, { leaf, metadata }: Chunk, page: Page): Page {
  const { header } = page;
  let levelBytes = header.repetitionBytes + header.definitionBytes;
  const codec = header.isCompressed ? metadata.codec : Codec.none;
  const body = concatBytes([
    page.body.subarray(0, levelBytes),
    decompress(wasm, codec, page.body.subarray(levelBytes), header.uncompressedBytes - levelBytes),
  ]);
  if (header.encoding !== Encoding.DELTA_BINARY_PACKED) return pageOf(header, body);
  for (const max of header.type === PageType.DATA ? [leaf.maxRepetition, leaf.maxDefinition] : []) {
    if (max > 0) levelBytes = body.length - splitLevels(body.subarray(levelBytes))[1].length;
  }
  const deltas = body.subarray(levelBytes);
  const count = deltas.length > 0 ? deltaCount(deltas) : 0;
  if (count > header.numValues) throw new Malformed("a page has more deltas than values");
  const parts = [body.subarray(0, levelBytes)];
  if (count > 0) parts.push(integersOf(wasm, deltas, count, leaf.node.type === Physical.INT32));
  return pageOf({ ...header, encoding: Encoding.PLAIN }, concatBytes(parts));
}

function integersOf(wasm: Wasm, deltas: Uint8Array, count: number, narrow: boolean): Uint8Array {
  const physical = narrow ? Physical.INT32 : Physical.INT64;
  const columns = [{ name: "", type: physical, repetition: Repetition.REQUIRED, children: [] }];
  const type = new Struct([new Field<DataType>("", narrow ? new Int32() : new Int64())]);
  const layout = { columns, leaves: leavesOf(columns), hints: new Map(), type };
  const encoding = Encoding.DELTA_BINARY_PACKED;
  const page = pageOf(newPageHeader({ type: PageType.DATA, numValues: count, encoding }), deltas);
  const runs = [{ codec: Codec.none, parts: [page.bytes] }];
  const [integers] = decodeRows(wasm, layout, [{ numRows: count, runs }]).children;
  return new Uint8Array(integers?.values.buffer);
}

function pageOf(base: PageHeader, body: Uint8Array): Page {
  const size = body.length;
  const header = { ...base, compressedBytes: size, uncompressedBytes: size, crc: undefined };
  return { header, body, bytes: concatBytes([encodePageHeader(header), body]) };
}
