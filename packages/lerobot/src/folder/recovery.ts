import { type ParquetFile, recoverParquet } from "@reelhouse/parquet";
import {
  findColumn,
  getValue,
  getValues,
  schemasEqual,
  typeName,
} from "@reelhouse/table-core/internal";
import {
  Bool,
  type DataType,
  Field,
  Float32,
  Float64,
  Int64,
  type RecordBatch,
  Schema,
  Struct,
  Utf8,
} from "apache-arrow";
import { leafOf, listOf } from "./column-types.ts";
import { numbersOf } from "./column-values.ts";
import { arrowTypeOf } from "./feature-types.ts";
import { damageOf } from "./findings.ts";
import type { Folder } from "./folder.ts";
import { type Feature, type Info, STANDARD_FEATURES, videoKeys } from "./info.ts";
import { isJsonArray, isJsonObject, type Json, type JsonObject } from "./json.ts";

/**
 * Pages do not name their columns. So a file without a footer is read by each schema that its
 * writer may have used, and its rows count only if the values bear out just one of them.
 */
export interface Recovered {
  readonly file: ParquetFile;
  readonly schema: Schema;
  readonly torn: boolean;
}

const MAX_CANDIDATES = 8;

async function recoverAs(
  folder: Folder,
  path: string,
  schemas: readonly Schema[],
  believable: (firstRows: RecordBatch) => boolean,
): Promise<Recovered | undefined> {
  const source = await folder.source(path);
  const distinct = schemas.filter(
    (schema, i) => schemas.findIndex((other) => schemasEqual(other, schema)) === i,
  );
  const readings: Recovered[] = [];
  for (const schema of distinct.slice(-MAX_CANDIDATES)) {
    folder.throwIfAborted();
    try {
      const { file, stop } = await recoverParquet(source, schema);
      for await (const batch of file.read(file.numRows > 0 ? { rowGroups: [0] } : {})) {
        if (believable(batch)) readings.push({ file, schema, torn: stop.reason === "torn" });
        break;
      }
    } catch (error) {
      damageOf(error);
    }
  }
  // Integers and floats of one width read equally well, so types count as much as names.
  const order = ({ schema }: Recovered) =>
    schema.fields.map(({ name, type }) => `${name}\0${typeName(leafOf(type))}`).join("\0");
  const [first] = readings;
  return first && readings.every((other) => order(other) === order(first)) ? first : undefined;
}

function languageType(name: string): DataType {
  const texts = (...names: string[]) => names.map((field) => new Field(field, new Utf8(), true));
  const time = name === "language_persistent" ? [new Field("timestamp", new Float32(), true)] : [];
  const calls = new Field("tool_calls", listOf(new Utf8()), true);
  return listOf(
    new Struct([...texts("role", "content", "style"), ...time, ...texts("camera"), calls]),
  );
}

/** The columns as the recorder writes them: in the features' order. */
function recorderSchema(info: Info): Schema | undefined {
  const fields: Field[] = [];
  for (const [name, feature] of info.features) {
    if (feature.dtype === "video") continue;
    const type = feature.dtype === "language" ? languageType(name) : arrowTypeOf(feature);
    if (!type) return undefined;
    fields.push(new Field(name, type, true));
  }
  return new Schema(fields);
}

function flat(value: unknown): number[] {
  return Array.isArray(value) ? value.flatMap(flat) : [Number(value ?? Number.NaN)];
}

function statOf(stats: JsonObject | undefined, feature: string, stat: string): Json | undefined {
  const own = stats?.get(feature);
  return isJsonObject(own) ? own.get(stat) : undefined;
}

/** Whether values lie within a feature's extremes. Undefined if those are not known. */
function within(values: readonly number[], stats: JsonObject | undefined, feature: string) {
  const [min, max] = [statOf(stats, feature, "min"), statOf(stats, feature, "max")];
  if (!isJsonArray(min) || !isJsonArray(max)) return undefined;
  const [lows, highs] = [flat(min), flat(max)];
  return values.every((value, i) => {
    const slack = 1e-3 * (1 + Math.abs(value));
    const [low = value, high = value] = [lows[i % lows.length], highs[i % highs.length]];
    return !(value < low - slack || value > high + slack);
  });
}

/** Whether a column's first episode has the range of another column of its type, and not its own. */
function looksSwapped(batch: RecordBatch, stats: JsonObject | undefined): boolean {
  const fields = batch.schema.fields.filter(({ name }) => !STANDARD_FEATURES.has(name));
  const column = findColumn(batch, "episode_index");
  const episodes = column ? numbersOf(column) : [];
  const next = episodes.findIndex((episode) => episode !== episodes[0]);
  const rows = Math.min(next < 0 ? batch.numRows : next, 1000);
  return fields.some(({ name, type }) => {
    const data = findColumn(batch, name);
    const twins = fields.filter(
      (other) => other.name !== name && typeName(other.type) === typeName(type),
    );
    if (!data || twins.length === 0 || !/int|float/.test(typeName(type))) return false;
    const values = flat(getValues(data, 0, rows));
    return (
      within(values, stats, name) === false &&
      twins.some((twin) => within(values, stats, twin.name))
    );
  });
}

/** Whether the first rows count their frames and themselves, as a recording's do. */
function countsUp(batch: RecordBatch): boolean {
  const [frames, indices] = ["frame_index", "index"].map((name) => {
    const column = findColumn(batch, name);
    return column && numbersOf(column);
  });
  const framesCount = frames?.every((frame, row) => frame === 0 || frame - 1 === frames[row - 1]);
  const rowsCount = indices?.every((index, row) => index - row === indices[0]);
  return framesCount !== false && rowsCount !== false;
}

/** Recovers a data file. `siblings` are the schemas of the folder's whole data files. */
export function recoverRows(
  folder: Folder,
  path: string,
  siblings: readonly Schema[],
  stats: JsonObject | undefined,
): Promise<Recovered | undefined> {
  const declared = recorderSchema(folder.info);
  const believable = (batch: RecordBatch) => countsUp(batch) && !looksSwapped(batch, stats);
  return recoverAs(folder, path, declared ? [...siblings, declared] : siblings, believable);
}

/** `typedExtremes`: before LeRobot 0.6, `min` and `max` keep integer and boolean types. */
function statFields(name: string, { dtype }: Feature, stats: JsonObject, typedExtremes: boolean) {
  const own = stats.get(name);
  return [...(isJsonObject(own) ? own : [])].map(([stat, value]) => {
    const typed = typedExtremes && (stat === "min" || stat === "max");
    let type: DataType =
      stat === "count" || (typed && dtype.includes("int")) ? new Int64() : new Float64();
    if (typed && dtype === "bool") type = new Bool();
    for (let inner: Json | undefined = value; isJsonArray(inner); inner = inner[0])
      type = listOf(type);
    return new Field(`stats/${name}/${stat}`, type, true);
  });
}

/** The episodes table as the recorder writes it. */
function recorderEpisodeSchema(info: Info, stats: JsonObject, typedExtremes: boolean): Schema {
  const integers = (...names: string[]) => names.map((name) => new Field(name, new Int64(), true));
  const numbers = (prefix: string) => integers(`${prefix}/chunk_index`, `${prefix}/file_index`);
  return new Schema([
    ...integers("episode_index"),
    new Field("tasks", listOf(new Utf8()), true),
    ...integers("length"),
    ...numbers("data"),
    ...integers("dataset_from_index", "dataset_to_index"),
    ...videoKeys(info).flatMap((key) => [
      ...numbers(`videos/${key}`),
      ...["from", "to"].map(
        (end) => new Field(`videos/${key}/${end}_timestamp`, new Float64(), true),
      ),
    ]),
    ...[...info.features].flatMap(([name, feature]) =>
      statFields(name, feature, stats, typedExtremes),
    ),
    ...numbers("meta/episodes"),
  ]);
}

/** Whether every row's columns agree on the episode's number and length. */
function entriesAgree(batch: RecordBatch): boolean {
  for (let row = 0; row < batch.numRows; row++) {
    const at = (name: string) => {
      const column = findColumn(batch, name);
      return column && flat(getValue(column, row))[0];
    };
    const [length, number] = [at("length"), at("episode_index")];
    const span = (at("dataset_to_index") ?? Number.NaN) - (at("dataset_from_index") ?? Number.NaN);
    if (span !== length || (at("stats/index/count") ?? length) !== length) return false;
    if ((at("stats/episode_index/max") ?? number) !== number) return false;
  }
  return true;
}

/** Recovers a file of the episodes table. `siblings` are the schemas of its whole files. */
export function recoverEpisodes(
  folder: Folder,
  path: string,
  siblings: readonly Schema[],
  stats: JsonObject | undefined,
): Promise<Recovered | undefined> {
  const declared = stats
    ? [false, true].map((typed) => recorderEpisodeSchema(folder.info, stats, typed))
    : [];
  return recoverAs(folder, path, [...siblings, ...declared], entriesAgree);
}
