import type { WorkOptions } from "@reelhouse/lerobot-folder/model";

import type { VideoEncoder } from "@reelhouse/media/node";

export interface PublishOptions extends WorkOptions {
  readonly message?: string | undefined;
  /** A name for the new version. */
  readonly tag?: string | undefined;
  /** Lets `tag` move from a version that has it. */
  readonly force?: boolean | undefined;
  /** The branch to publish on. A new one starts at the given ref. */
  readonly branch?: string | undefined;
  /** Checks everything and reports the change, but writes nothing. */
  readonly dryRun?: boolean | undefined;
}

export interface ImportOptions extends PublishOptions {
  /** Keeps the episodes that can be proved whole, where a damaged folder would be refused. */
  readonly salvage?: boolean | undefined;
  /**
   * The bytes of video in one task; an MP4 is never divided. After an interruption, the same call
   * repeats only the unfinished tasks. Default: 32 MiB, and 256 MiB in a plan.
   */
  readonly taskBytes?: number | undefined;
}

export interface AppendOptions extends ImportOptions {
  /** Also adds episodes that were deleted from the branch. */
  readonly restore?: boolean | undefined;
  /**
   * For episodes that have the motion of a known one, but other text, features or pixels: `keep`
   * the dataset's, `update` them in place, or `add` the folder's. The answer is remembered for
   * those episodes. Without one they are refused.
   */
  readonly changed?: "keep" | "update" | "add" | undefined;
}

export interface PlanOptions extends Omit<AppendOptions, "message" | "tag" | "force" | "dryRun"> {
  /** Adds the folders' new episodes to the dataset, as `append` does. Default: as `import`. */
  readonly append?: boolean | undefined;
}

export interface CommitOptions extends Omit<PublishOptions, "branch"> {
  /** Publishes an import's plan over a head that is newer than the plan, and lets `tag` move. */
  readonly force?: boolean | undefined;
}

/** Episodes of a version. Where several parts are given, an episode must meet them all. */
export interface EpisodeSelection {
  readonly episodes?: readonly number[] | undefined;
  /** The exact text of a task that any of its rows has. */
  readonly withTask?: string | undefined;
  /** An SQL condition on the `episodes` table, which may use a subquery on `frames`. */
  readonly where?: string | undefined;
}

/** The selected episodes, by default all, are numbered afresh in their order in the version. */
export interface ExportOptions extends WorkOptions, EpisodeSelection {
  /** Default: `v3.0`. */
  readonly format?: "v3.0" | "v2.1" | undefined;
  /** Shares the warehouse's video files by reflink or hard link, and cuts nothing out of them. */
  readonly link?: boolean | undefined;
  /** For the clips that must be encoded. Default: whichever of node-av and ffmpeg are installed. */
  readonly encoders?: readonly VideoEncoder[] | undefined;
  /** Features to leave out, such as one that the format's readers cannot load. */
  readonly without?: readonly string[] | undefined;
  /** On the Hub, makes a new repository public. One that exists stays as it is. */
  readonly public?: boolean | undefined;
  /** Replaces what Reelhouse did not put on the Hub, or what a killed export left in a bucket. */
  readonly force?: boolean | undefined;
}

export interface DeleteOptions extends PublishOptions, EpisodeSelection {}

export interface RelabelOptions extends PublishOptions, EpisodeSelection {
  /** The text that every row of the selected episodes takes. */
  readonly task: string;
}

/**
 * A whole number is an integer. `{ parse }` is a word as it is typed on the command line: it is read
 * as the label's type, or for a new label as a boolean or a number if it is one. `{ literal }` is a
 * boolean or a number as it is written, so `1.0` is a float.
 */
export type LabelInput =
  boolean | number | bigint | string | { readonly parse: string } | { readonly literal: string };

/** Takes `from`, or a selection with `set` and `unset`. `unset` alone removes the labels altogether. */
export interface LabelOptions extends PublishOptions, EpisodeSelection {
  readonly set?: Readonly<Record<string, LabelInput>> | undefined;
  readonly unset?: readonly string[] | undefined;
  /** A CSV, JSON Lines or Parquet file, keyed by `episode_id` or `episode_index`. It may be partial. */
  readonly from?: string | undefined;
  /** Format options for `from`, such as `csv.decimal-separator`. */
  readonly fileOptions?: Readonly<Record<string, string>> | undefined;
}

export interface IdleOptions {
  /** The numeric features to watch. Default: `observation.state`, `action` and their parts. */
  readonly features?: readonly string[] | undefined;
  /**
   * The share of its range in the episode by which a value must change to move. By default, each
   * value's noise and tremble decide.
   */
  readonly threshold?: number | undefined;
  /** Still frames to keep at each end, beside the one next to the motion. Default: 0. */
  readonly margin?: number | undefined;
}

/** Takes one of `keep` and `idle`. With `idle`, the selection may be left out to mean all. */
export interface TrimOptions extends PublishOptions, EpisodeSelection {
  /** Frames from `start` up to, and without, `end`. A negative one counts from the episode's end. */
  readonly keep?:
    | { readonly start?: number | undefined; readonly end?: number | undefined }
    | undefined;
  /** Cuts the still start and end of each episode. */
  readonly idle?: boolean | IdleOptions | undefined;
}

/**
 * A new dataset, or with `label` a value of that label. It has listed episodes, or a fraction, from
 * 0 to 1, of those that no part lists.
 */
export type SplitPart = { readonly dataset: string } & (
  | { readonly episodes: readonly number[] }
  | { readonly fraction: number }
);

export interface SplitOptions extends PublishOptions {
  /** Decides which episodes a fraction gets. Default: 0. */
  readonly seed?: number | undefined;
  /** Keeps the split in the dataset as this label, with exact shares. Appends extend it. */
  readonly label?: string | undefined;
}

export interface MergeOptions extends PublishOptions {
  /** New names for features, in whichever versions have them. */
  readonly rename?: Readonly<Record<string, string>> | undefined;
  /** Leaves out the features that are not the same in all versions. */
  readonly commonFeatures?: boolean | undefined;
  /** The result's `robot_type`. With it, the versions may differ in theirs. */
  readonly robotType?: string | undefined;
}

export interface AddFeatureOptions extends PublishOptions {
  /** The file's columns to add. Default: all but LeRobot's standard ones. */
  readonly columns?: readonly string[] | undefined;
  /** The feature's name, where one column is added. Default: the column's. */
  readonly name?: string | undefined;
  /** Such as `float32`. Default: the column's own. */
  readonly dtype?: string | undefined;
  /** Lets the values take the place of a feature that exists. */
  readonly replace?: boolean | undefined;
}

export interface SetOptions extends PublishOptions {
  /** Keys to remove. */
  readonly unset?: readonly string[] | undefined;
  /** Reads a text as JSON where it is that, as the command does. */
  readonly parse?: boolean | undefined;
}

export interface ReplaceVideoOptions extends PublishOptions {
  readonly episode: number;
  readonly camera: string;
}

/** Without `relativeAction` or `absolute`, the action's statistics stay of the kind that they are. */
export interface StatsOptions extends PublishOptions {
  /** Makes them those of `action[t + j] − observation.state[t]`, over each chunk of frames. */
  readonly relativeAction?: boolean | undefined;
  /** The policy's. Default: as it is, or 50. */
  readonly chunkSize?: number | undefined;
  /** Joints that stay absolute, by position or by a part of their name. Default: as they are, or `gripper`. */
  readonly excludeJoints?: readonly string[] | undefined;
  readonly absolute?: boolean | undefined;
}

export interface CompactOptions extends PublishOptions {
  /** Also copies packs under 8 MiB into shared ones. Older versions keep the small ones on disk. */
  readonly joinPacks?: boolean | undefined;
}

export interface GcOptions {
  /** Gives up on writers that have sent no heartbeat for this many milliseconds. Default: a day. */
  readonly olderThan?: number | undefined;
  /** Drops all but this many newest versions of each branch, sparing named ones. Default: none. */
  readonly keepLast?: number | undefined;
  readonly dryRun?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
}

export interface TagOptions {
  /** Moves the name from another version that has it. */
  readonly force?: boolean | undefined;
}

export interface DropOptions {
  /** Needed for a branch's head, and for a version that has a name. */
  readonly force?: boolean | undefined;
}
