import { buildColumn, getColumn, getValues, makeBatch } from "@reelhouse/arrow";
import { type RecordBatch, Schema } from "apache-arrow";
import { inBlocks, type Recording } from "../model/recording.ts";
import { parseStatsColumn, StatsSummary, type StatValue } from "../stats/index.ts";
import { dimensionsOf, QUANTILES } from "../stats/stats.ts";
import { BASIC_STATS } from "./statistics.ts";

/**
 * The recording with each statistic in all of its episodes or in none, as LeRobot's edits and its
 * converter need. An episode that says nothing of a camera takes the others' moments and extremes,
 * with a count of 1. What else only some have, such as a camera's quantiles, is left out.
 */
export async function withEvenStats(recording: Recording): Promise<Recording> {
  const { info, episodes, episodeSchema } = recording;
  const uncomputed = episodeSchema.fields.flatMap(({ name }) => {
    const { feature: key = "", stat } = parseStatsColumn(name) ?? {};
    const feature = info.features.get(key);
    const usual = stat && (BASIC_STATS.includes(stat) || QUANTILES.has(stat));
    return !stat || (usual && feature && dimensionsOf(feature)) ? [] : [{ name, key, stat }];
  });
  if (uncomputed.length === 0) return recording;

  const numbers = [...episodes.keys()];
  async function* blocks() {
    for (const block of inBlocks(numbers)) {
      yield await recording.readEpisodeColumns(block, "stored");
    }
  }
  const patchy = new Set<string>();
  for await (const block of blocks()) {
    for (const { name } of uncomputed) if (getColumn(block, name).nullCount > 0) patchy.add(name);
  }
  if (patchy.size === 0) return recording;

  const summary = new StatsSummary(info.features);
  for await (const block of blocks()) summary.addEpisodes(block);
  const cameras = summary.finish();
  const fills = new Map<string, StatValue>();
  for (const { name, key, stat } of uncomputed) {
    const overall = BASIC_STATS.includes(stat) && cameras.get(key)?.get(stat);
    if (overall && patchy.has(name)) fills.set(name, stat === "count" ? [1] : overall);
  }
  const kept = episodeSchema.fields.filter(({ name }) => fills.has(name) || !patchy.has(name));
  const schema = new Schema(kept, episodeSchema.metadata);
  const evened = (block: RecordBatch) => {
    const columns = kept.map(({ name, type }) => {
      const [column, fill] = [getColumn(block, name), fills.get(name)];
      if (!fill || column.nullCount === 0) return column;
      const cells = getValues(column).map((cell) => cell ?? fill);
      return buildColumn(type, cells, name);
    });
    return makeBatch(schema, columns, block.numRows);
  };
  return {
    ...recording,
    episodeSchema: schema,
    readEpisodeColumns: async (listed) => evened(await recording.readEpisodeColumns(listed)),
  };
}
