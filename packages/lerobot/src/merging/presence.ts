import { some } from "@reelhouse/io/words";
import { labelChanges } from "../layout/labels.ts";
import { type Conflicts, opposed } from "./conflicts.ts";
import type { Versions } from "./episode-choice.ts";
import { type Compared, type EpisodeView, sameFrames, sameIn, slotsIn } from "./episode-views.ts";
import type { DatasetState } from "./state.ts";
import { otherSide, type Pair, SIDES, type Side, type Trio } from "./three-way.ts";

type States = Trio<Pick<DatasetState, "known" | "labels">>;

/** What is edited for a whole dataset at once, and so says nothing for keeping one episode. */
export interface Sweeping {
  slot(name: string): boolean;
  label(name: string): boolean;
}

/** Whether the other side has had the episode just as `side` has it. */
function wasOnBoth({ name, episodes }: Compared, states: States, side: Side): boolean {
  return !!states[otherSide(side)].known.formOf(name.id, episodes[side]?.contentHash ?? "");
}

/** What `side` has done to an episode that the other has deleted. */
function changesTo(compared: Compared, states: States, side: Side, sweeping: Sweeping): string[] {
  const { id } = compared.name;
  const { base, [side]: view } = compared.views;
  if (!view) return [];
  const before = base ? states.base?.labels.get(id) : undefined;
  const labels = [...labelChanges(before, states[side].labels.get(id)).keys()];
  const changes = labels.filter((name) => !sweeping.label(name)).map((name) => `label ${name}`);
  if (!base) return wasOnBoth(compared, states, side) ? changes : ["content", ...changes];
  if (!sameFrames(base, view)) return ["frames", ...changes];
  const slots = slotsIn(base, view).filter(
    (slot) => !sweeping.slot(slot) && !sameIn(slot, base, view),
  );
  return [...slots.map((slot) => (slot === "task_index" ? "task" : slot)), ...changes];
}

/** Whether the result has an episode. */
export function stays(
  compared: Compared,
  states: States,
  sweeping: Sweeping,
  conflicts: Conflicts,
): boolean {
  const { name, episodes } = compared;
  if (episodes.ours && episodes.theirs) return true;
  const holder = name.side;
  const isDeleted = (role: Side | "base") => states[role]?.known.stateOf(name.id) === "deleted";
  // Both may have appended the same take, and one have deleted it since.
  const gone = episodes.base || (isDeleted(otherSide(holder)) && !isDeleted("base"));
  if (!gone) return true;
  const changes = changesTo(compared, states, holder, sweeping);
  if (changes.length === 0) return false;
  const does = opposed(holder, `changes its ${some(changes)}`, "removes it");
  return conflicts.add({ kind: "episode", episode: name }, does) === holder;
}

/**
 * The versions of an episode that both sides have. Where the base lacks it, a side stands in for
 * the base if the other has gone on from its content, as theirs always does in an undo.
 */
export function versionsOf(
  compared: Compared,
  sides: Pair<EpisodeView>,
  states: States,
  undoing: boolean,
): Versions {
  const behind = SIDES.filter((side) => wasOnBoth(compared, states, side));
  const [earlier] = undoing ? (["theirs"] as const) : behind.length === 1 ? behind : [];
  const base = compared.views.base ?? (earlier && sides[earlier]);
  // If each has had what the other has now, one has gone back, and nothing says which.
  const [first] = behind.length === 0 ? states.ours.known.get(compared.name.id).forms : [];
  const baseFrames = base ?? (first && { trimmedFrames: first.start, length: first.length });
  return { ...sides, base, baseFrames };
}
