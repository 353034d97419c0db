import type { WorkOptions } from "@reelhouse/lerobot-folder/model";
import { type Digests, digestColumns } from "../layout/identity/episode.ts";
import { FROM_THE_START } from "../layout/slots.ts";
import { hashedSlots } from "../read/hashes.ts";
import { readValues } from "../read/rows.ts";
import { type Content, type Episode, numbered } from "../version/content.ts";
import type { EpisodeName } from "./conflicts.ts";
import { awaitTrio, keysOf, mapTrio, type Trio } from "./three-way.ts";

/** Frames of a recording, counted from where it began before any trim. */
export type Frames = Pick<Episode, "trimmedFrames" | "length">;

/** What is compared of an episode in one version. */
export interface EpisodeView extends Frames, Pick<Episode, "tasks" | "pictures" | "footage"> {
  /** By slot, of the frames that both sides have. None if they cannot be told. */
  readonly values: Digests | undefined;
  /** Of those of them that the base has too, if it lacks some. A base has only these. */
  readonly inBase?: Digests | undefined;
}

/** An episode in the versions that have it. */
export interface Compared {
  readonly name: EpisodeName;
  readonly episodes: Trio<Episode | undefined>;
  readonly views: Trio<EpisodeView | undefined>;
}

const endOf = ({ trimmedFrames, length }: Frames) => trimmedFrames + length;

export const sameFrames = (a: Frames | undefined, b: Frames | undefined) =>
  a?.trimmedFrames === b?.trimmedFrames && a?.length === b?.length;

export const covers = (outer: Frames, inner: Frames) =>
  outer.trimmedFrames <= inner.trimmedFrames && endOf(outer) >= endOf(inner);

/** The rows of these frames, which `episode` covers. Its digests stay those of the whole. */
export function narrowed(episode: Episode, { trimmedFrames, length }: Frames): Episode {
  if (sameFrames(episode, { trimmedFrames, length })) return episode;
  const offset = episode.storedRows.offset + trimmedFrames - episode.trimmedFrames;
  const storedRows = { ...episode.storedRows, offset };
  return { ...episode, trimmedFrames, length, storedRows, edited: true, resized: true };
}

/** The slots in which either has values or pictures. */
export const slotsIn = (...views: (EpisodeView | undefined)[]) => [
  ...new Set(
    views.flatMap((view) => [...(view?.values?.keys() ?? []), ...(view?.pictures.keys() ?? [])]),
  ),
];

/** Whether they agree in a slot; undefined where a trim keeps that from being told. */
export function sameIn(
  slot: string,
  a: EpisodeView | undefined,
  b: EpisodeView,
): boolean | undefined {
  if (!a) return undefined;
  const pictures = [a.pictures.get(slot), b.pictures.get(slot)];
  if (pictures.some(Boolean)) {
    if (!pictures.every(Boolean) || sameFrames(a, b)) return pictures[0] === pictures[1];
    return a.footage.has(slot)
      ? a.footage.get(slot)?.hash === b.footage.get(slot)?.hash
      : undefined;
  }
  const [before, after] = a.values && b.values ? [a.values, b.values] : [a.inBase, b.inBase];
  if (!before || !after) return undefined;
  const restarted = FROM_THE_START.includes(slot) && a.trimmedFrames !== b.trimmedFrames;
  if (restarted && before.has(slot) && after.has(slot)) return undefined;
  return before.get(slot) === after.get(slot);
}

function overlap(a: Frames, b: Frames): Frames {
  const trimmedFrames = Math.max(a.trimmedFrames, b.trimmedFrames);
  return { trimmedFrames, length: Math.min(endOf(a), endOf(b)) - trimmedFrames };
}

const NOTHING_DIFFERS: Digests = new Map();

/** The frames whose values must be read: those that both sides have, unless they are the same. */
function framesToCompare({ ours, theirs }: Trio<Episode | undefined>): Frames | undefined {
  if (!ours || !theirs) return ours ?? theirs;
  if (!ours.edited && !theirs.edited && ours.contentHash === theirs.contentHash) return undefined;
  return overlap(ours, theirs);
}

async function digestsOf(
  content: Content,
  frames: ReadonlyMap<string, Frames | undefined>,
  work: WorkOptions,
) {
  const episodes = content.episodes.flatMap((episode) => {
    const wanted = frames.get(episode.id);
    // An episode that an earlier merge has put together has not been through the standing edits.
    const readable = wanted && wanted.length > 0 && covers(episode, wanted) && !episode.donor;
    return readable ? narrowed(episode, wanted) : [];
  });
  const digests = new Map<string, Digests>();
  for await (const [{ id }, values] of readValues(
    content,
    numbered(episodes),
    hashedSlots(content),
  )) {
    work.signal?.throwIfAborted();
    digests.set(id, digestColumns(values, content.info, content.vocabularies));
  }
  return digests;
}

/** Every episode of either side, by id. It reads the values of those that may differ, and no picture. */
export async function compareEpisodes(
  contents: Trio<Content>,
  work: WorkOptions,
): Promise<Map<string, Compared>> {
  const byId = mapTrio(
    contents,
    ({ episodes }) => new Map(episodes.map((e, index) => [e.id, { episode: e, index }])),
  );
  const found = new Map(
    keysOf(byId).map((id) => [id, mapTrio(byId, (all) => all.get(id)?.episode)]),
  );
  const frames = new Map([...found].map(([id, episodes]) => [id, framesToCompare(episodes)]));
  const fewer = new Map(
    [...found].map(([id, { base }]) => {
      const wanted = frames.get(id);
      return [id, base && wanted && !covers(base, wanted) ? overlap(base, wanted) : undefined];
    }),
  );
  const read = (wanted: typeof frames) =>
    awaitTrio(mapTrio(contents, (content) => digestsOf(content, wanted, work)));
  const [digests, inBase] = [await read(frames), await read(fewer)];
  return new Map(
    [...found].map(([id, episodes]) => {
      const view = (role: keyof typeof digests) => {
        const values = frames.get(id) ? digests[role]?.get(id) : NOTHING_DIFFERS;
        const episode = episodes[role];
        return episode && { ...episode, values, inBase: inBase[role]?.get(id) };
      };
      const side = episodes.ours ? "ours" : "theirs";
      const name = { id, side, index: byId[side].get(id)?.index ?? 0 } as const;
      return [
        id,
        {
          name,
          episodes,
          views: { base: view("base"), ours: view("ours"), theirs: view("theirs") },
        },
      ];
    }),
  );
}
