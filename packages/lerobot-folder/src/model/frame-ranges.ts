import {
  buildColumn,
  getValues,
  itemOf,
  leafOf,
  listOf,
  makeBatch,
  type Value,
} from "@reelhouse/arrow";
import { DataType, Float64, type RecordBatch, Schema } from "apache-arrow";
import { formatJson, isJsonArray, type Json, parseJson } from "./json.ts";

// Columns of the episodes table that count from an episode's first frame.

/** GR00T's: a list of objects with `start` and `end`. */
const SUB_TASKS = "sub_tasks";
/** LeRobot's, for its SARM reward model: parallel lists, by the prefix `sparse_`, `dense_` or none. */
const SARM = /^(.*_|)subtask_(names|(?:start|end)_(?:frames|times))$/s;

export const holdsFrameRanges = (column: string) => column === SUB_TASKS || SARM.test(column);

/** The frames of an episode that a trim keeps. */
export interface KeptFrames {
  readonly start: number;
  readonly length: number;
}

const isNumber = (value: unknown) => typeof value === "number" || typeof value === "bigint";

/** `value` counted from `start`, and no further than `length`. */
function moved<T>(value: T, { start, length }: KeptFrames): T | number | bigint {
  if (!isNumber(value)) return value;
  const number = Math.min(Math.max(Number(value) - start, 0), length);
  return typeof value === "bigint" ? BigInt(Math.round(number)) : number;
}

function isEmptied(start: unknown, end: unknown, kept: KeptFrames): boolean {
  return isNumber(start) && isNumber(end) && Number(moved(start, kept)) >= Number(moved(end, kept));
}

function movedSubTasks<T>(ranges: readonly T[], kept: KeptFrames): (T | Map<string, unknown>)[] {
  return ranges.flatMap((range): (T | Map<string, unknown>)[] => {
    if (!(range instanceof Map)) return [range];
    if (isEmptied(range.get("start"), range.get("end"), kept)) return [];
    const isBound = (key: string) => key === "start" || key === "end";
    return [new Map([...range].map(([key, at]) => [key, isBound(key) ? moved(at, kept) : at]))];
  });
}

/** Objects whose keys disagree in type are held as JSON text. */
function movedSubTaskText(text: string, kept: KeptFrames): string {
  const json = /^\[\s*\{\s*"/.test(text) ? parseJson(text, `the column ${SUB_TASKS}`) : null;
  return isJsonArray(json) ? formatJson(movedSubTasks(json, kept) as Json) : text;
}

/** LeRobot writes whole seconds, as integers, and a trim leaves fractions. */
export function withFractionalTimes(episodeSchema: Schema): Schema {
  const fields = episodeSchema.fields.map((field) => {
    const isTime = SARM.test(field.name) && field.name.endsWith("_times");
    const whole = isTime && DataType.isInt(itemOf(field.type)?.type);
    return whole ? field.clone({ type: listOf(new Float64()) }) : field;
  });
  return new Schema(fields, episodeSchema.metadata);
}

/**
 * Rows of an episodes table after a trim of those that `trims` has an entry for. A range is clamped
 * to the frames that are kept, and dropped if none of its own is. Returns `rows` if it has no ranges.
 */
export function withTrimmedRanges(
  rows: RecordBatch,
  trims: readonly (KeptFrames | undefined)[],
  fps: number,
): RecordBatch {
  const { schema, data } = rows;
  const cells = new Map<string, Value[]>();
  for (const [at, { name }] of trims.some(Boolean) ? schema.fields.entries() : []) {
    const column = data.children[at];
    if (column && holdsFrameRanges(name)) cells.set(name, getValues(column));
  }
  if (cells.size === 0) return rows;

  const movedCell = (name: string, whole: boolean, cell: Value, row: number): unknown => {
    const frames = trims[row];
    if (!frames) return cell;
    if (name === SUB_TASKS && typeof cell === "string") return movedSubTaskText(cell, frames);
    if (!Array.isArray(cell)) return cell;
    if (name === SUB_TASKS) return movedSubTasks(cell, frames);
    const [, prefix, part = ""] = SARM.exec(name) ?? [];
    const kept = { frames, times: { start: frames.start / fps, length: frames.length / fps } };
    const list = (suffix: string) => [cells.get(`${prefix}subtask_${suffix}`)?.[row] ?? []].flat();
    const unit = list("start_frames").length > 0 ? "frames" : "times";
    const [starts, ends] = [list(`start_${unit}`), list(`end_${unit}`)];
    const left = cell.filter((_, at) => !isEmptied(starts[at], ends[at], kept[unit]));
    if (part === "names") return left;
    return left
      .map((at) => moved(at, part.endsWith("times") ? kept.times : frames))
      .map((at) => (whole && typeof at === "number" ? Math.round(at) : at));
  };
  const columns = data.children.map((column, at) => {
    const name = schema.fields[at]?.name ?? "";
    const whole = DataType.isInt(leafOf(column.type));
    const values = cells.get(name)?.map((cell, row) => movedCell(name, whole, cell, row));
    return values ? buildColumn(column.type, values, name) : column;
  });
  return makeBatch(schema, columns, rows.numRows);
}
