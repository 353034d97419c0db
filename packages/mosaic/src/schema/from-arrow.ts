import { InvalidInputError, UnsupportedError } from "@reelhouse/io";
import { type Field as ArrowField, DataType, DateUnit, Precision, TimeUnit } from "apache-arrow";
import { quote } from "../errors.ts";
import * as types from "./field.ts";
import { type Field, type ScalarType, SchemaLimits } from "./field.ts";

/** Maps Arrow's columns to Mosaic's, or refuses one by name. */
export function fieldsFromArrow(columns: readonly ArrowField[]): Field[] {
  if (columns.length === 0) throw badSchema("the schema has no columns", "add a column");
  const names = new Set<string>();
  const limits = new SchemaLimits();
  return columns.map((column, index) => {
    if (column.name === "") throw badSchema(`column ${index + 1} has no name`, "name it");
    if (names.has(column.name)) {
      throw badSchema(`two columns are named ${quote(column.name)}`, "rename one of them");
    }
    names.add(column.name);
    return fieldFromArrow(column, column.name, 0, limits);
  });
}

function fieldFromArrow(
  field: ArrowField,
  path: string,
  depth: number,
  limits: SchemaLimits,
): Field {
  limits.addField(depth);
  const { name, nullable } = field;
  if (/\p{Surrogate}/u.test(name)) {
    throw badSchema(`the name of column ${quote(path)} is not valid Unicode`, "rename it");
  }
  const type = valueType(field.type);
  const scalar = scalarFromArrow(type);
  if (scalar) return { name, nullable, type: scalar, children: [] };

  const convert = (children: readonly ArrowField[]) =>
    children.map((child) => fieldFromArrow(child, `${path}.${child.name}`, depth + 1, limits));
  if (isAnyList(type)) {
    return { name, nullable, type: { kind: "list" }, children: convert(type.children) };
  }
  if (DataType.isStruct(type)) {
    if (type.children.length === 0) throw unsupported(path, "a STRUCT without fields", "drop it");
    return { name, nullable, type: { kind: "struct" }, children: convert(type.children) };
  }
  const entries = DataType.isMap(type) ? type.children[0] : undefined;
  if (DataType.isMap(type) && entries?.type.children.length === 2) {
    if (type.keysSorted) throw unsupported(path, "a sorted MAP", "clear its keysSorted flag");
    const children = convert(entries.type.children);
    if (children[0]?.type.kind !== "scalar") {
      throw unsupported(path, "a MAP with nested keys", "store it as an ARRAY of STRUCTs");
    }
    return { name, nullable, type: { kind: "map", entriesName: entries.name }, children };
  }
  throw unsupported(path, `of type ${describeArrowType(type)}`, castHint(type));
}

/** The type of a dictionary's values; any other type is its own. */
function valueType(type: DataType): DataType {
  return DataType.isDictionary(type) ? valueType(type.dictionary) : type;
}

export function isAnyList(type: DataType): boolean {
  return DataType.isList(type) || DataType.isLargeList(type) || DataType.isFixedSizeList(type);
}

/** Undefined for nested types, dictionaries, and types that Mosaic cannot hold. */
export function scalarFromArrow(type: DataType): ScalarType | undefined {
  if (DataType.isUtf8(type) || DataType.isLargeUtf8(type) || DataType.isUtf8View(type)) {
    return types.UTF8;
  }
  if (DataType.isInt(type) && type.isSigned) {
    if (type.bitWidth <= 16) return type.bitWidth === 8 ? types.INT8 : types.INT16;
    return type.bitWidth === 32 ? types.INT32 : types.INT64;
  }
  if (DataType.isFloat(type) && type.precision !== Precision.HALF) {
    return type.precision === Precision.SINGLE ? types.FLOAT32 : types.FLOAT64;
  }
  if (DataType.isBool(type)) return types.BOOLEAN;
  if (DataType.isBinary(type) || DataType.isLargeBinary(type)) return types.BINARY;
  if (DataType.isBinaryView(type) || DataType.isFixedSizeBinary(type)) return types.BINARY;
  if (DataType.isDate(type) && type.unit === DateUnit.DAY) return types.DATE;
  if (DataType.isTime(type) && type.unit === TimeUnit.MILLISECOND && type.bitWidth === 32) {
    return types.TIME;
  }
  if (DataType.isTimestamp(type) && type.unit !== TimeUnit.SECOND) {
    return types.timestampType(3 * type.unit, type.timezone ?? "");
  }
  if (DataType.isDecimal(type) && type.bitWidth === 128) {
    const { precision, scale } = type;
    const fits = precision >= 1 && precision <= 38 && scale >= -128 && scale <= 127;
    return fits ? types.decimalType(precision, scale) : undefined;
  }
  return isNanosStruct(type) ? types.timestampType(9, "") : undefined;
}

/** Paimon's older spelling of a nanosecond timestamp, which the format treats as one. */
function isNanosStruct(type: DataType): boolean {
  if (!DataType.isStruct(type) || type.children.length !== 2) return false;
  const is = (field: ArrowField | undefined, name: string, bits: number) =>
    field?.name === name &&
    DataType.isInt(field.type) &&
    field.type.isSigned &&
    field.type.bitWidth === bits;
  return is(type.children[0], "millis", 64) && is(type.children[1], "nanos_of_milli", 32);
}

export function describeArrowType(type: DataType): string {
  const text = DataType.isDecimal(type)
    ? `Decimal${type.bitWidth}(${type.precision}, ${type.scale})`
    : String(type);
  return quote(text).slice(1, -1);
}

function castHint(type: DataType): string {
  if (DataType.isInt(type)) {
    return `cast it to ${type.bitWidth < 64 ? `Int${type.bitWidth * 2}` : "Decimal128(20, 0)"}`;
  }
  if (DataType.isFloat(type)) return "cast it to Float32";
  if (DataType.isTimestamp(type) || DataType.isDate(type)) {
    return "cast it to a timestamp in milliseconds";
  }
  if (DataType.isTime(type)) return "cast it to Time32 in milliseconds, or to Int64";
  if (DataType.isDuration(type)) return "cast it to Int64";
  if (DataType.isDecimal(type)) return "cast it to Decimal128 with a precision of 1 to 38";
  return "cast it to another type";
}

function unsupported(path: string, what: string, way: string): UnsupportedError {
  return new UnsupportedError(
    "MOSAIC_UNSUPPORTED_TYPE",
    `column ${quote(path)} is ${what}, which Mosaic cannot store`,
    { hint: `${way}, or write another format` },
  );
}

function badSchema(message: string, hint: string): InvalidInputError {
  return new InvalidInputError("MOSAIC_INVALID_SCHEMA", message, { hint });
}
