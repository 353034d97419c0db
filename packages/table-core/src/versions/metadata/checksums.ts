import { filterBatch, getColumn, getValue, getValues } from "@reelhouse/arrow";
import { CorruptDataError, mapConcurrently } from "@reelhouse/io";
import { Field, Int64, type RecordBatch, Schema, Utf8 } from "apache-arrow";
import { type CommitOptions, commit } from "../../commit/commit.ts";
import type { FileEntry } from "../../spec/manifest/entry.ts";
import { listFiles } from "../../spec/manifest/manifest.ts";
import type { Snapshot } from "../../spec/snapshot/snapshot.ts";
import type { TableHandle } from "../../spec/table/handle.ts";
import { packGroups } from "../../spec/tiers.ts";
import { baseName, CHECKSUMS, type GroupLocation, tableOf, VERSION_ID } from "../layout.ts";
import type { ByteRange, FileChecksum } from "../storage/sha256.ts";
import type { Checksum } from "../version.ts";
import { readLatest } from "./latest.ts";
import { planListing, planTiered } from "./plans.ts";
import {
  batchOfRows,
  loadRowFile,
  readBatches,
  rowFilePath,
  storedSchema,
  writeSealedFile,
} from "./row-files.ts";

const MERGE_LIMIT = 2 << 20;
/** Of the merges on the way of a commit, whose bytes a push of one episode has to send. */
const TIER_LIMIT = 256 << 10;
/** About what a row takes in a file, without its blocks. */
const ROW_BYTES = 64;

export const checksumFields = () => [
  new Field(VERSION_ID, new Utf8(), true),
  new Field("path", new Utf8(), true),
  new Field("video_offset", new Int64(), true),
  new Field("size", new Int64(), true),
  new Field("sha256", new Utf8(), true),
  new Field("block_crc32", new Utf8(), true),
];

/** The checksum of a file or, with an offset, of a video in a pack. */
export interface ChecksumRow extends Checksum {
  /** The version that wrote or linked the file. */
  readonly versionId: string;
  readonly path: string;
  readonly offset: number | undefined;
}

function decodeRow(batch: RecordBatch, row: number): ChecksumRow {
  const value = (name: string) => getValue(getColumn(batch, name), row);
  const offset = value("video_offset");
  return {
    versionId: String(value(VERSION_ID)),
    path: String(value("path")),
    offset: offset === null ? undefined : Number(offset),
    size: Number(value("size")),
    sha256: String(value("sha256")),
    blocks: value("block_crc32")?.toString(),
  };
}

/** The rows with one of these paths or sizes. Of a file without any, only that column is read. */
export function findChecksums(
  group: GroupLocation,
  column: "path" | "size",
  wanted: ReadonlySet<string | bigint>,
): Promise<ChecksumRow[]> {
  const table = tableOf(group, CHECKSUMS);
  const schema = new Schema(checksumFields());
  const matches = (batch: RecordBatch) =>
    getValues(getColumn(batch, column)).flatMap((value, row) =>
      (wanted as ReadonlySet<unknown>).has(value) ? row : [],
    );
  const search = async ({ file }: FileEntry) => {
    const open = () => table.store.open(rowFilePath(table, file), file.size);
    let any = false;
    for await (const batch of readBatches(await open(), schema.select([column]))) {
      any ||= matches(batch).length > 0;
    }
    const rows: ChecksumRow[] = [];
    if (!any) return rows;
    for await (const batch of readBatches(await loadRowFile(table, file, true), schema)) {
      for (const row of matches(batch)) rows.push(decodeRow(batch, row));
    }
    return rows;
  };
  // A search by size only offers files for reuse, so damage here must not stop publishing.
  const searchSound = (entry: FileEntry) =>
    search(entry).catch((error: unknown) => {
      if (column === "size" && error instanceof CorruptDataError) return [];
      throw error;
    });
  if (wanted.size === 0) return Promise.resolve([]);
  return readLatest(table, async (latest) =>
    (await mapConcurrently(await listFiles(table, latest), searchSound)).flat(),
  );
}

/** Every row of one file of the table. */
export async function readChecksumFile(group: GroupLocation, { file }: FileEntry) {
  const source = await loadRowFile(tableOf(group, CHECKSUMS), file, true);
  const rows: ChecksumRow[] = [];
  for await (const batch of readBatches(source, new Schema(checksumFields()))) {
    for (let row = 0; row < batch.numRows; row++) rows.push(decodeRow(batch, row));
  }
  return rows;
}

export function checksumsByPath(rows: readonly ChecksumRow[]): Map<string, FileChecksum> {
  const files = new Map<string, Checksum & { videos: (Checksum & ByteRange)[] }>();
  for (const { path, offset, size, sha256, blocks } of rows) {
    if (offset === undefined) files.set(path, { size, sha256, blocks, videos: [] });
  }
  // Each version that has tried to adopt a staged pack has recorded it.
  const distinct = new Map(rows.map((row) => [`${row.offset}/${row.path}`, row]));
  for (const { path, offset, size, sha256 } of distinct.values()) {
    if (offset !== undefined) files.get(path)?.videos.push({ offset, size, sha256 });
  }
  return files;
}

export type RowFilter = (path: string, versionId: string) => boolean;

async function mergeFiles(
  attempt: TableHandle,
  files: readonly FileEntry[],
  without?: RowFilter,
): Promise<FileEntry[]> {
  const schema = storedSchema(attempt.schema.columns);
  const sources = await mapConcurrently(files, ({ file }) => loadRowFile(attempt, file, true));
  const batches: RecordBatch[] = [];
  for (const source of sources) {
    for await (const batch of readBatches(source, schema)) {
      const strings = (name: string) => getValues(getColumn(batch, name)).map(String);
      const ids = without && strings(VERSION_ID);
      const keep = ids && strings("path").map((path, row) => !without?.(path, ids[row] ?? ""));
      batches.push(keep ? filterBatch(batch, keep) : batch);
    }
  }
  if (batches.every((batch) => batch.numRows === 0)) return [];
  return [await writeSealedFile(attempt, schema, batches)];
}

/** The rows that record these files of a version. */
export function checksumRows(
  schema: Schema,
  versionId: string,
  files: ReadonlyMap<string, FileChecksum>,
) {
  const rows = [...files].flatMap(([path, file]) =>
    [{ ...file, offset: undefined }, ...file.videos].map(({ offset, size, sha256, blocks }) => {
      const row = { path, video_offset: offset, size, sha256, block_crc32: blocks };
      return new Map(Object.entries({ [VERSION_ID]: versionId, ...row }));
    }),
  );
  return batchOfRows(schema, rows);
}

export async function commitChecksums(
  table: TableHandle,
  versionId: string,
  files: ReadonlyMap<string, FileChecksum>,
  options: CommitOptions,
): Promise<void> {
  const schema = storedSchema(table.schema.columns);
  // A reader loads a whole file of the table for one checksum, and finds it by its span of names.
  const groups = packGroups(
    [...files].sort(([a], [b]) => (baseName(a) < baseName(b) ? -1 : 1)),
    ([, { blocks = "", videos }]) => blocks.length + ROW_BYTES * (1 + videos.length),
    MERGE_LIMIT,
  );
  const planner = async (attempt: TableHandle, latest: Snapshot | undefined) => {
    const live = await listFiles(attempt, latest);
    const added = await mapConcurrently(groups, (group) =>
      writeSealedFile(attempt, schema, [checksumRows(schema, versionId, new Map(group))]),
    );
    const merge = (run: readonly FileEntry[]) => mergeFiles(attempt, run);
    return planTiered(attempt, latest, live, added, { limit: TIER_LIMIT, merge });
  };
  await commit(table, planner, options);
}

/** Plans the table in as few files as the limit allows, without some rows. */
export async function planChecksumCompaction(
  attempt: TableHandle,
  latest: Snapshot | undefined,
  without?: RowFilter,
) {
  const runs = packGroups(await listFiles(attempt, latest), ({ file }) => file.size, MERGE_LIMIT);
  const kept: FileEntry[] = [];
  for (const run of runs) {
    const unchanged = run.length === 1 && !without;
    try {
      kept.push(...(unchanged ? run : await mergeFiles(attempt, run, without)));
    } catch (error) {
      // A damaged file stays as it is, for `verify` to report.
      if (!(error instanceof CorruptDataError)) throw error;
      kept.push(...run);
    }
  }
  return planListing(attempt, kept);
}
