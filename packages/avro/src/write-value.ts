import { InvalidInputError } from "@reelhouse/io";
import { defaultValue } from "./default-value.ts";
import { type AvroEncoder, invalidValue } from "./encoder.ts";
import { MAX_VALUE_DEPTH, nestedTooDeep } from "./errors.ts";
import { type AvroType, branchName, isObject } from "./schema.ts";
import { AvroBranch, shapeOfType, shapeOfValue, sharedShapes } from "./value.ts";

type Write = (encoder: AvroEncoder, value: unknown, depth: number) => void;
type Compiled = Map<AvroType, Write>;

/**
 * The mirror of `compileReader`. It checks each value, also takes a safe integer for a `long`,
 * and gives a missing field its default. Properties that are not fields are ignored.
 */
export function compileWriter(type: AvroType): (encoder: AvroEncoder, value: unknown) => void {
  const write = compile(type, new Map());
  return (encoder, value) => write(encoder, value, 0);
}

function compile(type: AvroType, compiled: Compiled): Write {
  const refuse = (value: unknown): never => {
    throw mismatch(branchName(type), value);
  };
  switch (type.kind) {
    case "null":
      return (_, value) => (value === null ? undefined : refuse(value));
    case "boolean":
      return (to, value) => to.writeBoolean(typeof value === "boolean" ? value : refuse(value));
    case "int":
      return (to, value) => to.writeInt(typeof value === "number" ? value : refuse(value));
    case "long":
      return (to, value) =>
        to.writeLong(
          typeof value === "bigint" || typeof value === "number" ? value : refuse(value),
        );
    case "float":
      return (to, value) => to.writeFloat(typeof value === "number" ? value : refuse(value));
    case "double":
      return (to, value) => to.writeDouble(typeof value === "number" ? value : refuse(value));
    case "string":
      return (to, value) => to.writeString(typeof value === "string" ? value : refuse(value));
    case "bytes":
      return (to, value) => to.writeBytes(value instanceof Uint8Array ? value : refuse(value));
    case "fixed":
      return (to, value) => {
        if (value instanceof Uint8Array && value.length === type.size) to.writeFixed(value);
        else throw mismatch(`${type.size} bytes`, value);
      };
    case "enum": {
      const indexes = new Map<unknown, number>(type.symbols.map((symbol, i) => [symbol, i]));
      return (to, value) => to.writeInt(indexes.get(value) ?? refuse(value));
    }
    case "array":
      return arrayWriter(compile(type.items, compiled));
    case "map":
      return mapWriter(compile(type.values, compiled));
    case "union":
      return unionWriter(type.branches, compiled);
    case "record":
      return compiled.get(type) ?? recordWriter(type, compiled);
  }
}

function arrayWriter(writeItem: Write): Write {
  return (encoder, value, depth) => {
    if (!Array.isArray(value)) throw mismatch("an array", value);
    if (depth >= MAX_VALUE_DEPTH) throw nestedTooDeep();
    if (value.length > 0) encoder.writeLong(value.length);
    for (const item of value) writeItem(encoder, item, depth + 1);
    encoder.writeLong(0);
  };
}

function mapWriter(writeItem: Write): Write {
  return (encoder, value, depth) => {
    if (!(value instanceof Map)) throw mismatch("a Map", value);
    if (depth >= MAX_VALUE_DEPTH) throw nestedTooDeep();
    if (value.size > 0) encoder.writeLong(value.size);
    for (const [key, item] of value) {
      if (typeof key !== "string") throw mismatch("a string key", key);
      encoder.writeString(key);
      writeItem(encoder, item, depth + 1);
    }
    encoder.writeLong(0);
  };
}

function unionWriter(branches: readonly AvroType[], compiled: Compiled): Write {
  const shared = sharedShapes(branches);
  const byName = new Map<string, Write>();
  const byShape = new Map<string, Write>();
  for (const [index, branch] of branches.entries()) {
    const writeBranch = compile(branch, compiled);
    const write: Write = (encoder, value, depth) => {
      encoder.writeInt(index);
      writeBranch(encoder, value, depth);
    };
    byName.set(branchName(branch), write);
    if (!shared.has(shapeOfType(branch))) byShape.set(shapeOfType(branch), write);
  }
  const long = byName.get("long");
  if (long && !byShape.has("number") && !shared.has("number")) byShape.set("number", long);
  const names = [...byName.keys()].join(" or ");
  const expected = shared.size > 0 ? `an AvroBranch of ${names}` : names;
  return (encoder, value, depth) => {
    const named = value instanceof AvroBranch;
    const write = named ? byName.get(value.branch) : byShape.get(shapeOfValue(value));
    if (!write) throw mismatch(expected, named ? value.branch : value);
    write(encoder, named ? value.value : value, depth);
  };
}

function recordWriter(type: AvroType & { kind: "record" }, compiled: Compiled): Write {
  const fields: { name: string; write: Write; fallback: unknown; inherited: boolean }[] = [];
  const write: Write = (encoder, record, depth) => {
    if (!isObject(record) || shapeOfValue(record) !== "object") throw mismatch("an object", record);
    if (depth >= MAX_VALUE_DEPTH) throw nestedTooDeep();
    for (const field of fields) {
      const absent = field.inherited && !Object.hasOwn(record, field.name);
      const value = absent ? undefined : record[field.name];
      try {
        field.write(encoder, value === undefined ? field.fallback : value, depth + 1);
      } catch (error) {
        if (!(error instanceof InvalidInputError)) throw error;
        throw invalidValue(`field ${JSON.stringify(field.name)}: ${error.message}`);
      }
    }
  };
  compiled.set(type, write);
  for (const { name, type: fieldType, attributes } of type.fields) {
    fields.push({
      name,
      write: compile(fieldType, compiled),
      fallback: defaultValue(fieldType, attributes.default),
      // Every object seems to have a `constructor` and a `__proto__`.
      inherited: name in Object.prototype,
    });
  }
  return write;
}

function mismatch(expected: string, value: unknown): InvalidInputError {
  const found =
    typeof value === "string" ? JSON.stringify(value.slice(0, 40)) : shapeOfValue(value);
  return invalidValue(`expected ${expected}, found ${found}`);
}
