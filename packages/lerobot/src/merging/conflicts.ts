import type { MergeConflict } from "../version/merge-conflict.ts";
import type { Pair, Side } from "./three-way.ts";

/** An episode as a message names it. */
export interface EpisodeName {
  readonly id: string;
  readonly index: number;
  /** The side that gives it that number. */
  readonly side: Side;
}

type Subject = Pick<MergeConflict, "kind" | "name"> & {
  readonly episode?: EpisodeName | undefined;
};

/** Collects the conflicts of one merge, which goes on as if each were settled. */
export class Conflicts {
  /** The side that wins each. */
  readonly winner: Side;
  /** What messages call the sides. */
  readonly names: Pair<string>;
  readonly #found: MergeConflict[] = [];

  constructor(names: Pair<string>, winner: Side = "ours") {
    this.names = names;
    this.winner = winner;
  }

  /** Notes what each side does, such as `sets success to true`, and returns the winner. */
  add({ kind, name, episode }: Subject, does: Pair<string> | string): Side {
    const { ours, theirs } = this.names;
    const what =
      typeof does === "string"
        ? `${ours} and ${theirs} ${does}`
        : `${ours} ${does.ours}, but ${theirs} ${does.theirs}`;
    const of = episode?.side === "theirs" ? ` of ${theirs}` : "";
    const message = episode ? `episode ${episode.index}${of} (${episode.id}): ${what}` : what;
    this.#found.push({ kind, name, episodeId: episode?.id, episodeIndex: episode?.index, message });
    return this.winner;
  }

  /** Those of the whole dataset, and then by episode. */
  get list(): MergeConflict[] {
    return this.#found.toSorted((a, b) => (a.episodeIndex ?? -1) - (b.episodeIndex ?? -1));
  }
}

/** What `side` does, and what the other one does. */
export const opposed = (side: Side, does: string, otherDoes: string): Pair<string> =>
  side === "ours" ? { ours: does, theirs: otherDoes } : { ours: otherDoes, theirs: does };
