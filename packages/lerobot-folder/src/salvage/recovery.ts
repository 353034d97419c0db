import {
  findColumn,
  getValue,
  itemOf,
  leafOf,
  listOf,
  schemasEqual,
  typeName,
} from "@reelhouse/arrow";
import { recoverParquet } from "@reelhouse/parquet";
import {
  Bool,
  DataType,
  Field,
  Float32,
  Float64,
  Int64,
  type RecordBatch,
  Schema,
  Struct,
  Utf8,
} from "apache-arrow";
import { numbersOf } from "../model/column-values.ts";
import { arrowTypeOf } from "../model/feature-types.ts";
import { damageOf } from "../model/findings.ts";
import { type Feature, type Info, videoKeys } from "../model/info.ts";
import { isJsonArray, isJsonObject, type Json, type JsonObject } from "../model/json.ts";
import type { Folder } from "../read/folder.ts";
import type { Recovered } from "../read/parquet-rows.ts";
import { flatNumbers, type KnownStats, nameTwins } from "./twin-columns.ts";

/**
 * Pages do not name their columns. So a file without a footer is read by each schema that its
 * writer may have used, and its rows count only if the values bear out just one of them.
 */

const MAX_CANDIDATES = 8;

/** `confirm` gives the schema that the first rows bear out, which may name them otherwise. */
async function recoverAs(
  folder: Folder,
  path: string,
  schemas: readonly Schema[],
  confirm: (firstRows: RecordBatch) => Promise<Schema | undefined>,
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
        const named = await confirm(batch);
        if (!named) break;
        const renamed = named.names.some((name, i) => name !== schema.fields[i]?.name);
        const end = { torn: stop.reason === "torn", open: stop.reason === "end" };
        if (!renamed) readings.push({ file, schema, ...end });
        else
          readings.push({
            file: (await recoverParquet(source, named)).file,
            schema: named,
            ...end,
          });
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

/** A table as pandas, or a writer that knows only doubles or forbids nulls, would rewrite it. */
function rewritten({ fields }: Schema): Schema[] {
  const widened = (type: DataType): DataType => {
    const item = itemOf(type);
    if (item) return listOf(widened(item.type));
    return DataType.isFloat(type) ? new Float64() : type;
  };
  return [
    [...fields, new Field("__index_level_0__", new Int64(), true)],
    fields.map(({ name, type }) => new Field(name, widened(type), true)),
    fields.map(({ name, type }) => new Field(name, type, false)),
  ].map((own) => new Schema(own));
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
export async function recoverRows(
  folder: Folder,
  path: string,
  siblings: readonly Schema[],
  stats: KnownStats,
): Promise<Recovered | undefined> {
  const declared = recorderSchema(folder.info);
  const confirm = async (batch: RecordBatch) =>
    countsUp(batch) ? nameTwins(batch, stats) : undefined;
  const found = await recoverAs(
    folder,
    path,
    declared ? [...siblings, declared] : siblings,
    confirm,
  );
  // Whole files show what wrote this one. Only without any is it worth guessing further.
  if (found || !declared || siblings.length > 0) return found;
  return recoverAs(folder, path, rewritten(declared), confirm);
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

/** The episodes table as the recorder writes it. With streaming encoding, videos' statistics come last. */
function recorderEpisodeSchema(
  info: Info,
  stats: JsonObject,
  typedExtremes: boolean,
  streaming: boolean,
): Schema {
  const rank = ([, { dtype }]: [string, Feature]) => Number(streaming && dtype === "video");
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
    ...[...info.features]
      .sort((a, b) => rank(a) - rank(b))
      .flatMap(([name, feature]) => statFields(name, feature, stats, typedExtremes)),
    ...numbers("meta/episodes"),
  ]);
}

/** Whether every row's columns agree on the episode's number and length. */
function entriesAgree(batch: RecordBatch): boolean {
  for (let row = 0; row < batch.numRows; row++) {
    const at = (name: string) => {
      const column = findColumn(batch, name);
      return column && flatNumbers(getValue(column, row))[0];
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
    ? [false, true].flatMap((streaming) =>
        [false, true].map((typed) => recorderEpisodeSchema(folder.info, stats, typed, streaming)),
      )
    : [];
  return recoverAs(folder, path, [...siblings, ...declared], async (batch) =>
    entriesAgree(batch) ? batch.schema : undefined,
  );
}
