import type { ScoreRows, VersionReader } from "@reelhouse/lerobot";
import { DataType } from "apache-arrow";
import type { ScoreColumn, Signal } from "../messages.ts";
import { leavesOf, signalOf } from "./signals.ts";

const isNumeric = (type: DataType) =>
  DataType.isFloat(type) || DataType.isInt(type) || DataType.isBool(type);

/** The value columns, each named after its score. */
function columnsOf({ name, rows }: ScoreRows) {
  const fields = rows.schema.fields.slice(1);
  return fields.map((field, at) => ({
    name: fields.length === 1 || field.name === name ? name : `${name}.${field.name}`,
    type: field.type as DataType,
    cells: [...(rows.getChildAt(at + 1) ?? [])] as unknown[],
  }));
}

/** An episode's scores, with a gap at each frame that has none. */
export async function scoreSignals(reader: VersionReader, episode: number, length: number) {
  const signals: Signal[] = [];
  for await (const score of reader.scoreRows({ episodes: [episode] })) {
    const frames = Array.from(score.rows.getChildAt(0) ?? [], Number);
    for (const { name, type, cells } of columnsOf(score)) {
      if (!isNumeric(type.children?.[0]?.type ?? type)) continue;
      const byRow = new Array<unknown>(length).fill(null);
      for (const [at, frame] of frames.entries()) byRow[frame] = cells[at];
      const width = cells.reduce((most: number, cell) => Math.max(most, leavesOf(cell).length), 1);
      signals.push(signalOf({ name, dtype: "float32", shape: [width], names: null }, byRow));
    }
  }
  return signals;
}

const FIGURES: Readonly<Record<string, (values: readonly number[]) => number>> = {
  mean: (values) => values.reduce((sum, value) => sum + value) / values.length,
  min: (values) => values.reduce((a, b) => Math.min(a, b)),
  max: (values) => values.reduce((a, b) => Math.max(a, b)),
  last: (values) => values.at(-1) ?? 0,
};

/** What the list sorts and filters by: a few figures of each score that has one number a frame. */
export async function scoreColumns(reader: VersionReader): Promise<ScoreColumn[]> {
  const columns = new Map<string, (number | null)[]>();
  for await (const score of reader.scoreRows()) {
    for (const { name, type, cells } of columnsOf(score)) {
      if (!isNumeric(type)) continue;
      const numbers = cells.map((cell) => Number(cell ?? Number.NaN)).filter(Number.isFinite);
      for (const [figure, of] of numbers.length > 0 ? Object.entries(FIGURES) : []) {
        const key = `${name} ${figure}`;
        const values = columns.get(key) ?? new Array(reader.version.totalEpisodes).fill(null);
        values[score.episode] = Number(of(numbers).toPrecision(7));
        columns.set(key, values);
      }
    }
  }
  return [...columns].map(([name, values]) => ({ name, values }));
}
