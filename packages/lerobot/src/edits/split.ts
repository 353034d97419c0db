import { createHash } from "node:crypto";
import { InvalidInputError } from "@reelhouse/io";
import { counted } from "@reelhouse/io/words";
import { deriveInfo, episodesNamed } from "@reelhouse/lerobot-folder/model";
import type { SplitOptions, SplitPart } from "../options.ts";
import { lineageOf } from "../publish/draft.ts";
import { selectEpisodes } from "../query/selection.ts";
import { followWithStats } from "../read/follow.ts";
import { knownOf } from "../read/known.ts";
import { subset } from "../read/subset.ts";
import type { OpenedVersion } from "../version/opened.ts";
import type { Outcome } from "../version/outcome.ts";
import { scoresOfEpisodes } from "../version/scores.ts";
import type { Dataset } from "../version/version.ts";
import { type NewDataset, publishNew } from "./new-dataset.ts";

function invalid(message: string, hint: string, code = "SPLIT_INVALID"): InvalidInputError {
  return new InvalidInputError(code, message, { hint });
}

/** Whole counts for these shares of `total`: each rounded down, then up by largest remainder. */
function apportion(shares: readonly number[], total: number): number[] {
  const exact = shares.map((share) => share * total);
  const counts = exact.map((count) => Math.floor(count + 1e-9));
  const sum = (values: number[]) => values.reduce((a, b) => a + b, 0);
  const left = Math.min(total, Math.round(sum(exact))) - sum(counts);
  // A part that would be empty comes first.
  const need = (at: number) => (exact[at] ?? 0) - (counts[at] ?? 0) + (counts[at] === 0 ? 1 : 0);
  const order = [...counts.keys()].sort((a, b) => need(b) - need(a));
  for (const at of order.slice(0, left)) counts[at] = (counts[at] ?? 0) + 1;
  return counts;
}

/** Each part's episodes. Fractions are of the episodes that no part lists. */
async function shareOut(source: OpenedVersion, parts: readonly SplitPart[], seed: number) {
  const owners = new Map<number, string>();
  const listed: (number[] | undefined)[] = [];
  for (const part of parts) {
    const numbers =
      "episodes" in part ? await selectEpisodes(source, { episodes: part.episodes }) : undefined;
    const shared = numbers?.filter((number) => owners.has(number)) ?? [];
    if (shared[0] !== undefined) {
      const message = `${owners.get(shared[0])} and ${part.dataset} both ask for ${episodesNamed(shared)}`;
      throw invalid(message, "give each episode to one part", "SPLIT_OVERLAPS");
    }
    for (const number of numbers ?? []) owners.set(number, part.dataset);
    listed.push(numbers);
  }
  const shares = parts.map((part) => ("fraction" in part ? part.fraction : 0));
  const total = shares.reduce((sum, share) => sum + share, 0);
  if (!(total <= 1 + 1e-9) || shares.some((share) => share < 0)) {
    const message = `the fractions add up to ${Number((total * 100).toFixed(6))}%`;
    throw invalid(message, "keep each above 0% and their sum within 100%", "SPLIT_OVERLAPS");
  }
  // By id, so that the same seed gives the same parts of the same episodes, however they are numbered.
  const rank = (id: string) => createHash("sha256").update(`${seed} ${id}`).digest("hex");
  const pool = (await source.entries())
    .flatMap(({ id }, number) => (owners.has(number) ? [] : [{ number, rank: rank(id) }]))
    .sort((a, b) => (a.rank < b.rank ? -1 : 1))
    .map(({ number }) => number);
  const counts = apportion(
    shares.filter((_, at) => !listed[at]),
    pool.length,
  );
  const available = pool.length;
  return parts.map(({ dataset }, at) => {
    const numbers = listed[at] ?? pool.splice(0, counts.shift()).sort((a, b) => a - b);
    if (numbers.length > 0) return numbers;
    const message = `${dataset} would get none of the ${counted(available, "episode")}`;
    throw invalid(message, "give it a larger fraction, or list its episodes", "RESULT_EMPTY");
  });
}

/** Makes a new dataset of each part. Video is linked, not copied. */
export async function splitVersion(
  source: OpenedVersion,
  parts: readonly SplitPart[],
  open: (name: string) => Dataset,
  options: SplitOptions,
): Promise<Outcome[]> {
  const names = parts.map(({ dataset }) => dataset.toLowerCase());
  if (names.length === 0 || new Set(names).size < names.length) {
    throw invalid("a split needs parts, each with a name of its own", "write train=80% test=20%");
  }
  const content = await source.content();
  const newDatasets: NewDataset[] = [];
  for (const [at, numbers] of (await shareOut(source, parts, options.seed ?? 0)).entries()) {
    const part = await subset(content, numbers);
    const splits = new Map([["train", `0:${numbers.length}`]]);
    const { files, scores, relative, warnings } = await followWithStats(source, part);
    const ids = new Map(part.episodes.map(({ id }) => [id, id]));
    newDatasets.push({
      dataset: open(parts[at]?.dataset ?? ""),
      content: { ...part, info: deriveInfo(part.info, { splits }) },
      change: `split ${counted(numbers.length, "episode")} from ${source.ref}`,
      rules: lineageOf(source).rules,
      files: { files },
      scores: scoresOfEpisodes(scores, ids),
      actionStats: { relative, unexplained: [] },
      warnings,
      known: await knownOf(source),
      formerStats: [source.stored.columns.stats_json],
    });
  }
  return publishNew("split", newDatasets, options);
}
