import type { FeatureInfo, VersionReader } from "@reelhouse/lerobot";
import type { RecordBatch } from "apache-arrow";
import type { EpisodeRows, TextRun } from "../messages.ts";
import { episodesOf } from "./overview.ts";
import { scoreSignals } from "./scores.ts";
import { leavesOf, signalOf, widthOf } from "./signals.ts";

/** Beyond these, a feature is a point cloud or an embedding, or the page would choke on it. */
const MAX_DIMENSIONS = 256;
const MAX_VALUES = 4_000_000;

const NUMBERING = new Set(["index", "episode_index", "frame_index", "timestamp", "task_index"]);
const LEADING = ["observation.state", "action"];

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

/** An episode's numbers and texts. No picture is read. */
export async function episodeRows(reader: VersionReader, episode: number): Promise<EpisodeRows> {
  const { length = 0, firstRow = 0 } = (await episodesOf(reader))[episode] ?? {};
  const indexed = await reader.indexedTexts();
  const rank = ({ name }: FeatureInfo) => (LEADING.includes(name) ? LEADING.indexOf(name) : 2);
  const features = reader.features
    .filter(({ name, dtype }) => !NUMBERING.has(name) && dtype !== "video" && dtype !== "image")
    .sort((a, b) => rank(a) - rank(b));
  const texts = features.filter(({ name, dtype }) => dtype === "string" || indexed.has(name));
  const plotted: FeatureInfo[] = [];
  let budget = MAX_VALUES;
  for (const feature of features.filter(({ dtype }) => /^(u?int|float|bool)/.test(dtype))) {
    const width = widthOf(feature);
    if (indexed.has(feature.name) || width > MAX_DIMENSIONS || width * length > budget) continue;
    budget -= width * length;
    plotted.push(feature);
  }

  const shown = [...plotted, ...texts].map(({ name }) => name);
  const column = await readEpisode(reader, episode, ["task_index", ...shown]);
  const textRuns = (name: string) =>
    runsOf(column(name), (cell) =>
      leavesOf(cell)
        .map((leaf) => indexed.get(name)?.[Number(leaf ?? -1)] ?? leaf)
        .join(", "),
    );
  const scores = await scoreSignals(reader, episode, length);
  return {
    length,
    firstRow,
    tasks: textRuns("task_index"),
    texts: texts.map(({ name }) => ({ feature: name, runs: textRuns(name) })),
    signals: plotted.map((feature) => signalOf(feature, column(feature.name))),
    scores: scores.filter(({ values }) => values.length <= MAX_DIMENSIONS),
    omitted: features.map(({ name }) => name).filter((name) => !shown.includes(name)),
  };
}
