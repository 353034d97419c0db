import type { Warning } from "@reelhouse/lerobot-folder/model";
import type { DatasetVersion, Summary } from "./version.ts";

/** An episode that a dry run would touch. */
export interface TouchedEpisode {
  /** Its number before the change, also in a split. That of a new episode is the one it would get. */
  readonly episodeIndex: number;
  /** None for a new episode of an import or a first append with over 1 GiB of video, which is not read. */
  readonly episodeId: string | undefined;
  readonly action: "added" | "changed" | "removed";
  /** Of a split: the dataset, or the value of the label, that it would go to. */
  readonly part?: string;
  /** The labels that would change, with null for one that would be unset. */
  readonly labels?: Readonly<Record<string, boolean | number | bigint | string | null>>;
  /** Of an import or an append: its folder, and its number there. */
  readonly source?: { readonly name: string; readonly episodeIndex: number };
}

/** An edit that also holds for what is appended later. */
export interface StandingEdit {
  /** Its place in the version's list, from 1. */
  readonly number: number;
  /** The same in every version and warehouse. */
  readonly id: string;
  /** Such as `remove`, `rename`, `names`, `select`, `values`, `robot_type`, `task` or `file`. */
  readonly kind: string;
  readonly description: string;
}

/** What came of a change. The totals are those after it, also in a dry run. */
export interface Outcome extends Summary {
  /** False after a dry run, and where there was nothing to change. */
  readonly published: boolean;
  /** The new version, or else the one that stays the head. None after a dry run on a new dataset. */
  readonly version: DatasetVersion | undefined;
  readonly warnings: readonly Warning[];
  /** Of an append that adds episodes: the rules that it applied to them, if any. */
  readonly rulesApplied?: readonly StandingEdit[];
  /** Of a dry run: every episode that it would touch. */
  readonly episodes?: readonly TouchedEpisode[];
  /** Of a published change: 1, and one more for each race that it lost. */
  readonly attempts?: number;
  /** Of a published change: the stored video that a store without hard links, such as S3, copied. */
  readonly copiedBytes?: number;
}
