import type { AvroType } from "./schema.ts";

/**
 * `long` is a bigint, `bytes` and `fixed` a `Uint8Array`, `enum` its symbol, `map` a `Map`.
 * Logical types stay in their underlying type. A union gives its branch's value, wrapped in an
 * `AvroBranch` only where two branches would look alike.
 */
export type AvroValue =
  | null
  | boolean
  | number
  | bigint
  | string
  | Uint8Array
  | AvroValue[]
  | Map<string, AvroValue>
  | AvroRecord
  | AvroBranch;

export interface AvroRecord {
  [field: string]: AvroValue;
}

/** A union's value together with its branch: a named type's full name, else `"int"` and so on. */
export class AvroBranch {
  readonly branch: string;
  readonly value: AvroValue;

  constructor(branch: string, value: AvroValue) {
    this.branch = branch;
    this.value = value;
  }
}

const SHAPES = {
  null: "null",
  boolean: "boolean",
  int: "number",
  float: "number",
  double: "number",
  long: "bigint",
  string: "string",
  enum: "string",
  bytes: "Uint8Array",
  fixed: "Uint8Array",
  array: "array",
  map: "Map",
  record: "object",
  union: "union",
} as const;

/** The JavaScript type of this Avro type's values. */
export function shapeOfType(type: AvroType): string {
  return SHAPES[type.kind];
}

export function shapeOfValue(value: unknown): string {
  if (typeof value !== "object") return typeof value;
  if (value === null) return "null";
  if (value instanceof Uint8Array) return "Uint8Array";
  if (value instanceof Map) return "Map";
  return Array.isArray(value) ? "array" : "object";
}

/** The shapes that more than one branch of a union has. */
export function sharedShapes(branches: readonly AvroType[]): Set<string> {
  const seen = new Set<string>();
  const shared = new Set<string>();
  for (const shape of branches.map(shapeOfType)) (seen.has(shape) ? shared : seen).add(shape);
  return shared;
}

/** Assigning to `__proto__` would set the prototype, and it is a legal field name. */
export function defineField(record: AvroRecord, name: string, value: AvroValue): void {
  Object.defineProperty(record, name, {
    value,
    enumerable: true,
    writable: true,
    configurable: true,
  });
}
