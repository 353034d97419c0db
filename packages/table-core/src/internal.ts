/**
 * The layer below `Table`, for Reelhouse's own packages. Nothing here is a promise: any release may
 * change or remove it.
 *
 * @module
 */
export * from "./arrow/index.ts";
export type { Changes } from "./commit/changes.ts";
export { type CommitOptions, commit, type SnapshotPlan } from "./commit/commit.ts";
export {
  countIn,
  intersectRanges,
  NO_POSITIONS,
  type Positions,
  positionsOf,
  rangesWithout,
  subtractRanges,
} from "./deletion/positions.ts";
export { jsonTexts } from "./formats/text/json-texts.ts";
export type { DataFile, FileEntry } from "./manifest/entry.ts";
export { listFiles } from "./manifest/manifest.ts";
export { plainRowsOf } from "./scan/plain-rows.ts";
export { arrowSchema, arrowType } from "./schema/arrow-types.ts";
export type { SchemaChange } from "./schema/changes.ts";
export type { Column, ColumnType } from "./schema/data-type.ts";
export type { TableDefinition } from "./schema/definition.ts";
export { storageOf } from "./schema/options.ts";
export type { TableSchema } from "./schema/schema.ts";
export { createTable, openTable } from "./schema/schema-files.ts";
export { appendSegments, commitSegments } from "./segment/commit.ts";
export { readSegment, readVideoRuns, type SegmentRows } from "./segment/read.ts";
export {
  type DedicatedFile,
  entriesOf,
  entryOf,
  listSegments,
  type Segment,
} from "./segment/segment.ts";
export type { StoredVideo, VideoRun } from "./segment/video-column.ts";
export {
  type DedicatedTarget,
  newDedicatedFile,
  withColumnFile,
  writeColumnFile,
} from "./segment/write.ts";
export { reachOf } from "./snapshot/reach.ts";
export type { Snapshot } from "./snapshot/snapshot.ts";
export { latestSnapshot } from "./snapshot/snapshot-files.ts";
export { createTag, deleteTag } from "./snapshot/tags.ts";
export { type Environment, systemEnvironment } from "./table/environment.ts";
export type { TableHandle, TableLocation } from "./table/handle.ts";
export { dataFilePath } from "./table/paths.ts";
export { overlay } from "./versions/storage/overlay.ts";
export type { Batches } from "./write/input.ts";
export { textTypeOptions } from "./write/text-types.ts";
