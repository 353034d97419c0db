// The changes of a review that wait to be published. The page and the server both apply updates.
import type { Version } from "./messages.ts";

export type Edit =
  | { readonly kind: "delete" }
  /** `length` is the episode's before it. */
  | { readonly kind: "trim"; readonly start: number; readonly end: number; readonly length: number }
  | { readonly kind: "task"; readonly task: string }
  /** `value` is as typed, and null unsets the label. */
  | { readonly kind: "label"; readonly name: string; readonly value: string | null };

export type Change = Edit & {
  readonly episodeId: string;
  /** The id of the version on the reviewer's screen, and the episode's number there. */
  readonly madeOn: string;
  readonly episode: number;
};

export type Subject = Pick<Change, "kind" | "episodeId"> & { readonly name?: string | undefined };

/** An episode has at most one change of each kind, and one for each label. */
export const keyOf = ({ episodeId, kind, name = "" }: Subject) => `${episodeId} ${kind} ${name}`;

/** A change to make, or the key of one to take back. Applying it twice does no harm. */
export type Update = Change | string;

export function updated(changes: readonly Change[], updates: readonly Update[]): Change[] {
  const byKey = new Map(changes.map((change) => [keyOf(change), change]));
  for (const update of updates) {
    if (typeof update === "string") byKey.delete(update);
    else byKey.set(keyOf(update), update);
  }
  return [...byKey.values()];
}

/** The review of one branch. */
export interface ChangeList {
  /** Another after each write, so that only the list that the reviewer saw is published. */
  readonly revision: string;
  readonly changes: readonly Change[];
  /** The version that the last publish made, while it can be undone. */
  readonly published?: Version | undefined;
}

/** The answer to a publish or an undo. */
export interface Published {
  readonly list: ChangeList;
  /** The branch's head, which is the same as before if there was nothing to change. */
  readonly version: Version;
  readonly isNew: boolean;
  readonly warnings: readonly string[];
}
