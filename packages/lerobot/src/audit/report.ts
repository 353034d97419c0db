import type { Warning, WorkOptions } from "@reelhouse/lerobot-folder/model";
import type { FrameDecoder } from "@reelhouse/media";

/** Never changes. docs/audit.md says when each is given. */
export type FlagCode =
  | "IDLE"
  | "ACTION_JUMP"
  | "JOINT_STUCK"
  | "JOINT_NOT_FOLLOWING"
  | "NOT_FINITE"
  | "TOO_SHORT"
  | "TOO_LONG"
  | "UNUSUAL"
  | "DUPLICATE"
  | "CAMERA_FROZEN"
  | "CAMERA_DARK"
  | "CAMERA_UNDECODABLE";

/** One reason to look at an episode. */
export interface AuditFinding {
  readonly code: FlagCode;
  /** A sentence for people, which names the feature but not the frames. */
  readonly reason: string;
  /** The feature or camera, and the position among a feature's values. */
  readonly feature?: string | undefined;
  readonly dimension?: number | undefined;
  /** The frames from `start` up to, and without, `end`. */
  readonly start: number;
  readonly end: number;
}

/** A measure is null where the episode, or the dataset, has nothing to take it from. */
export interface AuditMeasures {
  readonly length: number;
  /** Its length over the median of the episodes that it is compared with. */
  readonly lengthRatio: number | null;
  /** Still frames before the first motion, after the last, and in the longest pause between. */
  readonly idleStart: number | null;
  readonly idleEnd: number | null;
  readonly idleMiddle: number | null;
  /** The largest sudden change of an action, as a share of that value's usual range. */
  readonly jump: number | null;
  /** The largest lasting gap between a joint and its command, as such a share. */
  readonly followingError: number | null;
  /** How far its path lies from the nearest of its task, as such a share. */
  readonly distance: number | null;
  readonly notFiniteFrames: number;
  /** The episode that it repeats, which is not flagged as a duplicate. */
  readonly duplicateOf: number | null;
  /** Whether every camera that it has was judged. */
  readonly camerasJudged: boolean;
  /** Of its darkest decoded frame, from 0 to 1. */
  readonly brightness: number | null;
}

export interface AuditedEpisode {
  readonly episodeIndex: number;
  readonly episodeId: string;
  /** The codes of `findings`, each once. */
  readonly flags: readonly FlagCode[];
  readonly findings: readonly AuditFinding[];
  readonly measures: AuditMeasures;
}

export interface Audit {
  /** Such as `pick-place@3`, or the folder. */
  readonly name: string;
  /** Every episode, flagged or not, in order. */
  readonly episodes: readonly AuditedEpisode[];
  /** How many of them the cache had no measures for. */
  readonly measured: number;
  /** What was not judged, such as `CAMERAS_NOT_JUDGED`. */
  readonly warnings: readonly Warning[];
}

export interface AuditOptions extends WorkOptions {
  /** Default: node-av, or else ffmpeg. With `false`, no video is decoded or judged. */
  readonly decoder?: FrameDecoder | false | undefined;
}

export interface AuditFolderOptions extends AuditOptions {
  /** Of a damaged folder, audits the episodes that an import with salvage would keep. */
  readonly salvage?: boolean | undefined;
}
