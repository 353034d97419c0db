import type { PublishOptions } from "../options.ts";

/**
 * The side that wins a conflict. `current`, or git's `ours`, is the head that is being changed.
 * `incoming`, or `theirs`, is the merged branch or the undo.
 */
export type Preference = "current" | "incoming" | "ours" | "theirs";

export interface UndoOptions extends PublishOptions {
  /** Without it, a conflict rejects with `MERGE_CONFLICT`. */
  readonly prefer?: Preference | undefined;
}

export interface MergeBranchOptions extends UndoOptions {
  /** The branch that takes the changes. Default: `main`. */
  readonly into?: string | undefined;
  /** Compares the two heads alone, for when the version that they parted at has been dropped. */
  readonly noBase?: boolean | undefined;
}
