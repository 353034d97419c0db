import {
  batchFromColumns,
  columnIndex,
  concat,
  concatBatches,
  getColumn,
  projectBatch,
  sliceBatch,
} from "@reelhouse/arrow";
import { openParquet, type ParquetFile, recoverParquet } from "@reelhouse/parquet";
import type { Data, RecordBatch, Schema } from "apache-arrow";
import { isImage } from "../model/info.ts";
import type { ParquetPath } from "../model/row-address.ts";
import type { Folder } from "./folder.ts";
import type { DecodedRows } from "./kept-rows.ts";

export async function openRows(folder: Folder, file: ParquetPath): Promise<ParquetFile> {
  const source = await folder.source(file.path);
  if (!file.recoveredAs) return openParquet(source, { statistics: false });
  return (await recoverParquet(source, file.recoveredAs)).file;
}

/** A small table, whole. */
export async function readWhole(file: ParquetFile): Promise<RecordBatch> {
  const batches: RecordBatch[] = [];
  for await (const batch of file.read({})) batches.push(batch);
  return concatBatches(batches, file.schema);
}

/**
 * Row groups are decoded together up to this size: one per episode would cost a call each, and the
 * decoder's memory never shrinks again after a larger batch.
 */
export const BATCH_BYTES = 4 << 20;

/** An episodes table has a hundred columns of statistics, and rows of data have a handful. */
const WIDE_COLUMNS = 50;

/** Reading all columns of a large row group in pieces would unpack each page many times. */
async function readByColumn(file: ParquetFile, rowGroups: number[], names: readonly string[]) {
  const columns: [string, Data][] = [];
  for (const name of names) {
    const parts: Data[] = [];
    for await (const batch of file.read({ columns: [name], rowGroups })) {
      parts.push(getColumn(batch, name));
    }
    columns.push([name, (parts.length === 1 && parts[0]) || concat(parts)]);
  }
  return batchFromColumns(columns);
}

const sameNames = (a: readonly string[], b: readonly string[]) =>
  a === b || (a.length === b.length && a.every((name, at) => name === b[at]));

const presentIn = (schema: Schema, names: readonly string[]) =>
  names.filter((name) => columnIndex(schema, name) !== undefined);

/** Decoded rows. `following` gives the batches after them, up to row `limit`. */
interface OpenRows extends DecodedRows {
  readonly following?: { readonly batches: AsyncIterator<RecordBatch>; readonly limit: number };
}

/** Reads ranges of rows, and keeps only the last file's footer and the last decoded rows. */
export class RowCursor {
  #file: { path: string; parquet: ParquetFile } | undefined;
  #decoded: (OpenRows & { path: string; columns: readonly string[] }) | undefined;

  constructor(private readonly folder: Folder) {}

  /** The rows from `start` up to `end`, in one or more slices, with those of `columns` it has. */
  async read(
    file: ParquetPath,
    start: number,
    end: number,
    columns: readonly string[],
  ): Promise<RecordBatch[]> {
    const slices: RecordBatch[] = [];
    for await (const slice of this.slices(file, start, end, columns)) slices.push(slice);
    return slices;
  }

  /** The same, a slice at a time. Of images, no more than a slice is held. */
  async *slices(
    file: ParquetPath,
    start: number,
    end: number,
    columns: readonly string[],
  ): AsyncGenerator<RecordBatch> {
    for (let next = start; next < end; ) {
      const decoded = await this.#decodedAt(file, next, columns);
      let first = decoded.start;
      for (const batch of decoded.batches) {
        const [from, to] = [Math.max(next - first, 0), Math.min(end - first, batch.numRows)];
        if (from < to) yield sliceBatch(batch, from, to);
        first += batch.numRows;
      }
      next = decoded.end;
    }
  }

  async #decodedAt(
    file: ParquetPath,
    row: number,
    columns: readonly string[],
  ): Promise<DecodedRows> {
    const { path } = file;
    let decoded = this.#decoded;
    this.#decoded = undefined;
    const fits = decoded?.path === path && sameNames(decoded.columns, columns);
    if (
      !decoded ||
      !fits ||
      row < decoded.start ||
      row >= (decoded.following?.limit ?? decoded.end)
    ) {
      decoded = undefined;
      const found = this.#kept(path, row, columns) ?? (await this.#decode(file, row, columns));
      decoded = { path, columns, ...found };
    }
    while (row >= decoded.end) {
      const next: IteratorResult<RecordBatch> | undefined = await decoded.following?.batches.next();
      if (!next || next.done) throw this.folder.changed(path);
      const end: number = decoded.end + next.value.numRows;
      decoded = { ...decoded, start: decoded.end, end, batches: [next.value] };
    }
    this.#decoded = decoded;
    return decoded;
  }

  #kept(path: string, row: number, wanted: readonly string[]): DecodedRows | undefined {
    const decoded = this.folder.keptRows.find(path, row);
    const narrow = (batch: RecordBatch) => projectBatch(batch, presentIn(batch.schema, wanted));
    return decoded && { ...decoded, batches: decoded.batches.map(narrow) };
  }

  async #decode(file: ParquetPath, row: number, wanted: readonly string[]): Promise<OpenRows> {
    const held = this.#file?.path === file.path ? this.#file.parquet : undefined;
    const parquet = held ?? (await openRows(this.folder, file));
    this.#file = { path: file.path, parquet };
    const rowGroups: number[] = [];
    let [start, end, bytes] = [0, 0, 0];
    for (const [number, { firstRow, numRows, uncompressedBytes }] of parquet.rowGroups.entries()) {
      if (firstRow + numRows <= row) continue;
      if (rowGroups.length === 0) start = firstRow;
      else if (bytes + uncompressedBytes > BATCH_BYTES || file.damage) break;
      bytes += uncompressedBytes;
      rowGroups.push(number);
      end = firstRow + numRows;
    }
    if (rowGroups.length === 0) throw this.folder.changed(file.path);
    const columns = presentIn(parquet.schema, wanted);
    const options = { columns, rowGroups, batchBytes: BATCH_BYTES };
    if (columns.some((name) => isImage(this.folder.info, name))) {
      const following = { batches: parquet.read(options), limit: end };
      return { start, end: start, batches: [], following };
    }
    if (columns.length > WIDE_COLUMNS && bytes > BATCH_BYTES) {
      return { start, end, batches: [await readByColumn(parquet, rowGroups, columns)] };
    }
    const batches: RecordBatch[] = [];
    for await (const batch of parquet.read(options)) batches.push(batch);
    return { start, end, batches };
  }
}

/** The rows of a Parquet file that has lost its footer. */
export interface Recovered {
  readonly file: ParquetFile;
  readonly schema: Schema;
  /** It ends inside a row group. */
  readonly torn: boolean;
  /** It ends after a whole row group, with no part of a footer, as a file does that is being written. */
  readonly open: boolean;
}

/** Reads such a file if it can. `siblings` are the schemas of the whole files of its kind. */
export type Recovery = (
  path: string,
  siblings: readonly Schema[],
) => Promise<Recovered | undefined>;
