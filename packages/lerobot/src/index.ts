import type { ObjectStore } from "@reelhouse/io";
import { checkKeys } from "@reelhouse/io";
import type { CheckOptions, FolderCheck } from "@reelhouse/lerobot-folder";
import type { Audit, AuditFolderOptions } from "./audit/report.ts";
import type { CacheEntry, ClearCacheOptions } from "./cache/contents.ts";
import type { FrameOptions, FramePicture } from "./query/frame.ts";
import type { VersionReader } from "./query/reader.ts";

export { ReelhouseError } from "@reelhouse/io";
export type {
  CheckOptions,
  ExportReport,
  FolderCheck,
  HubPublication,
} from "@reelhouse/lerobot-folder";
export type {
  FeatureDescription,
  Finding,
  Progress,
  Warning,
  WorkOptions,
} from "@reelhouse/lerobot-folder/model";
export type * from "./audit/report.ts";
export type { CacheEntry, ClearCacheOptions } from "./cache/contents.ts";
export type { Plan, PlanProgress } from "./distribute/open-plan.ts";
export type { StagedTask } from "./distribute/stage.ts";
export type { EpisodeEdit } from "./edits/episode-edit.ts";
export type { NewEpisode } from "./ingest/episode.ts";
export type { WatchFolderOptions } from "./ingest/watch.ts";
export type * from "./merging/options.ts";
export type * from "./options.ts";
export type { Prepared, PrepareOptions } from "./prepare/prepare.ts";
export type { FeatureChange, PropertyChange } from "./query/changed-features.ts";
export type { Checkout, CheckoutOptions } from "./query/checkout.ts";
export type { EpisodeChange, EpisodeSummary, LabelChange, VersionDiff } from "./query/diff.ts";
export type { Footage, ImageFootage, VideoFootage } from "./query/footage.ts";
export type { FrameOptions, FramePicture } from "./query/frame.ts";
export type { DatasetListing } from "./query/listing.ts";
export type {
  EpisodeInfo,
  FeatureInfo,
  LabelInfo,
  RowsOptions,
  ScoreInfo,
  ScoreRows,
  VersionReader,
} from "./query/reader.ts";
export type { DamagedFile, Verification } from "./query/verify.ts";
export type { SqlOptions, SqlResult } from "./sql/query.ts";
export type { Training, TrainOptions } from "./train/prepare-training.ts";
export type {
  PullOptions,
  PushOptions,
  TransferOutcome,
  TransferredBranch,
  TransferredName,
} from "./transfer/outcome.ts";
export type {
  RemoveOptions,
  RemoveOutcome,
  RenameOptions,
  RenameOutcome,
} from "./transfer/whole-dataset.ts";
export type { GcOutcome } from "./upkeep/gc.ts";
export type { MendedFile, RepairOptions, RepairOutcome } from "./upkeep/repair.ts";
export type { WatchOptions } from "./upkeep/watch.ts";
export { type MergeConflict, MergeConflictError } from "./version/merge-conflict.ts";
export type { Outcome, StandingEdit, TouchedEpisode } from "./version/outcome.ts";
export type { DatasetVersion } from "./version/version.ts";
export { openWarehouse, type Warehouse } from "./warehouse.ts";

/**
 * Diagnoses a LeRobot folder as an import would, and warns of what will hurt training. It needs no
 * warehouse and reads no video payload. Damage comes as findings, not as a rejection.
 */
export async function checkFolder(
  source: string | ObjectStore,
  options: CheckOptions = {},
): Promise<FolderCheck> {
  return (await import("./query/check-folder.ts")).checkFolder(source, options);
}

/**
 * As `Warehouse.audit`, of a LeRobot folder. It reads all of the video once, to give each episode
 * the id that an import would.
 */
export async function auditFolder(
  source: string | ObjectStore,
  options: AuditFolderOptions = {},
): Promise<Audit> {
  checkKeys(options, { signal: true, onProgress: true, decoder: true, salvage: true });
  return (await import("./ingest/audit-folder.ts")).auditFolder(source, options);
}

/** One row's picture from one camera, as an image file. Video needs node-av or ffmpeg. */
export async function readFrame(
  version: VersionReader,
  options: FrameOptions,
): Promise<FramePicture> {
  checkKeys(options, { episode: true, frame: true, camera: true, collator: true, signal: true });
  return (await import("./query/frame.ts")).readFrame(version, options);
}

/** What this machine's cache holds, last used first. */
export async function listCache(): Promise<CacheEntry[]> {
  return (await import("./cache/contents.ts")).listCache();
}

/** Empties the cache but for what is being made, and returns what it removed. */
export async function clearCache(options: ClearCacheOptions = {}): Promise<CacheEntry[]> {
  checkKeys(options, { olderThan: true });
  return (await import("./cache/contents.ts")).clearCache(options);
}
