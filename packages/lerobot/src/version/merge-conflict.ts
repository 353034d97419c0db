import { ConflictError } from "@reelhouse/io";
import { firstLines } from "@reelhouse/io/words";

/** Something that both sides of a merge have changed, each in its own way. */
export interface MergeConflict {
  /** `episode` is a deletion against a change, and `frames` is a trim. */
  readonly kind: "episode" | "frames" | "feature" | "task" | "label" | "score" | "file" | "info";
  /** Of the feature, task, label, score, file or key. */
  readonly name?: string | undefined;
  /** None if it concerns the whole dataset. */
  readonly episodeId?: string | undefined;
  /** In the head that would be changed, or if that lacks the episode, on the other side. */
  readonly episodeIndex?: number | undefined;
  readonly message: string;
}

/** The first conflicts, one to a line. */
export function conflictLines(conflicts: readonly MergeConflict[], most = 50): string[] {
  const lines = conflicts.map(({ message }) => message);
  return firstLines(lines, most);
}

/** `MERGE_CONFLICT`: an undo or a merge has published nothing. */
export class MergeConflictError extends ConflictError {
  readonly conflicts: readonly MergeConflict[];

  constructor(message: string, conflicts: readonly MergeConflict[], hint: string) {
    super("MERGE_CONFLICT", message, { details: conflictLines(conflicts), hint });
    this.conflicts = conflicts;
  }
}
