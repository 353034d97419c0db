import { counted } from "@reelhouse/io/words";
import { deriveInfo } from "@reelhouse/lerobot-folder/model";
import type { KnownChange, KnownEpisodes } from "../layout/identity/known.ts";
import { shareOf, withShare } from "../layout/rules.ts";
import { bandsOf, EVERY_EPISODE, narrowed, positionOf } from "../layout/shares.ts";
import type { SplitOptions, SplitPart } from "../options.ts";
import { followWithStats } from "../read/follow.ts";
import { knownOf } from "../read/known.ts";
import { subset } from "../read/subset.ts";
import type { OpenedVersion } from "../version/opened.ts";
import type { Outcome } from "../version/outcome.ts";
import { rulesOf } from "../version/rules.ts";
import { scoresOfEpisodes } from "../version/scores.ts";
import type { Dataset } from "../version/version.ts";
import { type NewDataset, publishNew } from "./new-dataset.ts";
import { fractionOf, invalidSplit, listedEpisodes } from "./split-parts.ts";

/**
 * Each part's episodes, and its share of later ones. A fraction takes its band of the episodes that
 * no part lists. Where all parts are lists, later episodes go to the largest.
 */
async function shareOut(source: OpenedVersion, parts: readonly SplitPart[], options: SplitOptions) {
  const owners = await listedEpisodes(source, parts, options);
  const { seed = 0 } = options;
  const whole = shareOf(rulesOf(source)) ?? EVERY_EPISODE;
  const bands = bandsOf(whole, seed, parts.map(fractionOf));
  const episodes = (await source.entries()).map(({ id }, number) => {
    const position = positionOf(seed, id);
    return {
      id,
      number,
      part:
        owners.get(number) ??
        parts.find((part, at) => fractionOf(part) > 0 && position < (bands[at]?.to ?? 0)),
    };
  });
  const members = parts.map((part) => episodes.filter((episode) => episode.part === part));
  const sizes = members.map(({ length }) => length);
  const heir = parts.some(fractionOf) ? undefined : sizes.indexOf(Math.max(...sizes));
  return parts.map((part, at) => {
    const [own = [], band] = [members[at], bands[at]];
    if (own.length === 0 || !band) {
      throw invalidSplit(
        `${part.dataset} would get none of the ${counted(episodes.length - owners.size, "episode")}, since a share is approximate`,
        "--label <name> keeps exact shares inside the dataset; or try another --seed, or list the episodes",
        "RESULT_EMPTY",
      );
    }
    const share = at === heir ? whole : narrowed(whole, band);
    return { name: part.dataset, episodes: own, share };
  });
}

/** The source's other episodes are the other parts'. One that it has deleted goes by its id. */
function knownInPart(known: KnownEpisodes, own: ReadonlyMap<string, unknown>): KnownEpisodes {
  return known.with(
    [...known.byId].flatMap(([id, { state, side }]): KnownChange[] => {
      if (state === "present") return own.has(id) ? [] : [[id, { side: "other" }]];
      return side === "own" ? [[id, { side: "any" }]] : [];
    }),
  );
}

/** Makes a new dataset of each part. Video is linked, not copied. */
export async function splitVersion(
  source: OpenedVersion,
  parts: readonly SplitPart[],
  open: (name: string) => Dataset,
  options: SplitOptions,
): Promise<Outcome[]> {
  const content = await source.content();
  const newDatasets: NewDataset[] = [];
  for (const { name, episodes, share } of await shareOut(source, parts, options)) {
    const numbers = episodes.map(({ number }) => number);
    const part = await subset(content, numbers);
    const splits = new Map([["train", `0:${numbers.length}`]]);
    const { files, scores, relative, warnings } = await followWithStats(source, part);
    const ids = new Map(part.episodes.map(({ id }) => [id, id]));
    newDatasets.push({
      dataset: open(name),
      content: { ...part, info: deriveInfo(part.info, { splits }) },
      change: `split ${counted(numbers.length, "episode")} from ${source.ref}`,
      rules: withShare(rulesOf(source), share),
      touched: () =>
        episodes.map(({ id, number }) => ({
          episodeIndex: number,
          episodeId: id,
          action: "added",
          part: name,
        })),
      files: { files },
      scores: scoresOfEpisodes(scores, ids),
      actionStats: { relative, unexplained: [] },
      warnings,
      known: knownInPart(await knownOf(source), ids),
      formerStats: [source.stored.columns.stats_json],
    });
  }
  return publishNew("split", newDatasets, options);
}
