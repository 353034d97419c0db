import { UnsupportedError } from "@reelhouse/io";
import { MAX_DEPTH, MAX_FIELDS, MAX_NAME_BYTES, MAX_TOTAL_NAME_BYTES } from "../limits.ts";

/** How a value is serialized. Types of one form differ only in what their values mean. */
export type Form =
  | "boolean"
  | "integer"
  | "float"
  /** An unscaled 64-bit integer. */
  | "decimal64"
  /** A length, then the shortest two's complement. */
  | "decimal128"
  /** 64-bit milliseconds, then 32-bit nanoseconds. */
  | "nanos"
  | "utf8"
  | "binary";

export const TypeId = {
  Boolean: 0,
  Int8: 1,
  Int16: 2,
  Int32: 3,
  Int64: 4,
  Float32: 5,
  Float64: 6,
  Date: 7,
  Char: 8,
  VarChar: 9,
  Utf8: 10,
  FixedBinary: 11,
  VarBinary: 12,
  Binary: 13,
  Decimal: 14,
  Time: 15,
  Timestamp: 16,
  ZonedTimestamp: 17,
  List: 18,
  Map: 19,
  Struct: 20,
} as const;

export interface ScalarType {
  readonly kind: "scalar";
  readonly id: number;
  readonly form: Form;
  /** Serialized bytes per value; 0 if each value starts with its length. */
  readonly width: number;
  readonly precision: number;
  readonly scale: number;
  readonly zone: string;
}

export type FieldType =
  | ScalarType
  | { readonly kind: "list" | "struct" }
  | { readonly kind: "map"; readonly entriesName: string };

export interface Field {
  readonly name: string;
  readonly nullable: boolean;
  readonly type: FieldType;
  /** An ARRAY's element, a MAP's key and value, or a STRUCT's fields. */
  readonly children: readonly Field[];
}

function scalar(id: number, form: Form, width: number, precision = 0, scale = 0, zone = "") {
  return { kind: "scalar", id, form, width, precision, scale, zone } as const satisfies ScalarType;
}

export const BOOLEAN = scalar(TypeId.Boolean, "boolean", 1);
export const INT8 = scalar(TypeId.Int8, "integer", 1);
export const INT16 = scalar(TypeId.Int16, "integer", 2);
export const INT32 = scalar(TypeId.Int32, "integer", 4);
export const INT64 = scalar(TypeId.Int64, "integer", 8);
export const FLOAT32 = scalar(TypeId.Float32, "float", 4);
export const FLOAT64 = scalar(TypeId.Float64, "float", 8);
export const DATE = scalar(TypeId.Date, "integer", 4);
export const TIME = scalar(TypeId.Time, "integer", 4, 3);
export const UTF8 = scalar(TypeId.Utf8, "utf8", 0);
export const BINARY = scalar(TypeId.Binary, "binary", 0);

export function decimalType(precision: number, scale: number): ScalarType {
  return precision <= 18
    ? scalar(TypeId.Decimal, "decimal64", 8, precision, scale)
    : scalar(TypeId.Decimal, "decimal128", 0, precision, scale);
}

/** An empty `zone` means none. */
export function timestampType(precision: number, zone: string): ScalarType {
  const id = zone === "" ? TypeId.Timestamp : TypeId.ZonedTimestamp;
  return precision <= 6
    ? scalar(id, "integer", 8, precision <= 3 ? 3 : 6, 0, zone)
    : scalar(id, "nanos", 12, 9, 0, zone);
}

export function sameScalar(a: ScalarType, b: ScalarType): boolean {
  return a.id === b.id && a.precision === b.precision && a.scale === b.scale && a.zone === b.zone;
}

/** Counts a schema as it is built, so that one beyond the limits is refused before it is held. */
export class SchemaLimits {
  #fields = 0;
  #nameBytes = 0;

  addField(depth: number): void {
    if (depth > MAX_DEPTH) throw tooLarge(`nests deeper than ${MAX_DEPTH} levels`);
    if (++this.#fields > MAX_FIELDS) throw tooLarge(`has more than ${MAX_FIELDS} fields`);
  }

  addName(bytes: number): void {
    if (bytes > MAX_NAME_BYTES) throw tooLarge(`has a name longer than ${MAX_NAME_BYTES} bytes`);
    this.#nameBytes += bytes;
    if (this.#nameBytes > MAX_TOTAL_NAME_BYTES) {
      throw tooLarge(`has more than ${MAX_TOTAL_NAME_BYTES} bytes of names`);
    }
  }
}

function tooLarge(problem: string): UnsupportedError {
  return new UnsupportedError("MOSAIC_SCHEMA_TOO_LARGE", `the schema ${problem}`, {
    hint: "use fewer, shallower or more briefly named columns",
  });
}
