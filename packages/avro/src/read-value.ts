import { type AvroDecoder, unpaidFields } from "./decoder.ts";
import { MAX_BUILT_ITEMS, MAX_VALUE_DEPTH, nestedTooDeep, overLimit } from "./errors.ts";
import { type AvroType, branchName } from "./schema.ts";
import {
  AvroBranch,
  type AvroRecord,
  type AvroValue,
  defineField,
  shapeOfType,
  sharedShapes,
} from "./value.ts";

type Read = (decoder: AvroDecoder, depth: number) => AvroValue;
/** Named types are compiled once, which also ends the recursion of a recursive schema. */
type Compiled = Map<AvroType, Read>;

/** Turns a type into closures, so that reading a value does not look at the schema again. */
export function compileReader(type: AvroType): (decoder: AvroDecoder) => AvroValue {
  const read = compile(type, new Map());
  return (decoder) => read(decoder, 0);
}

function compile(type: AvroType, compiled: Compiled): Read {
  switch (type.kind) {
    case "null":
      return () => null;
    case "boolean":
      return (decoder) => decoder.readBoolean();
    case "int":
      return (decoder) => decoder.readInt();
    case "long":
      return (decoder) => decoder.readLong();
    case "float":
      return (decoder) => decoder.readFloat();
    case "double":
      return (decoder) => decoder.readDouble();
    case "string":
      return (decoder) => decoder.readString();
    // Copies, so that one value kept does not keep its whole block.
    case "bytes":
      return (decoder) => decoder.readBytes().slice();
    case "fixed":
      return (decoder) => decoder.readFixed(type.size).slice();
    case "enum":
      return (decoder) => decoder.readChoice(type.symbols);
    case "array":
      return arrayReader(compile(type.items, compiled));
    case "map":
      return mapReader(compile(type.values, compiled));
    case "union":
      return unionReader(type.branches, compiled);
    case "record":
      return compiled.get(type) ?? recordReader(type, compiled);
  }
}

function readCount(decoder: AvroDecoder): number {
  const count = decoder.readCount();
  if (decoder.claimed <= MAX_BUILT_ITEMS) return count;
  throw overLimit(`an Avro block holds more than ${MAX_BUILT_ITEMS} items`, decoder.file);
}

function arrayReader(readItem: Read): Read {
  return (decoder, depth) => {
    if (depth >= MAX_VALUE_DEPTH) throw nestedTooDeep(decoder.file);
    const items: AvroValue[] = [];
    for (let count = readCount(decoder); count > 0; count = readCount(decoder)) {
      for (let i = 0; i < count; i++) items.push(readItem(decoder, depth + 1));
    }
    return items;
  };
}

function mapReader(readItem: Read): Read {
  return (decoder, depth) => {
    if (depth >= MAX_VALUE_DEPTH) throw nestedTooDeep(decoder.file);
    const map = new Map<string, AvroValue>();
    for (let count = readCount(decoder); count > 0; count = readCount(decoder)) {
      for (let i = 0; i < count; i++) map.set(decoder.readString(), readItem(decoder, depth + 1));
    }
    return map;
  };
}

function unionReader(branches: readonly AvroType[], compiled: Compiled): Read {
  const shared = sharedShapes(branches);
  const readers = branches.map((branch): Read => {
    const read = compile(branch, compiled);
    if (!shared.has(shapeOfType(branch))) return read;
    const name = branchName(branch);
    return (decoder, depth) => new AvroBranch(name, read(decoder, depth));
  });
  return (decoder, depth) => decoder.readChoice(readers)(decoder, depth);
}

function recordReader(type: AvroType & { kind: "record" }, compiled: Compiled): Read {
  const fields: { name: string; read: Read }[] = [];
  // A copy of this has every field already: one hidden class, and `__proto__` as its own.
  const template: AvroRecord = {};
  const read: Read = (decoder, depth) => {
    if (depth >= MAX_VALUE_DEPTH) throw nestedTooDeep(decoder.file);
    const before = decoder.remaining;
    const record = { ...template };
    for (const field of fields) record[field.name] = field.read(decoder, depth + 1);
    decoder.claim(unpaidFields(fields.length, before - decoder.remaining));
    return record;
  };
  compiled.set(type, read);
  for (const field of type.fields) {
    defineField(template, field.name, null);
    fields.push({ name: field.name, read: compile(field.type, compiled) });
  }
  return read;
}
