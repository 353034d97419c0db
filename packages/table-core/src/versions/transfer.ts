import type { ColumnValues, Version } from "./version.ts";

/** New names of columns by their old ones, under `frames` or a companion's name. */
export type Renames = ReadonlyMap<string, ReadonlyMap<string, string>>;

/**
 * Where the caller's columns of a row name columns of the tables. An arrival's column takes another
 * name if the table has one of that name and another type.
 */
export interface ColumnNames<Column extends string = string> {
  /** Those of the frames table that the version shows or hides, in an order that `renamed` keeps. */
  inFrames(row: ColumnValues<Column>): readonly string[];
  renamed(row: ColumnValues<Column>, renames: Renames): ColumnValues<Column>;
}

export interface ReceiveOptions<Column extends string = string> {
  readonly columnNames: ColumnNames<Column>;
  /** Whether a branch with new versions on both sides is `BRANCH_MOVED`, or gets a side branch. */
  readonly onDiverged: "refuse" | "side-branch";
  /** Only this branch, with what it descends from. Default: all but side branches. */
  readonly branch?: string | undefined;
  /** Only the heads. */
  readonly latest?: boolean | undefined;
  /** Moves the names that another version has here. */
  readonly force?: boolean | undefined;
  readonly dryRun?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((bytesDone: number, bytesTotal: number) => void) | undefined;
}

/**
 * How the receiver's branch stands to the sender's. `ahead` has all of it and more, and `dropped`
 * has dropped the sender's head, and lacks it.
 */
export type BranchState = "created" | "advanced" | "equal" | "ahead" | "diverged" | "dropped";

export interface BranchTransfer {
  readonly branch: string;
  readonly state: BranchState;
  /** The sender's head, as the sender has it. */
  readonly head: Version;
  /** Where that head waits for a merge. A dry run has only one that was there before. */
  readonly sideBranch?: string | undefined;
}

export interface NameTransfer {
  readonly name: string;
  /** Of the version that has the name at the sender. */
  readonly versionId: string;
  /** `differs` and `branch` were left as they are: another version's name, or a branch. */
  readonly state: "created" | "moved" | "differs" | "branch";
}

export interface TransferReport {
  /** Those that arrived, oldest first. A dry run gives them as the sender has them. */
  readonly versions: readonly Version[];
  readonly branches: readonly BranchTransfer[];
  readonly names: readonly NameTransfer[];
  /** The data files that were copied from the sender, and their bytes. */
  readonly files: number;
  readonly bytes: number;
}
