import { type Data, makeData } from "apache-arrow";
import { decodeDense } from "../dense/column.ts";
import { type DenseChunk, LeafDecoder } from "../dense/leaf.ts";
import { Codec } from "../format/enums.ts";
import { rowsIn } from "../format/footer.ts";
import { decodeRows } from "../wasm/decode.ts";
import { withWasm } from "../wasm/instance.ts";
import type { Projection } from "./file-schema.ts";

/** A row group's checked pages, for each leaf of a projection. */
export interface PagedGroup {
  readonly numRows: number;
  readonly chunks: readonly DenseChunk[];
}

/** Without it, as where a bundle does not serve its file, the Parquet wasm has a zstd of its own. */
const loadZstd = () =>
  import("@reelhouse/io/zstd").then((z) => z.loadZstd()).catch(() => undefined);

/** For each column, its values if they are plain numbers. */
export async function decodeDenseColumns(projection: Projection, groups: readonly PagedGroup[]) {
  const chunksOf = (leaf: number) => groups.flatMap(({ chunks }) => chunks[leaf] ?? []);
  const candidates = projection.dense.map(
    (found) => found && { ...found, chunks: chunksOf(found.position) },
  );
  const packed = candidates.some((found) =>
    found?.chunks.some(({ codec }) => codec === Codec.zstd),
  );
  const decoder = new LeafDecoder(packed ? await loadZstd() : undefined);
  return candidates.map(
    (found) => found && decodeDense(decoder, found.levels, found.leaf, found.chunks),
  );
}

/** The groups' rows as a struct. The wasm decodes the columns that `known` lacks. */
export async function decodeOthers(
  projection: Projection,
  groups: readonly PagedGroup[],
  known: readonly (Data | undefined)[],
): Promise<Data> {
  const missing = [...known.keys()].filter((at) => !known[at]);
  let others: Data[] = [];
  if (missing.length > 0) {
    const { layout, leafPositions } = projection.narrowed(missing);
    const pages = groups.map(({ numRows, chunks }) => ({
      numRows,
      runs: leafPositions
        .flatMap((at) => chunks[at] ?? [])
        .map(({ codec, pages }) => ({ codec, parts: pages.map(({ bytes }) => bytes) })),
    }));
    others = (await withWasm((wasm) => decodeRows(wasm, layout, pages))).children;
  }
  let next = 0;
  const children = known.flatMap((data) => data ?? others[next++] ?? []);
  return makeData({ type: projection.type, length: rowsIn(groups), nullCount: 0, children });
}
