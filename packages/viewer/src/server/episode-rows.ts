import type { EpisodeInfo, FeatureInfo, VersionReader } from "@reelhouse/lerobot";
import { type RecordBatch, Vector } from "apache-arrow";
import type { EpisodeRows, Signal, TextRun } from "../messages.ts";

/** Beyond these, a feature is a point cloud or an embedding, or the page would choke on it. */
const MAX_DIMENSIONS = 256;
const MAX_VALUES = 4_000_000;

const NUMBERING = new Set(["index", "episode_index", "frame_index", "timestamp", "task_index"]);
const LEADING = ["observation.state", "action"];

const widthOf = ({ shape }: FeatureInfo) => shape.reduce((product, size) => product * size, 1);

/** `info.json` has a list, a list in a list, an object of lists, or an object of positions. */
function flatNames(names: unknown): string[] {
  if (typeof names === "string") return [names];
  if (typeof names !== "object" || names === null) return [];
  const entries = Object.entries(names);
  if (entries.every(([, at]) => typeof at === "number")) {
    return Array.isArray(names) ? [] : entries.sort((a, b) => a[1] - b[1]).map(([name]) => name);
  }
  return entries.flatMap(([, part]) => flatNames(part));
}

/** Iterates, because `toArray` gives 0 for null and raw bits for float16. */
function leavesOf(cell: unknown, leaves: unknown[] = []): unknown[] {
  if (cell instanceof Vector) for (const item of cell) leavesOf(item, leaves);
  else leaves.push(cell);
  return leaves;
}

function signalOf(feature: FeatureInfo, column: Iterable<unknown>): Signal {
  const values = Array.from({ length: widthOf(feature) }, (): (number | null)[] => []);
  // Written in full, a float32 takes twice the digits that it has.
  const isShort = feature.dtype === "float32" || feature.dtype === "float16";
  for (const cell of column) {
    const leaves = leavesOf(cell);
    for (const [at, series] of values.entries()) {
      const value = Number(leaves[at] ?? Number.NaN);
      series.push(Number.isFinite(value) ? (isShort ? Number(value.toPrecision(7)) : value) : null);
    }
  }
  const names = flatNames(feature.names);
  return {
    feature: feature.name,
    names: names.length === values.length ? names : undefined,
    values,
  };
}

function runsOf(column: Iterable<unknown>, textOf: (cell: unknown) => string): TextRun[] {
  const runs: TextRun[] = [];
  for (const [row, text] of Array.from(column, textOf).entries()) {
    if (runs.at(-1)?.[1] !== text) runs.push([row, text]);
  }
  return runs;
}

async function readEpisode(reader: VersionReader, episode: number, columns: readonly string[]) {
  const batches: RecordBatch[] = [];
  for await (const batch of reader.rows({ episodes: [episode], columns })) batches.push(batch);
  return (name: string): Iterable<unknown> => batches[0]?.getChild(name) ?? [];
}

/** Listing takes time in proportion to all the episodes, and is needed for each one. */
const listings = new WeakMap<VersionReader, readonly EpisodeInfo[]>();

/** An episode's numbers and texts. No picture is read. */
export async function episodeRows(reader: VersionReader, episode: number): Promise<EpisodeRows> {
  const episodes = listings.get(reader) ?? (await reader.episodes());
  listings.set(reader, episodes);
  const { length = 0, firstRow = 0 } = episodes[episode] ?? {};
  const rank = ({ name }: FeatureInfo) => (LEADING.includes(name) ? LEADING.indexOf(name) : 2);
  const features = reader.features
    .filter(({ name, dtype }) => !NUMBERING.has(name) && dtype !== "video" && dtype !== "image")
    .sort((a, b) => rank(a) - rank(b));
  const texts = features.filter(({ dtype }) => dtype === "string");
  const plotted: FeatureInfo[] = [];
  let budget = MAX_VALUES;
  for (const feature of features.filter(({ dtype }) => /^(u?int|float|bool)/.test(dtype))) {
    const width = widthOf(feature);
    if (width > MAX_DIMENSIONS || width * length > budget) continue;
    budget -= width * length;
    plotted.push(feature);
  }

  const shown = [...plotted, ...texts].map(({ name }) => name);
  const column = await readEpisode(reader, episode, ["task_index", ...shown]);
  const tasks = await reader.tasks();
  return {
    length,
    firstRow,
    tasks: runsOf(column("task_index"), (cell) => tasks[Number(leavesOf(cell)[0])] ?? ""),
    texts: texts.map(({ name }) => ({
      feature: name,
      runs: runsOf(column(name), (cell) => leavesOf(cell).join(", ")),
    })),
    signals: plotted.map((feature) => signalOf(feature, column(feature.name))),
    omitted: features.map(({ name }) => name).filter((name) => !shown.includes(name)),
  };
}
