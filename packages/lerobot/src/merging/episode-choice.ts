import { some } from "@reelhouse/io/words";
import { FROM_THE_START } from "../layout/slots.ts";
import { type Conflicts, type EpisodeName, opposed } from "./conflicts.ts";
import {
  covers,
  type EpisodeView,
  type Frames,
  sameFrames,
  sameIn,
  slotsIn,
} from "./episode-views.ts";
import { changedSide, otherSide, type Pair, type Side } from "./three-way.ts";

/** What an episode that both sides have takes from each. */
export interface EpisodeChoice {
  /** The side whose trim stands. */
  readonly frames: Side;
  /** For each slot in which the sides may differ. The giver has every frame that stays. */
  readonly givers: ReadonlyMap<string, Side>;
  /** The one task of a side that lacks some of those frames. */
  readonly task?: string | undefined;
}

export interface Versions extends Pair<EpisodeView> {
  /** None if each side got the episode by itself. */
  readonly base: EpisodeView | undefined;
  /** The frames that both started from. */
  readonly baseFrames: Frames | undefined;
}

/** The slots that the result has, with the side that a slot's feature must come from, if any. */
export type ResultSlots = ReadonlyMap<string, Side | undefined>;

const TASK = "task_index";

const keeps = ({ trimmedFrames: start, length }: Frames) =>
  `keeps its frames ${start}:${start + length}`;

function isUnchanged(slot: string, { base, ...sides }: Versions, side: Side) {
  const { values, pictures } = sides[side];
  if (base) return sameIn(slot, base, sides[side]);
  return values && !values.has(slot) && !pictures.has(slot) ? true : undefined;
}

function clash(
  slot: string,
  { ours, theirs }: Versions,
  episode: EpisodeName,
  conflicts: Conflicts,
): Side {
  if (slot !== TASK)
    return conflicts.add(
      { kind: "feature", name: slot, episode },
      `change its ${slot} differently`,
    );
  const does = ({ tasks }: EpisodeView) =>
    `gives it the task ${some(tasks.map((text) => JSON.stringify(text)))}`;
  return conflicts.add({ kind: "task", episode }, { ours: does(ours), theirs: does(theirs) });
}

/** Merges one episode's trim, and each of its features. */
export function chooseEpisode(
  versions: Versions,
  slots: ResultSlots,
  episode: EpisodeName,
  conflicts: Conflicts,
): EpisodeChoice {
  const { ours, theirs, baseFrames } = versions;
  const agreed = changedSide<Frames>({ base: baseFrames, ours, theirs }, sameFrames);
  let frames =
    agreed ??
    conflicts.add({ kind: "frames", episode }, { ours: keeps(ours), theirs: keeps(theirs) });

  const givers = new Map<string, Side>();
  const untold: string[] = [];
  const held = new Set(slotsIn(ours, theirs));
  for (const [slot, authority] of slots) {
    if (!authority && !held.has(slot) && ours.values) continue;
    const same = sameIn(slot, ours, theirs);
    const [oursKept, theirsKept] = [
      isUnchanged(slot, versions, "ours"),
      isUnchanged(slot, versions, "theirs"),
    ];
    if (authority) givers.set(slot, authority);
    else if (same === undefined) {
      const untrimmedKept = frames === "ours" ? theirsKept : oursKept;
      if (untrimmedKept === false) givers.set(slot, otherSide(frames));
      else untold.push(slot);
    } else if (same) continue;
    // The same pictures may lie in two MP4s, which look different once one side is trimmed.
    else if (oursKept && theirsKept && ours.pictures.has(slot)) untold.push(slot);
    else if (!oursKept !== !theirsKept) givers.set(slot, oursKept ? "theirs" : "ours");
    else givers.set(slot, clash(slot, versions, episode, conflicts));
  }

  const lacking = () => {
    const [kept, giver] = [versions[frames], versions[otherSide(frames)]];
    const fits = (slot: string) =>
      covers(giver, kept) &&
      (!FROM_THE_START.includes(slot) || giver.trimmedFrames === kept.trimmedFrames);
    return [...givers].flatMap(([slot, side]) => (side === frames || fits(slot) ? [] : [slot]));
  };
  const isRelabel = (slot: string) =>
    slot === TASK && versions[otherSide(frames)].tasks.length === 1;
  const unfit = lacking().filter((slot) => !isRelabel(slot));
  if (unfit.length > 0 && agreed) {
    const other = versions[otherSide(frames)];
    const has = `has its new ${some(unfit)} for the frames ${other.trimmedFrames}:${other.trimmedFrames + other.length}`;
    frames = conflicts.add(
      { kind: "frames", episode },
      opposed(frames, keeps(versions[frames]), has),
    );
  }
  const task = lacking().some(isRelabel) ? versions[otherSide(frames)].tasks[0] : undefined;
  for (const slot of [...lacking(), ...untold]) givers.set(slot, frames);
  return { frames, givers, task };
}
