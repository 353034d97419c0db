import { type ObjectStore, wrongArgument } from "@reelhouse/io";
import type { Environment } from "@reelhouse/table-core";
import {
  checkGroupName,
  openGroup,
  type PendingVersion,
  type Version,
  type VersionGroup,
} from "@reelhouse/table-core/versions";

/** The columns that a dataset adds to each row of its versions table. */
const ROW_COLUMNS = [
  "info_json",
  "stats_json",
  "extra_metadata_json",
  "episodes_schema_json",
  "tasks_schema_json",
  "source_revision",
] as const;

export type RowColumn = (typeof ROW_COLUMNS)[number];
export type Dataset = VersionGroup<RowColumn>;
export type Pending = PendingVersion<RowColumn>;

export function openDataset(store: ObjectStore, name: string, environment?: Environment): Dataset {
  return openGroup(store, name, { columns: ROW_COLUMNS, environment });
}

/** A dataset, and what followed the `@` of a ref. */
export interface Ref {
  readonly dataset: Dataset;
  readonly version: string | undefined;
}

export function splitRef(ref: string): { name: string; version: string | undefined } {
  if (typeof ref !== "string")
    throw wrongArgument("a dataset's name", ref, 'give one, such as "pick-place"');
  const at = ref.indexOf("@");
  const name = checkGroupName(at < 0 ? ref : ref.slice(0, at));
  return { name, version: at < 0 ? undefined : ref.slice(at + 1) };
}

/** What a version holds, and what it did. */
export interface Summary {
  /** Such as `added 2 episodes`. */
  readonly change: string;
  readonly totalEpisodes: number;
  readonly totalFrames: number;
}

/** A published version. Only its names can change. */
export interface DatasetVersion extends Summary {
  readonly dataset: string;
  readonly id: string;
  /** From 1, one counter for all branches of the dataset. */
  readonly sequence: number;
  readonly parentId: string | undefined;
  /** Of a merge of branches: the version whose changes it brought in. */
  readonly secondParentId: string | undefined;
  readonly branch: string;
  readonly names: readonly string[];
  readonly publishedAt: Date;
  /** The command that published it, such as `append`. */
  readonly operation: string;
  readonly message: string | undefined;
  /** The snapshot of the frames table, which a tag named as `id` pins. */
  readonly framesSnapshotId: number;
}

const MAX_CHANGE_LENGTH = 500;

export function encodeSummary({ change, totalEpisodes, totalFrames }: Summary): string {
  const short = [...change].slice(0, MAX_CHANGE_LENGTH).join("");
  return JSON.stringify({
    change: short === change ? change : `${short}…`,
    total_episodes: totalEpisodes,
    total_frames: totalFrames,
  });
}

export function describeVersion(dataset: Dataset, version: Version): DatasetVersion {
  const summary: Readonly<Record<string, unknown>> = JSON.parse(version.summaryJson ?? "{}");
  return {
    dataset: dataset.name,
    id: version.id,
    sequence: version.sequence,
    parentId: version.parentId,
    secondParentId: version.secondParentId,
    branch: version.branch,
    names: version.names,
    publishedAt: new Date(version.publishedAt),
    operation: version.operation,
    message: version.message,
    framesSnapshotId: version.framesSnapshotId,
    change: String(summary.change ?? ""),
    totalEpisodes: Number(summary.total_episodes),
    totalFrames: Number(summary.total_frames),
  };
}
