import { openParquet, type ParquetFile, recoverParquet } from "@reelhouse/parquet";
import { concatBatches, sliceBatch } from "@reelhouse/table-core/internal";
import type { RecordBatch, Schema } from "apache-arrow";
import type { Folder } from "./folder.ts";

export interface ParquetPath {
  readonly path: string;
  /** The schema by which the rows were recovered, if the file has no footer. */
  readonly recoveredAs?: Schema | undefined;
  /** Set if some row groups may not decode, so that none is read ahead of need. */
  readonly damage?: unknown;
}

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

interface Window {
  readonly start: number;
  readonly end: number;
  readonly batches: readonly RecordBatch[];
}

/** Reads ranges of rows, and keeps only the last file's footer and the last decoded row groups. */
export class RowCursor {
  #file: { path: string; parquet: ParquetFile } | undefined;
  #window: (Window & { key: string }) | undefined;

  constructor(private readonly folder: Folder) {}

  /** The rows from `start` up to `end`, in one or more slices, with those of `columns` it has. */
  async read(
    file: ParquetPath,
    start: number,
    end: number,
    columns: readonly string[],
  ): Promise<RecordBatch[]> {
    const key = [file.path, ...columns].join("\0");
    const slices: RecordBatch[] = [];
    for (let next = start; next < end; ) {
      let window = this.#window;
      if (window?.key !== key || next < window.start || next >= window.end) {
        this.#window = undefined;
        window = { key, ...(await this.#decode(file, next, columns)) };
        this.#window = window;
      }
      let first = window.start;
      for (const batch of window.batches) {
        const [from, to] = [Math.max(next - first, 0), Math.min(end - first, batch.numRows)];
        if (from < to) slices.push(sliceBatch(batch, from, to));
        first += batch.numRows;
      }
      next = window.end;
    }
    return slices;
  }

  async #decode(file: ParquetPath, row: number, wanted: readonly string[]): Promise<Window> {
    const held = this.#file?.path === file.path ? this.#file.parquet : undefined;
    const parquet = held ?? (await openRows(this.folder, file));
    this.#file = { path: file.path, parquet };
    const rowGroups: number[] = [];
    let [start, end, bytes] = [0, 0, 0];
    for (const [number, { firstRow, numRows, uncompressedBytes }] of parquet.rowGroups.entries()) {
      if (firstRow + numRows <= row) continue;
      bytes += uncompressedBytes;
      if (rowGroups.length === 0) start = firstRow;
      else if (bytes > BATCH_BYTES || file.damage) break;
      rowGroups.push(number);
      end = firstRow + numRows;
    }
    if (rowGroups.length === 0) throw this.folder.changed(file.path);
    const present = new Set(parquet.schema.fields.map(({ name }) => name));
    const columns = wanted.filter((name) => present.has(name));
    const batches: RecordBatch[] = [];
    const options = { columns, rowGroups, batchBytes: BATCH_BYTES };
    for await (const batch of parquet.read(options)) batches.push(batch);
    return { start, end, batches };
  }
}
