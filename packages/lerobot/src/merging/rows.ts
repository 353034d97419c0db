import type { WorkOptions } from "@reelhouse/lerobot-folder/model";
import type { Segment } from "@reelhouse/table-core/versions";
import { described } from "../edits/trim.ts";
import type { Content, Episode, Patch, StoredRows } from "../version/content.ts";
import type { Conflicts, EpisodeName } from "./conflicts.ts";
import type { EpisodeChoice } from "./episode-choice.ts";
import { covers, narrowed, sameFrames } from "./episode-views.ts";
import { otherSide, type Pair, SIDES, type Side } from "./three-way.ts";

// An episode of the result is one side's stored rows, which carry its pictures. Values that the
// other side has changed are written over them, as an edit's are.

/** An episode that both sides have, and what it takes from each. */
export interface Shared extends Pair<Episode>, EpisodeChoice {
  readonly name: EpisodeName;
}

/** An episode of the result, and the side whose rows it has. */
export interface Carried {
  readonly episode: Episode;
  readonly carrier: Side;
}

const UNCHANGED: Patch = (stored) => stored();

const camerasFrom = ({ ours, theirs, givers }: Shared, side: Side) =>
  [...givers].flatMap(([slot, giver]) =>
    giver === side && (ours.pictures.has(slot) || theirs.pictures.has(slot)) ? [slot] : [],
  );

const hasFrames = (shared: Shared, side: Side) => covers(shared[side], shared[shared.frames]);

const canCarry = (shared: Shared, side: Side) =>
  hasFrames(shared, side) && camerasFrom(shared, otherSide(side)).length === 0;

/** Puts another segment's packs of some cameras under an episode's rows. Neighbours share the result. */
class Grafts {
  #last: { key: unknown[]; rows: Pick<StoredRows, "reader" | "segment"> } | undefined;

  /** None if the packs would reach beyond the segment, as they may after a compaction. */
  of(
    { storedRows: own }: Episode,
    { storedRows: other }: Episode,
    cameras: readonly string[],
  ): StoredRows | undefined {
    const shift = own.offset - other.offset;
    const key = [own.segment, other.segment, shift, cameras.join("/")];
    if (this.#last?.key.every((part, at) => part === key[at]))
      return { ...own, ...this.#last.rows };
    const holds = ({ reader }: StoredRows, { file }: Segment["dedicated"][number]) =>
      cameras.some((camera) => reader.columns.get(camera) === file.writeColumns?.[0]);
    const packs = other.segment.dedicated
      .filter((one) => holds(other, one))
      .map(({ offset, file }) => ({ offset: offset + shift, file }));
    if (
      packs.some(({ offset, file }) => offset < 0 || offset + file.rowCount > own.segment.rowCount)
    )
      return undefined;
    const columns = new Map([
      ...[...own.reader.columns].filter(([slot]) => !cameras.includes(slot)),
      ...[...other.reader.columns].filter(([slot]) => cameras.includes(slot)),
    ]);
    const dedicated = [
      ...own.segment.dedicated.filter((one) => !holds(own, one) && !holds(other, one)),
      ...packs,
    ];
    const rows = { reader: { ...own.reader, columns }, segment: { ...own.segment, dedicated } };
    this.#last = { key, rows };
    return { ...own, ...rows };
  }
}

/** The episode on its carrier's rows. `cut` has each side's episode in the frames that stay. */
function combined(
  shared: Shared,
  carrier: Side,
  storedRows: StoredRows,
  cut: (side: Side) => Episode,
): Episode {
  const { givers, frames, task } = shared;
  const [own, other] = [cut(carrier), otherSide(carrier)];
  const cameras = SIDES.flatMap((side) => camerasFrom(shared, side));
  const lent = [...givers].flatMap(([slot, giver]) =>
    giver === other && !cameras.includes(slot) ? [slot] : [],
  );
  // Where both have the same pictures, the trim has digested them for the frames that stay.
  const alike = own.resized ? shared[frames] : own;
  const perCamera = <T>(of: (episode: Episode) => ReadonlyMap<string, T>) =>
    new Map([
      ...[...of(alike)].filter(([camera]) => !cameras.includes(camera)),
      ...SIDES.flatMap((side) => {
        const given = camerasFrom(shared, side);
        return given.length > 0
          ? [...of(cut(side))].filter(([camera]) => given.includes(camera))
          : [];
      }),
    ]);
  const changed = lent.length > 0 || storedRows !== own.storedRows || task !== undefined;
  return {
    ...own,
    storedRows,
    pictures: perCamera(({ pictures }) => pictures),
    footage: perCamera(({ footage }) => footage),
    tasks: task === undefined ? shared[givers.get("task_index") ?? frames].tasks : [task],
    ...(task !== undefined && { relabelled: true }),
    ...(changed && { edited: true }),
    ...(lent.length > 0 && {
      donor: { episode: cut(other), slots: new Set(lent) },
      patches: new Map([...(own.patches ?? []), ...lent.map((slot) => [slot, UNCHANGED] as const)]),
    }),
  };
}

/** A side's episodes whose own pictures stay, under the other's trim, with the digests of what is left. */
async function recut(content: Content, all: readonly Shared[], side: Side, work: WorkOptions) {
  const cuts = all
    .filter((one) => !sameFrames(one[side], one[one.frames]) && camerasFrom(one, side).length > 0)
    .map((one) => narrowed(one[side], one[one.frames]));
  return new Map((await described(content, cuts, work)).map((episode) => [episode.id, episode]));
}

/**
 * Puts together the episodes that both sides have. Ours carry them, but for the neighbours of an
 * episode that needs their rows: a segment stays in place only if it is taken from one side.
 */
export async function combineEpisodes(
  contents: Pair<Content>,
  all: readonly Shared[],
  onlyTheirs: readonly Episode[],
  conflicts: Conflicts,
  work: WorkOptions,
): Promise<Map<string, Carried>> {
  const needed = [
    ...onlyTheirs,
    ...all.filter((one) => !canCarry(one, "ours")).map(({ theirs }) => theirs),
  ];
  const theirSegments = new Set(needed.map(({ storedRows }) => storedRows.segment));
  const recuts = {
    ours: await recut(contents.ours, all, "ours", work),
    theirs: await recut(contents.theirs, all, "theirs", work),
  };
  const grafts = new Grafts();
  const combine = (shared: Shared): Carried => {
    const cut = (side: Side) =>
      recuts[side].get(shared.name.id) ?? narrowed(shared[side], shared[shared.frames]);
    const order = theirSegments.has(shared.theirs.storedRows.segment) ? SIDES.toReversed() : SIDES;
    const able = order.find((side) => canCarry(shared, side));
    if (able) return { carrier: able, episode: combined(shared, able, cut(able).storedRows, cut) };
    for (const carrier of order) {
      const other = otherSide(carrier);
      const rows = grafts.of(cut(carrier), cut(other), camerasFrom(shared, other));
      if (rows) return { carrier, episode: combined(shared, carrier, rows, cut) };
    }
    const winner = conflicts.add(
      { kind: "feature", episode: shared.name },
      "change cameras of it whose files cannot be combined",
    );
    const cameras = camerasFrom(shared, otherSide(winner)).map(
      (camera) => [camera, winner] as const,
    );
    return combine({ ...shared, givers: new Map([...shared.givers, ...cameras]) });
  };
  return new Map(all.map((shared) => [shared.name.id, combine(shared)]));
}
