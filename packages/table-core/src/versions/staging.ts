import type { Segment } from "../segment/segment.ts";
import type { PendingVersion } from "./pending.ts";
import type { FrameFile } from "./version.ts";

/** What one task leaves for the process that publishes. */
export interface StagedWork {
  readonly segments: readonly Segment[];
  /** Anything else that it should know. */
  readonly data: Uint8Array;
}

export interface SavedWork extends StagedWork {
  /** The checksums of the files that the task wrote or linked for these segments. */
  readonly files: readonly FrameFile[];
}

/** A `PENDING` row: a writer at work, a staging, or what a dead writer has left. */
export interface PendingRow {
  readonly id: string;
  readonly parentId: string | undefined;
  readonly branch: string;
  readonly operation: string;
  /** Of a transfer: the version that it receives. */
  readonly arrivalId?: string | undefined;
}

/**
 * A `PENDING` row under which any number of processes write files into the frames table. It is
 * never published itself: a version adopts the saved work, and ends the staging in its own commit.
 * So of several that adopt from one staging, at most one is published.
 *
 * Each handle sends heartbeats until `detach` or `abort`. Between handles, `gc` spares the staging
 * for as long as its `olderThan`. Once it has ended, calls reject with `STAGING_ENDED`.
 */
export interface Staging<Column extends string = string>
  extends Pick<
    PendingVersion<Column>,
    "id" | "branch" | "parent" | "frames" | "expectVideo" | "linkFiles" | "checksumOf"
  > {
  /**
   * Makes the segments' files durable and records them under a name of letters, digits, `_` and
   * `-`. The first to save a name wins: a task that ran twice gets `false`.
   */
  save(name: string, work: StagedWork): Promise<boolean>;
  /** The names saved so far, in order. */
  saved(): Promise<string[]>;
  load(name: string): Promise<SavedWork | undefined>;
  /** Leaves the staging to others, and removes this handle's unsaved files. Never rejects. */
  detach(): Promise<void>;
  /** Ends the staging for all, and removes its files unless they were published. Never rejects. */
  abort(): Promise<void>;
}
