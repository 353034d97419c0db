import { hash } from "node:crypto";
import { scoreBlocks } from "@reelhouse/lerobot-folder";
import { episodeAt } from "@reelhouse/lerobot-folder/model";
import type { EpisodeEntry } from "../layout/episode-entry.ts";
import { KnownEpisodes } from "../layout/identity/known.ts";
import { digestValues } from "../layout/identity/values.ts";
import { sidecarsOf } from "../read/sidecars.ts";
import type { OpenedVersion } from "../version/opened.ts";
import { ScoreList } from "../version/score-list.ts";
import {
  recordedScore,
  rekeyed,
  type Score,
  type ScoreKey,
  type ScoreSource,
  sourceOfRecorded,
} from "../version/scores.ts";
import type { Recognition } from "./branch-episodes.ts";
import type { HashedEpisode, HashedRecording } from "./hashed-recording.ts";

/** What becomes of the recorded episodes. One that is not added, a repeat or present brings no scores. */
export interface Selection {
  readonly added: readonly HashedEpisode[];
  /** For a repeat, the episode of an earlier recording. */
  readonly repeats: ReadonlyMap<HashedEpisode, HashedEpisode>;
  readonly recognised?: ReadonlyMap<HashedEpisode, Recognition>;
}

/** A new episode has its id only once it is stored. Until then its scores go by this. */
const standIn = (at: number) => `new ${at}`;

type Frames = ScoreKey & Pick<EpisodeEntry, "length">;

/** By id, a digest of the scores of these frames, as they would lie in a file at `path`. */
async function digestsOf(score: Score, episodes: readonly Frames[], path = score.path) {
  const recorded = recordedScore(score, episodes);
  const scored = recorded.episodes.map((number) => ({ number, ...episodeAt(episodes, number) }));
  const digests = new Map<string, string>();
  for (const block of scoreBlocks(scored)) {
    for (const [at, rows] of (await recorded.read(block.map(({ number }) => number))).entries()) {
      const values = [path, rows.numRows, rows.data.children.map((data) => digestValues(data))];
      digests.set(episodeAt(block, at).id, hash("sha256", JSON.stringify(values)).slice(0, 16));
    }
  }
  return digests;
}

const asFormer = (episodes: readonly Frames[], digests: ReadonlyMap<string, string>) =>
  episodes.flatMap(({ id, trimmedFrames, length }) => {
    const digest = digests.get(id);
    return digest ? [[id, { formerScores: [[trimmedFrames, length, digest]] }] as const] : [];
  });

/** What to remember of a version's scores, when an import replaces them. */
export async function scoresAsFormer(version: OpenedVersion) {
  const former = [];
  for (const score of (await sidecarsOf(version)).scores) {
    const entries = await version.entries();
    former.push(asFormer(entries, await digestsOf(score, entries)));
  }
  return former.flat();
}

/** Those of `ids` that have had the scores in `added` before, and lost them to others. */
async function outdatedIn(added: Score, ids: readonly string[], known: KnownEpisodes) {
  const outdated = new Set<string>();
  for (let at = 0; ; at++) {
    const former = ids.flatMap((id) => {
      const [trimmedFrames = 0, length = 0, digest] = known.get(id).formerScores[at] ?? [];
      return digest ? { id, trimmedFrames, length, digest } : [];
    });
    if (former.length === 0) return outdated;
    const digests = await digestsOf(added, former);
    for (const { id, digest } of former) if (digests.get(id) === digest) outdated.add(id);
  }
}

/**
 * Adds the recordings' scores to those of a version, which has the episodes `entries`. Scores that
 * have been replaced are remembered, and never come back.
 */
export async function joinScores(
  recordings: readonly HashedRecording[],
  { added, repeats, recognised }: Selection,
  held: readonly Score[] = [],
  entries: readonly EpisodeEntry[] = [],
  knownBefore = KnownEpisodes.NONE,
) {
  let known = knownBefore;
  const standIns = new Map(added.map((episode, at) => [episode, standIn(at)]));
  const present = new Map(entries.map((entry) => [entry.id, entry]));
  const keyOnBranch = (episode: HashedEpisode): ScoreKey | undefined => {
    const found = recognised?.get(episode);
    const entry = found?.state === "present" ? present.get(found.id) : undefined;
    if (!entry) return undefined;
    const [{ id, trimmedFrames, length }, start] = [entry, found?.form?.start ?? 0];
    const covers = start <= trimmedFrames && trimmedFrames + length <= start + episode.length;
    return covers ? { id, trimmedFrames: start } : undefined;
  };
  const newIds = new Set(standIns.values());
  const list = new ScoreList(held, (id) => present.has(id) || newIds.has(id));
  const rescored = new Set<string>();
  for (const { recording, episodes } of recordings) {
    const keyOf = (number: number): ScoreKey | undefined => {
      const episode = episodes[number];
      const id = episode && standIns.get(repeats.get(episode) ?? episode);
      return id ? { id, trimmedFrames: 0 } : episode && keyOnBranch(episode);
    };
    for (const recorded of recording.scores ?? []) {
      const { path, schema } = recorded;
      const all = sourceOfRecorded(recorded, episodes, keyOf);
      const score = { path, schema, sources: [all] };
      const twin = list.twinOf(score);
      const rival = twin ?? list.scores.find((other) => other.path === path);
      const scored = entries.filter(({ id }) => all.episodes.has(id));
      const before = rival ? await digestsOf(rival, scored, path) : new Map<string, string>();
      const now = twin && (await digestsOf(score, scored));
      const other = scored.filter(({ id }) => !now || now.get(id) !== before.get(id));
      const ids = other.map(({ id }) => id);
      const outdated = await outdatedIn(score, ids, known);
      const taken = new Set([...newIds, ...ids.filter((id) => !outdated.has(id))]);
      const news = rekeyed(all, (id) => (taken.has(id) ? { id, trimmedFrames: 0 } : undefined));
      if (news.episodes.size === 0 && entries.length > 0) continue;
      for (const id of news.episodes.keys()) if (present.has(id)) rescored.add(id);
      list.add({ ...score, sources: [news] }, recording.name);
      // A score by another scorer may have been given a name of its own.
      if (list.scores.find((one) => one.path === rival?.path)?.sources.includes(news)) {
        const replaced = other.filter(({ id }) => taken.has(id));
        known = known.with(asFormer(replaced, before));
      }
    }
  }
  return {
    /** How many of the version's episodes get new scores. */
    rescored: rescored.size,
    warnings: list.warnings,
    scores: list.scores,
    known,
  };
}

/** `scores` with the ids of the added episodes, as they are `stored`, for their stand-ins. */
export function withStoredIds(scores: readonly Score[], stored: readonly ScoreKey[]): Score[] {
  const keys = new Map(stored.map((key, at) => [standIn(at), key]));
  const withIds = (source: ScoreSource) =>
    [...source.episodes.keys()].some((id) => keys.has(id))
      ? rekeyed(source, (id) => keys.get(id) ?? { id, trimmedFrames: 0 })
      : source;
  return scores.map((score) => ({ ...score, sources: score.sources.map(withIds) }));
}
