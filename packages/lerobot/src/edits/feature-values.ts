import {
  buildColumn,
  cast,
  getColumn,
  getValues,
  isNumber,
  isValid,
  itemOf,
  leafOf,
  type Value,
} from "@reelhouse/arrow";
import { InvalidInputError, ReelhouseError } from "@reelhouse/io";
import { counted, some } from "@reelhouse/io/words";
import { conform, featureOfColumn } from "@reelhouse/lerobot-folder";
import {
  arrowTypeOf,
  type Feature,
  itemOffsets,
  makeFeature,
  numbersOf,
  STANDARD_FEATURES,
} from "@reelhouse/lerobot-folder/model";
import { Bool, type Data, DataType } from "apache-arrow";
import type { AddFeatureOptions } from "../options.ts";
import { checkKnown, checkNewName } from "../version/feature-names.ts";
import type { FeatureFile } from "./feature-file.ts";
import { isRowLabels } from "./keyed-file.ts";

export interface NewFeature {
  readonly name: string;
  readonly feature: Feature;
  readonly values: Data;
}

export function invalidFile(file: FeatureFile, message: string, hint: string): InvalidInputError {
  return new InvalidInputError("FEATURE_FILE_INVALID", message, { file: file.name, hint });
}

/** Whether any value from `start` up to `end` is null, at any depth of lists. */
function hasNull(data: Data, start: number, end: number): boolean {
  for (let row = start; row < end && data.nullCount > 0; row++)
    if (!isValid(data, row)) return true;
  const [items] = data.children;
  if (!items || !itemOf(data.type)) return false;
  const at = itemOffsets(data);
  return hasNull(items, at(start), at(end));
}

function checkFilled(file: FeatureFile, column: string, data: Data): void {
  if (!hasNull(data, 0, data.length)) return;
  const rows = [...Array(data.length).keys()].filter((row) => hasNull(data, row, row + 1));
  throw invalidFile(
    file,
    `${column} lacks a value in ${counted(rows.length, "row")}, first in row ${(rows[0] ?? 0) + 1}`,
    "fill them in: LeRobot cannot train on nulls",
  );
}

/** Asking for a narrower float is asking to round, but not to overflow. */
function rounded(file: FeatureFile, column: string, data: Data, type: DataType): Data {
  const infinities = (values: Value): number =>
    Array.isArray(values)
      ? values.reduce((sum: number, value) => sum + infinities(value), 0)
      : Number(typeof values === "number" && !Number.isFinite(values));
  const values = getValues(data);
  const result = buildColumn(type, values, column);
  if (infinities(getValues(result)) === infinities(values)) return result;
  throw invalidFile(file, `${column} has a value too large for that dtype`, "choose a wider dtype");
}

/** Flags are often written as 0 and 1. Any other column stays as it is. */
function asBooleans(data: Data): Data {
  const numbers = isNumber(data.type) ? [...numbersOf(data)] : undefined;
  if (!numbers?.every((number) => number === 0 || number === 1)) return data;
  return buildColumn(new Bool(), numbers.map(Boolean));
}

function newFeature(file: FeatureFile, column: string, options: AddFeatureOptions): NewFeature {
  const { name = column, dtype } = options;
  checkNewName(name);
  checkFilled(file, column, getColumn(file.rows, column));
  const data =
    dtype === "bool" ? asBooleans(getColumn(file.rows, column)) : getColumn(file.rows, column);
  const found = featureOfColumn(name, data);
  const size = found.shape.reduce((product, length) => product * length, 1);
  if (size === 0 || (size > 1 && found.dtype === "string")) {
    const message = `${column} holds ${size === 0 ? "empty lists" : "lists of text"}, which LeRobot cannot load`;
    throw invalidFile(file, message, "give each row one text, or at least one number");
  }
  const feature = dtype === undefined ? found : makeFeature(dtype, found.shape);
  const type =
    feature.dtype === "image" || feature.dtype === "video" ? undefined : arrowTypeOf(feature);
  if (!type) {
    throw invalidFile(
      file,
      `${column} cannot be added as ${feature.dtype}`,
      "use numbers, booleans or text, with a dtype such as float32",
    );
  }
  const rounds =
    dtype !== undefined && DataType.isFloat(leafOf(type)) && DataType.isFloat(leafOf(data.type));
  const plain = conform(data, arrowTypeOf(found) ?? type, column);
  return {
    name,
    feature,
    values: rounds ? rounded(file, column, plain, type) : cast(plain, type, column),
  };
}

/** The chosen columns of a file, each as a feature and its values. */
export function newFeatures(file: FeatureFile, options: AddFeatureOptions): NewFeature[] {
  const columns =
    options.columns ??
    file.columns.filter((name) => !STANDARD_FEATURES.has(name) && !isRowLabels(file, name));
  for (const column of columns) checkKnown(column, file.columns, "column");
  if (columns.length === 0)
    throw invalidFile(file, "the file has no column beside its keys", "add one with the values");
  if (options.name !== undefined && columns.length > 1) {
    throw invalidFile(
      file,
      `one name is given for the columns ${some(columns)}`,
      "choose one with --columns",
    );
  }
  try {
    return [...new Set(columns)].map((column) => newFeature(file, column, options));
  } catch (error) {
    if (!(error instanceof ReelhouseError) || error.code === "FEATURE_NAME_INVALID") throw error;
    if (error.file !== undefined) throw error;
    throw invalidFile(
      file,
      error.message,
      "give each row numbers, booleans or text of one shape that fit the dtype",
    );
  }
}
