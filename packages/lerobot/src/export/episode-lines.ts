import { batchFromColumns, getValue, type Value } from "@reelhouse/table-core/internal";
import { type Data, DataType, type RecordBatch } from "apache-arrow";
import { itemOf } from "../folder/column-types.ts";
import { some } from "../folder/findings.ts";
import { formatJson, type Json } from "../folder/json.ts";
import {
  type FeatureStats,
  parseStatsColumn,
  type Stats,
  statsFromColumns,
  statsToJson,
} from "../stats/index.ts";
import type { Output } from "./output.ts";
import type { WrittenBlock } from "./rows.ts";
import { BASIC_STATS } from "./statistics.ts";

const line = (entries: Iterable<readonly [string, Json]>) => `${formatJson(new Map(entries))}\n`;

/** Writes v2.1's `episodes.jsonl` and `episodes_stats.jsonl`. */
export async function writeEpisodeLines(
  output: Output,
  blocks: AsyncIterable<WrittenBlock>,
  cameraStats: Stats,
): Promise<void> {
  const episodeLines: string[] = [];
  const unfit = new Set<string>();
  async function* statsLines(): AsyncGenerator<string> {
    for await (const { episodes, columns } of blocks) {
      const stats = statsFromColumns(batchFromColumns(columns));
      const own = [...columns].filter(([name]) => !parseStatsColumn(name));
      for (const [row, { episode, tasks, length }] of episodes.entries()) {
        const number = ["episode_index", BigInt(episode)] as const;
        episodeLines.push(
          line([number, ["tasks", tasks], ["length", BigInt(length)], ...cells(own, row)]),
        );
        const fit = [...cameraStats, ...(stats[row] ?? [])].filter(([name, entry]) => {
          if (!isLoadable(name, entry)) unfit.add(name);
          return isLoadable(name, entry);
        });
        yield line([number, ["stats", statsToJson(new Map(fit))]]);
      }
    }
  }
  await output.write("meta/episodes_stats.jsonl", statsLines());
  await output.write("meta/episodes.jsonl", episodeLines);
  if (unfit.size > 0) {
    output.warn(
      "STATS_LEFT_OUT",
      `LeRobot 0.3.3 would refuse the episodes' statistics of ${some([...unfit])}, so they are left out`,
      "export as v3.0 to keep them",
      "meta/episodes_stats.jsonl",
    );
  }
}

/** LeRobot 0.3.3 takes any feature with `image` in its name for a camera of three channels. */
function isLoadable(feature: string, entry: FeatureStats): boolean {
  if (!BASIC_STATS.every((stat) => entry.has(stat))) return false;
  const mean = entry.get("mean") ?? [];
  return !feature.includes("image") || (mean.length === 3 && typeof mean[0] === "object");
}

export function writeTaskLines(output: Output, tasks: RecordBatch): Promise<void> {
  const columns = tasks.data.children.map(
    (data, i) => [tasks.schema.fields[i]?.name ?? "", data] as const,
  );
  const lines = Array.from({ length: tasks.numRows }, (_, row) => line(cells(columns, row)));
  return output.write("meta/tasks.jsonl", lines);
}

/** A null cell is how a table holds a key that a line lacks. */
function cells(columns: readonly (readonly [string, Data])[], row: number): [string, Json][] {
  return columns.flatMap(([name, data]): [string, Json][] => {
    const value = getValue(data, row);
    return value === null ? [] : [[name, jsonOf(value, data.type)]];
  });
}

function jsonOf(value: Value, type: DataType | undefined): Json {
  if (value instanceof Uint8Array) return Buffer.from(value).toString("base64");
  if (Array.isArray(value)) return value.map((item) => jsonOf(item, type && itemOf(type)?.type));
  if (value instanceof Map) {
    const typeOf = (key: string) => type?.children?.find(({ name }) => name === key)?.type;
    return new Map([...value].map(([key, item]) => [key, jsonOf(item, typeOf(key))]));
  }
  return typeof value === "number" && DataType.isInt(type) ? BigInt(value) : value;
}
