import { listOf, makeBatch } from "@reelhouse/arrow";
import { type DataType, Field, Float64, Int64, Schema } from "apache-arrow";
import { episodesNamed } from "../model/findings.ts";
import { isJsonArray, isJsonObject, type Json, type JsonObject, jsonCount } from "../model/json.ts";
import { LIMITS } from "../model/limits.ts";
import {
  EntryCollector,
  type EpisodeTable,
  isDerivedColumn,
  REBUILT,
  textsOf,
} from "./episode-entries.ts";
import type { Folder } from "./folder.ts";
import { columnFor, type JsonColumn, jsonColumn, orText } from "./json-columns.ts";
import { countIn, type Line, readJsonLines, rereadLines } from "./json-lines.ts";

export const EPISODE_LINES = "meta/episodes.jsonl";
export const STATS_LINES = "meta/episodes_stats.jsonl";
const WITHOUT_STATS = "the episode's own statistics are left out";

interface StatColumn {
  readonly feature: string;
  readonly stat: string;
  readonly depth: number;
}

/** How many lists deep the numbers lie. A bare number counts as a list of one. */
function depthOf(value: Json, isValue: (leaf: Json) => boolean): number | undefined {
  if (!isJsonArray(value)) return isValue(value) ? 0 : undefined;
  const [first = null] = value;
  const depth = depthOf(first, isValue);
  const even = depth !== undefined && value.every((item) => depthOf(item, isValue) === depth);
  return even ? depth + 1 : undefined;
}

// JavaScript's writers put null for NaN, and the extremes of a flag are booleans.
const isStatistic = (leaf: Json) =>
  leaf === null || (typeof leaf !== "string" && !isJsonObject(leaf));
const isWhole = (leaf: Json) => leaf === null || jsonCount(leaf) !== undefined;

function statType({ stat, depth }: StatColumn): DataType {
  let type: DataType = stat === "count" ? new Int64() : new Float64();
  for (let level = 0; level < depth; level++) type = listOf(type);
  return type;
}

function statOf(entry: JsonObject | undefined, { feature, stat }: StatColumn): Json | undefined {
  const stats = entry?.get("stats");
  const own = isJsonObject(stats) ? stats.get(feature) : undefined;
  const value = isJsonObject(own) ? own.get(stat) : undefined;
  return value === undefined || value === null || isJsonArray(value) ? value : [value];
}

/** Adds an entry's statistics to `columns`, or says what is wrong with them. */
function learnStats(stats: Json | undefined, columns: Map<string, StatColumn>): string | undefined {
  if (!isJsonObject(stats)) return "has no stats object";
  for (const [feature, own] of stats) {
    if (!isJsonObject(own)) return `has no object of statistics for ${feature}`;
    for (const [stat, value] of own) {
      if (value === null) continue;
      const name = `stats/${feature}/${stat}`;
      const found = depthOf(value, stat === "count" ? isWhole : isStatistic);
      if (found === undefined) return `has a ${stat} of ${feature} that is no array of numbers`;
      const depth = Math.max(found, 1);
      const known = columns.get(name);
      if (!known) columns.set(name, { feature, stat, depth });
      else if (known.depth !== depth) return `has a ${stat} of ${feature} of another shape`;
    }
  }
  return undefined;
}

async function readStatsLines(folder: Folder) {
  const lines = new Map<number, Line>();
  const columns = new Map<string, StatColumn>();
  if (!folder.files.has(STATS_LINES)) return { lines, columns };
  await readJsonLines(folder, STATS_LINES, WITHOUT_STATS, (entry, line) => {
    const number = countIn(entry, "episode_index");
    const cause =
      number === undefined ? "has no episode_index" : learnStats(entry.get("stats"), columns);
    const limit = 16 * LIMITS.features;
    if (columns.size > limit) throw folder.tooMany(STATS_LINES, "statistics", limit);
    if (cause) {
      const message = `line ${line.number} of ${STATS_LINES} ${cause}`;
      folder.findings.repair("FILE_DAMAGED", message, WITHOUT_STATS, { file: STATS_LINES });
      // As in LeRobot, a later line replaces an earlier one.
    } else if (number !== undefined) lines.set(number, line);
  });
  return { lines, columns };
}

/** The episodes table of v2.x: `episodes.jsonl`, and `episodes_stats.jsonl` if there is one. */
export async function readEpisodeLines(folder: Folder): Promise<EpisodeTable> {
  const file = EPISODE_LINES;
  const collector = new EntryCollector(folder);
  const lines = new Map<number, Line>();
  const seen = new Map<string, JsonColumn>();
  const visit = (entry: JsonObject, line: Line): void => {
    const number = countIn(entry, "episode_index");
    if (number === undefined) {
      collector.unnumbered(file, `line ${line.number}`);
      return;
    }
    const length = countIn(entry, "length");
    const tasks = textsOf(entry.get("tasks"));
    if (!collector.add({ number, file, length, tasks }, true)) return;
    lines.delete(number);
    for (const [name, value] of entry) {
      if (isDerivedColumn(name)) continue;
      columnFor(seen, name).add(value);
      lines.set(number, line);
    }
    if (seen.size > LIMITS.features) throw folder.tooMany(file, "keys", LIMITS.features);
  };
  const present = folder.files.has(file);
  if (!present) {
    folder.findings.repair("EPISODES_TABLE_MISSING", `${file} is missing`, REBUILT, { file });
  }
  const readable = present && (await readJsonLines(folder, file, REBUILT, visit));

  const stats = await readStatsLines(folder);
  const bare = [...collector.entries.keys()].filter((number) => !stats.lines.has(number));
  if (bare.length > 0 && folder.info.codebaseVersion === "v2.1") {
    const message = `there are no statistics of ${episodesNamed(bare)}`;
    folder.findings.warn("STATS_MISSING", message, { file: STATS_LINES });
  }
  const extras = [...seen]
    .filter(([name]) => !stats.columns.has(name))
    .map(([name, column]) => ({ name, type: column.type() }));
  for (const { name, type } of extras) {
    const message = `the episodes' ${name} values share no type, so they are kept as JSON text`;
    if (!type) folder.findings.warn("COLUMN_ADAPTED", message, { file });
  }
  const schema = new Schema([
    ...extras.map(({ name, type }) => new Field(name, orText(type), true)),
    ...[...stats.columns].map(([name, column]) => new Field(name, statType(column), true)),
  ]);
  const { entries } = collector;
  // v2.1 counts an episode first, and then adds a line to each file.
  const last = folder.info.totalEpisodes - 1;
  const lacksLast = [entries, stats.lines].every((all) => all.size === last && !all.has(last));
  const isOpen = lacksLast && folder.info.codebaseVersion === "v2.1" && readable === present;
  return {
    entries,
    whole: readable && collector.whole,
    openFile: isOpen ? file : undefined,
    schema,
    async read(numbers) {
      const ownLines = numbers.map((n) => (entries.has(n) ? lines.get(n) : undefined));
      const own = await rereadLines(folder, file, ownLines);
      const statLines = numbers.map((number) => stats.lines.get(number));
      const theirs = await rereadLines(folder, STATS_LINES, statLines);
      const columns = [
        ...extras.map(({ name, type }) =>
          jsonColumn(
            name,
            type,
            own.map((e) => e?.get(name)),
          ),
        ),
        ...[...stats.columns].map(([name, column]) =>
          jsonColumn(
            name,
            statType(column),
            theirs.map((entry) => statOf(entry, column)),
          ),
        ),
      ];
      return makeBatch(schema, columns, numbers.length);
    },
  };
}
