import { InvalidInputError } from "@reelhouse/io";

/** A schema in Avro's JSON form: a type's name, a union, or an object with a `type`. */
export type AvroSchema = string | readonly AvroSchema[] | object;

/** The JSON object that declared a type or field, with `logicalType`, `default` and the like. */
export type AvroAttributes = Readonly<Record<string, unknown>>;

const PRIMITIVES = [
  "null",
  "boolean",
  "int",
  "long",
  "float",
  "double",
  "bytes",
  "string",
] as const;

/** A schema with its names resolved. A recursive schema gives a cyclic graph. */
export type AvroType = { readonly attributes: AvroAttributes } & (
  | { readonly kind: (typeof PRIMITIVES)[number] }
  | { readonly kind: "record"; readonly name: string; readonly fields: readonly AvroField[] }
  | { readonly kind: "enum"; readonly name: string; readonly symbols: readonly string[] }
  | { readonly kind: "fixed"; readonly name: string; readonly size: number }
  | { readonly kind: "array"; readonly items: AvroType }
  | { readonly kind: "map"; readonly values: AvroType }
  | { readonly kind: "union"; readonly branches: readonly AvroType[] }
);

export interface AvroField {
  readonly name: string;
  readonly type: AvroType;
  readonly attributes: AvroAttributes;
}

const MAX_SCHEMA_DEPTH = 256;

interface Scope {
  readonly named: Map<string, AvroType>;
  readonly namespace: string;
  readonly depth: number;
}

/**
 * Checks a schema and resolves its names. Names may hold any characters, as Java's and Python's
 * file readers allow.
 */
export function parseSchema(schema: AvroSchema): AvroType {
  return parse(schema, { named: new Map(), namespace: "", depth: 0 });
}

/** What a union calls this branch: the full name of a named type, else the kind. */
export function branchName(type: AvroType): string {
  return "name" in type ? type.name : type.kind;
}

export function isObject(json: unknown): json is AvroAttributes {
  return typeof json === "object" && json !== null && !Array.isArray(json);
}

function parse(json: unknown, outer: Scope): AvroType {
  if (outer.depth > MAX_SCHEMA_DEPTH) throw invalid(`it nests over ${MAX_SCHEMA_DEPTH} levels`);
  const scope = { ...outer, depth: outer.depth + 1 };
  if (typeof json === "string") return lookUp(json, {}, scope);
  if (Array.isArray(json)) return parseUnion(json, scope);
  if (!isObject(json)) throw invalid("a type must be a name, a list or an object");
  switch (json.type) {
    case "record":
    case "error":
      return parseRecord(json, scope);
    case "enum":
      return parseEnum(json, scope);
    case "fixed":
      return parseFixed(json, scope);
    case "array":
      return { kind: "array", items: parse(json.items, scope), attributes: json };
    case "map":
      return { kind: "map", values: parse(json.values, scope), attributes: json };
    default:
      return typeof json.type === "string"
        ? lookUp(json.type, json, scope)
        : parse(json.type, scope);
  }
}

function lookUp(name: string, attributes: AvroAttributes, scope: Scope): AvroType {
  const kind = PRIMITIVES.find((primitive) => primitive === name);
  if (kind) return { kind, attributes };
  const type = scope.named.get(qualify(name, scope.namespace)) ?? scope.named.get(name);
  if (!type) throw invalid(`the type ${JSON.stringify(name)} is not defined`);
  return type;
}

function parseUnion(json: unknown[], scope: Scope): AvroType {
  const branches = json.map((branch) => parse(branch, scope));
  if (branches.some(({ kind }) => kind === "union")) throw invalid("a union holds another union");
  requireDistinct(branches.map(branchName), "a union has the branch");
  return { kind: "union", branches, attributes: {} };
}

function parseRecord(json: AvroAttributes, scope: Scope): AvroType {
  const name = fullName(json, scope);
  if (!Array.isArray(json.fields)) throw invalid(`record ${JSON.stringify(name)} has no fields`);
  const fields: AvroField[] = [];
  // Defined before its fields, which may refer to it.
  const type = define({ kind: "record", name, fields, attributes: json }, scope);
  const inner = { ...scope, namespace: name.slice(0, Math.max(0, name.lastIndexOf("."))) };
  for (const field of json.fields as unknown[]) {
    if (!isObject(field) || typeof field.name !== "string") throw invalid("a field has no name");
    fields.push({ name: field.name, type: parse(field.type, inner), attributes: field });
  }
  const names = fields.map((field) => field.name);
  requireDistinct(names, "a record has the field");
  return type;
}

function parseEnum(json: AvroAttributes, scope: Scope): AvroType {
  const { symbols } = json;
  if (!Array.isArray(symbols) || !symbols.every((symbol) => typeof symbol === "string")) {
    throw invalid("an enum needs a list of symbols");
  }
  requireDistinct(symbols, "an enum has the symbol");
  return define({ kind: "enum", name: fullName(json, scope), symbols, attributes: json }, scope);
}

function parseFixed(json: AvroAttributes, scope: Scope): AvroType {
  const { size } = json;
  if (typeof size !== "number" || !Number.isSafeInteger(size) || size < 0) {
    throw invalid("a fixed type needs a size");
  }
  return define({ kind: "fixed", name: fullName(json, scope), size, attributes: json }, scope);
}

function fullName({ name, namespace }: AvroAttributes, scope: Scope): string {
  if (typeof name !== "string" || name === "") throw invalid("a record, enum or fixed has no name");
  return qualify(name, typeof namespace === "string" ? namespace : scope.namespace);
}

function qualify(name: string, namespace: string): string {
  return name.includes(".") || namespace === "" ? name : `${namespace}.${name}`;
}

function define(type: AvroType & { name: string }, scope: Scope): AvroType {
  if (scope.named.has(type.name)) throw invalid(`${JSON.stringify(type.name)} is defined twice`);
  scope.named.set(type.name, type);
  return type;
}

function requireDistinct(names: readonly string[], subject: string): void {
  const seen = new Set<string>();
  for (const name of names) {
    if (seen.has(name)) throw invalid(`${subject} ${JSON.stringify(name)} twice`);
    seen.add(name);
  }
}

function invalid(reason: string): InvalidInputError {
  return new InvalidInputError("AVRO_SCHEMA_INVALID", `the Avro schema is invalid: ${reason}`, {
    hint: "see the Avro specification, under Schema Declaration",
  });
}
