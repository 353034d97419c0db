import { groupBy } from "@reelhouse/io";
import { scoreBlocks } from "@reelhouse/lerobot-folder";
import { digestValues } from "../layout/identity/values.ts";
import { isAlike } from "../version/score-list.ts";
import { rekeyed, type Score, type ScoreSource, sourcesById } from "../version/scores.ts";
import type { Conflicts } from "./conflicts.ts";
import type { Compared } from "./episode-views.ts";
import { awaitTrio, changedSide, keysOf, mapTrio, type Trio } from "./three-way.ts";

type Owners = ReadonlyMap<string, ScoreSource>;

/** A digest of the rows of each of these episodes that has any. */
async function digestsOf(owners: Owners, ids: readonly string[]): Promise<Map<string, string>> {
  const digests = new Map<string, string>();
  for (const [source, own] of groupBy(ids, (id) => owners.get(id))) {
    if (!source) continue;
    for (const block of scoreBlocks(
      own.map((id) => ({ id, length: source.episodes.get(id) ?? 0 })),
    )) {
      for (const [at, { data }] of (await source.read(block.map(({ id }) => id))).entries()) {
        digests.set(block[at]?.id ?? "", data.children.map(digestValues).join());
      }
    }
  }
  return digests;
}

/** The sources with only these episodes. One that is whole stays itself, so that its file is linked. */
function only(score: Score | undefined, keep: (id: string) => boolean): ScoreSource[] {
  return (score?.sources ?? [])
    .map((source) =>
      [...source.episodes.keys()].every(keep)
        ? source
        : rekeyed(source, (id) => (keep(id) ? { id, trimmedFrames: 0 } : undefined)),
    )
    .filter(({ episodes }) => episodes.size > 0);
}

async function mergeScore(
  path: string,
  scores: Trio<Score | undefined>,
  episodes: readonly Compared[],
  conflicts: Conflicts,
) {
  const owners = mapTrio(scores, (score): Owners => (score ? sourcesById(score) : new Map()));
  const inOneFile = (id: string) => {
    const [ours, theirs] = [owners.ours.get(id), owners.theirs.get(id)];
    return ours === theirs || (ours?.stored?.part.sha256 ?? 0) === theirs?.stored?.part.sha256;
  };
  const doubtful = episodes.filter(
    ({ name, episodes }) => episodes.ours && episodes.theirs && !inOneFile(name.id),
  );
  const ids = doubtful.map(({ name }) => name.id);
  const digests = await awaitTrio(mapTrio(owners, (all) => digestsOf(all, ids)));
  const taken = new Set(
    episodes.flatMap(({ name: { id, side } }) =>
      side === "theirs" && owners.theirs.has(id) ? [id] : [],
    ),
  );
  for (const { name: episode } of doubtful) {
    const side =
      changedSide(mapTrio(digests, (all) => all.get(episode.id))) ??
      conflicts.add(
        { kind: "score", name: path, episode },
        `change its scores in ${path} differently`,
      );
    if (side === "theirs") taken.add(episode.id);
  }
  const { ours, theirs } = scores;
  const keepsOurs = episodes.some(({ name: { id } }) => owners.ours.has(id) && !taken.has(id));
  if (taken.size === 0) return keepsOurs || theirs || !scores.base ? ours : undefined;
  if (!keepsOurs)
    return (
      theirs && { ...theirs, sources: only(theirs, (id) => taken.has(id) || !owners.ours.has(id)) }
    );
  if (ours && theirs && !isAlike(ours, theirs)) {
    return scores[
      conflicts.add(
        { kind: "score", name: path },
        `have ${path} with other columns, or by another scorer`,
      )
    ];
  }
  const sources = [...only(ours, (id) => !taken.has(id)), ...only(theirs, (id) => taken.has(id))];
  return ours && { ...ours, sources };
}

/** Merges each score by episode. One that takes nothing from theirs is ours itself. */
export async function mergeScores(
  all: Trio<readonly Score[]>,
  episodes: readonly Compared[],
  conflicts: Conflicts,
): Promise<Score[]> {
  const byPath = mapTrio(all, (scores) => new Map(scores.map((score) => [score.path, score])));
  const merged: Score[] = [];
  for (const path of keysOf(byPath)) {
    const score = await mergeScore(
      path,
      mapTrio(byPath, (scores) => scores.get(path)),
      episodes,
      conflicts,
    );
    if (score) merged.push(score);
  }
  return merged;
}
