import { schemasEqual } from "@reelhouse/arrow";
import { counted } from "@reelhouse/io/words";
import { namesakePath, scorerOf } from "@reelhouse/lerobot-folder";
import type { Warning } from "@reelhouse/lerobot-folder/model";
import { type Score, type ScoreSource, sourcesById } from "./scores.ts";

export const isAlike = ({ schema: a }: Score, { schema: b }: Score) =>
  schemasEqual(a, b) && scorerOf(a) === scorerOf(b);

/** The scores of a version to which other folders or versions add theirs. */
export class ScoreList {
  readonly warnings: Warning[] = [];
  /** By path in lower case: some file systems cannot tell `A` from `a`. */
  readonly #scores: Map<string, Score>;
  readonly #isLive: (id: string) => boolean;
  /** The rows that were there before any were added. */
  readonly #stored: ReadonlySet<ScoreSource>;

  constructor(scores: readonly Score[], isLive: (id: string) => boolean = () => true) {
    this.#scores = new Map(scores.map((score) => [score.path.toLowerCase(), score]));
    this.#isLive = isLive;
    this.#stored = new Set(scores.flatMap(({ sources }) => sources));
  }

  get scores(): Score[] {
    return [...this.#scores.values()];
  }

  /** The score that `added` would join: one of its name, by the same scorer, with the same columns. */
  twinOf(added: Score): Score | undefined {
    for (let copy = 1; ; copy++) {
      const path = namesakePath(added.path, copy);
      const held = this.#scores.get(path.toLowerCase());
      if (!held || (held.path === path && isAlike(held, added))) return held;
    }
  }

  /**
   * Two scorers' values are never mixed. The later one takes the name if it has every episode of
   * the earlier, and otherwise gets a name of its own. `from` is what messages call its source.
   */
  add(added: Score, from: string): void {
    const ids = sourcesById(added);
    const covers = (held: Score) =>
      [...sourcesById(held).keys()].every((id) => ids.has(id) || !this.#isLive(id));
    const twin = this.twinOf(added);
    if (twin) {
      this.#noteReplaced(twin, ids, from);
      // The footer names a repository, and LeRobot loads the score under no other.
      const { schema } = covers(twin) ? added : twin;
      this.#set({ path: twin.path, schema, sources: [...twin.sources, ...added.sources] });
      return;
    }
    const held = this.#scores.get(added.path.toLowerCase());
    if (!held || (held.path === added.path && covers(held))) {
      if (held) this.#noteReplaced(held, ids, from);
      this.#set(added);
      return;
    }

    let copy = 2;
    while (this.#scores.has(namesakePath(added.path, copy).toLowerCase())) copy++;
    const path = namesakePath(added.path, copy);
    this.#set({ ...added, path });
    this.warnings.push({
      code: "SCORES_RENAMED",
      message: `${added.path} of ${from} has other columns or info than the score of that name, so it is kept as ${path}`,
      file: added.path,
      hint: "to have one score, export the dataset, score every episode, and append that folder",
    });
  }

  /** Nothing in a score says when it was made, so the added one may well be the older. */
  #noteReplaced(held: Score, ids: ReadonlyMap<string, unknown>, from: string): void {
    const lost = [...sourcesById(held)].filter(
      ([id, rows]) => ids.has(id) && this.#stored.has(rows),
    );
    if (lost.length === 0) return;
    this.warnings.push({
      code: "SCORES_REPLACED",
      message: `${held.path} of ${from} replaces other scores of ${counted(lost.length, "episode")}`,
      file: held.path,
      hint: "the version before keeps them; if they were the newer ones, `reelhouse revert` to it, and append the folder without that file",
    });
  }

  #set(score: Score): void {
    this.#scores.set(score.path.toLowerCase(), score);
  }
}
