import type { Warning, WorkOptions } from "@reelhouse/lerobot-folder/model";
import type { Preference } from "../merging/options.ts";
import type { DatasetVersion } from "../version/version.ts";

export interface PushOptions extends WorkOptions {
  /** Only this branch, with what it descends from. Default: every branch. */
  readonly branch?: string | undefined;
  /**
   * Moves a name that the receiving side has on another version. Without it the call copies all
   * else, and then rejects with `NAME_DIFFERS`.
   */
  readonly force?: boolean | undefined;
  /** Says what would be copied, or rejects as the transfer would, and writes nothing. */
  readonly dryRun?: boolean | undefined;
}

export interface PullOptions extends PushOptions {
  /** Takes only the head of `branch`, by default of `main`. */
  readonly latest?: boolean | undefined;
  /** The side that wins each conflict of a merge. */
  readonly prefer?: Preference | undefined;
  /** A note for the log, if there is a merge. */
  readonly message?: string | undefined;
  /** A name for the head that `branch`, by default `main`, has afterwards. */
  readonly tag?: string | undefined;
}

/** What became of one of the sender's branches on the receiving side. */
export interface TransferredBranch {
  readonly branch: string;
  /**
   * `ahead`: it has the sender's head, and later versions. `merged`: both had new versions.
   * `dropped`: it has dropped the sender's head, which does not come back.
   */
  readonly state: "created" | "advanced" | "equal" | "ahead" | "merged" | "dropped";
  /** The id of the sender's head. */
  readonly versionId: string;
  /** The version that joins the two sides. None in a dry run. */
  readonly merge: DatasetVersion | undefined;
}

export interface TransferredName {
  readonly name: string;
  /** The id of the version that has it on the sending side. */
  readonly versionId: string;
  readonly state: "created" | "moved";
}

/** What came of a `push` or `pull`, or in a dry run what would. */
export interface TransferOutcome {
  readonly dataset: string;
  /** The two warehouses' absolute paths or URIs. */
  readonly from: string;
  readonly to: string;
  /** Those that arrived, oldest first. A dry run gives the sender's sequence numbers. */
  readonly versions: readonly DatasetVersion[];
  readonly branches: readonly TransferredBranch[];
  /** The names that the receiving side has gained or moved. */
  readonly names: readonly TransferredName[];
  /** The data files that travelled, and their bytes. */
  readonly files: number;
  readonly bytes: number;
  readonly warnings: readonly Warning[];
}
