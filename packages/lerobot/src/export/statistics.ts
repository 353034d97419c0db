import {
  buildColumn,
  findColumn,
  getValue,
  getValues,
  isValid,
} from "@reelhouse/table-core/internal";
import { type Data, DataType, Float64, Int64, type RecordBatch } from "apache-arrow";
import { itemOf, listOf } from "../folder/column-types.ts";
import { some } from "../folder/findings.ts";
import { formatJson, isJsonObject, parseJson } from "../folder/json.ts";
import type { Recording } from "../recording.ts";
import {
  episodeStats,
  type FeatureStats,
  type Features,
  formatStats,
  parseStats,
  parseStatsColumn,
  type Stats,
  StatsSummary,
  type StatValue,
  statsToJson,
} from "../stats/index.ts";
import { dimensionsOf, isCamera, QUANTILES } from "../stats/stats.ts";
import { withoutMark } from "./info.ts";
import type { Output } from "./output.ts";

const FILE = "meta/stats.json";
export const BASIC_STATS = ["min", "max", "mean", "std", "count"];

/** ImageNet's, which `lerobot-train` puts in their place anyway; but it fails without an entry. */
const STAND_IN: FeatureStats = new Map([
  ...Object.entries({
    min: [0, 0, 0],
    max: [1, 1, 1],
    mean: [0.485, 0.456, 0.406],
    std: [0.229, 0.224, 0.225],
  }).map(([stat, values]): [string, StatValue] => [stat, values.map((value) => [[value]])]),
  ["count", [1]],
]);

/** Keeps the recording's statistics, and computes those that it lacks or that the export outdates. */
export class Statistics {
  readonly #numeric: Features;
  /** Numeric features of which the episodes table says nothing. */
  readonly #undescribed: readonly string[];
  readonly #described: ReadonlySet<string | undefined>;
  readonly #summary: StatsSummary;
  #retimed = false;

  constructor(private readonly recording: Recording) {
    const { info, episodeSchema, statsText } = recording;
    const features = [...info.features];
    this.#numeric = new Map(features.filter(([, feature]) => dimensionsOf(feature)));
    this.#described = new Set(episodeSchema.fields.map((f) => parseStatsColumn(f.name)?.feature));
    this.#undescribed = [...this.#numeric.keys()].filter((name) => !this.#described.has(name));
    const summarised = features.filter(([name]) => statsText === undefined || name === "timestamp");
    this.#summary = new StatsSummary(new Map(summarised));
  }

  /** Takes in an episode, which is `row` of `stored`, and returns what to add to that row. */
  add(rows: RecordBatch, stored: RecordBatch, row: number, retimed: boolean): Stats {
    this.#summary.add(rows);
    this.#retimed ||= retimed;
    const wanted = [...this.#numeric].filter(([name, { dtype }]) => {
      const mean = findColumn(stored, `stats/${name}/mean`);
      if (!mean || !isValid(mean, row) || (retimed && name === "timestamp")) return true;
      if (this.recording.statsText !== undefined) return false;
      // The episodes have changed: this one may be trimmed, and its index columns renumbered.
      const count = findColumn(stored, `stats/${name}/count`);
      return dtype === "int64" || !count || Number(getValue(count, row)) !== rows.numRows;
    });
    return episodeStats(rows, new Map(wanted));
  }

  /** The columns of `stored`, with what `add` returned for each of its rows put in. */
  complete(stored: RecordBatch, computed: readonly Stats[]): Map<string, Data> {
    this.#summary.addEpisodes(stored);
    const columns = new Map<string, Data>();
    for (const [i, data] of stored.data.children.entries()) {
      const name = stored.schema.fields[i]?.name ?? "";
      const { feature = "", stat = "" } = parseStatsColumn(name) ?? {};
      const fresh = computed.map((stats) => stats.get(feature)?.get(stat));
      columns.set(name, fresh.some(Boolean) ? patch(data, fresh, name) : data);
    }
    for (const feature of this.#undescribed) {
      for (const stat of [...BASIC_STATS, ...QUANTILES.keys()]) {
        const type = listOf(stat === "count" ? new Int64() : new Float64());
        const cells = computed.map((stats) => stats.get(feature)?.get(stat));
        columns.set(`stats/${feature}/${stat}`, buildColumn(type, cells));
      }
    }
    return columns;
  }

  /** For v2.1, which has no statistics but the episodes': the cameras that those leave out. */
  undescribedCameras(): Stats {
    const cameras = this.#colourCameras().filter((name) => !this.#described.has(name));
    const known = cameras.length > 0 ? this.#overall() : undefined;
    return new Map(
      cameras.map((name) => [name, new Map([...STAND_IN, ...(known?.get(name) ?? [])])]),
    );
  }

  /** Pixels are never decoded, so where episodes say nothing of a camera, these are all there is. */
  #overall(): Stats | undefined {
    const text = this.recording.statsText ?? this.recording.formerStatsText;
    return text === undefined ? undefined : parseStats(text, FILE);
  }

  #colourCameras(): string[] {
    const features = [...this.recording.info.features];
    return features.filter(([, f]) => isCamera(f) && f.shape.includes(3)).map(([name]) => name);
  }

  async write(output: Output): Promise<void> {
    const { statsText } = this.recording;
    if (statsText !== undefined) {
      const json = this.#retimed ? parseJson(statsText, FILE) : undefined;
      const fresh = isJsonObject(json) ? statsToJson(this.#summary.finish()) : undefined;
      const merged = isJsonObject(json) && isJsonObject(fresh) && new Map([...json, ...fresh]);
      return output.write(FILE, [merged ? formatJson(merged, 4) : withoutMark(statsText)]);
    }

    const stats = new Map(this.#summary.finish());
    for (const [name, entry] of this.#overall() ?? []) {
      const feature = this.recording.info.features.get(name);
      if (feature && isCamera(feature) && !stats.has(name)) stats.set(name, entry);
    }
    const unknown = this.#colourCameras().filter((name) => !stats.has(name));
    for (const name of unknown) stats.set(name, STAND_IN);
    if (unknown.length > 0) {
      output.warn(
        "CAMERA_STATS_UNKNOWN",
        `no episode has statistics of ${some(unknown)}, so ImageNet's stand in for them`,
        "lerobot-train uses ImageNet's by default, so this matters only if you turn that off",
        FILE,
      );
    }
    return output.write(FILE, [formatStats(stats)]);
  }
}

/** Replaces cells of a column, in its own type: older recorders keep the extremes' dtype. */
function patch(data: Data, fresh: readonly (StatValue | undefined)[], name: string): Data {
  const item = itemOf(data.type)?.type;
  // v2.1 gives a matrix statistics of its full shape, which cannot share a column with v3.0's.
  if (!item || itemOf(item)) return data;
  const typed = (value: number | StatValue) => (DataType.isBool(item) ? value !== 0 : value);
  const cells = getValues(data).map((cell, row) => fresh[row]?.map(typed) ?? cell);
  return buildColumn(data.type, cells, name);
}
