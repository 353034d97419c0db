import { UnsupportedError } from "@reelhouse/io";
import type { VarintWriter } from "@reelhouse/varint";
import type { ByteInput } from "../bytes/input.ts";
import { writeString } from "../bytes/output.ts";
import { encodeUtf8 } from "../bytes/utf8.ts";
import { corrupt } from "../errors.ts";
import * as types from "../schema/field.ts";
import { type Field, type ScalarType, type SchemaLimits, TypeId } from "../schema/field.ts";
import { encodeName, NameDecoder } from "./front-coding.ts";

/** A field whose name is filled in once the whole run of front-coded names is read. */
export type UnnamedField = Omit<Field, "name"> & { name: string };

const NO_CHILDREN: readonly Field[] = [];

/** Writes a field's type id, nullability and parameters. */
export function encodeDescriptor(output: VarintWriter, field: Field, limits: SchemaLimits): void {
  const { type, children } = field;
  const nested = { list: TypeId.List, map: TypeId.Map, struct: TypeId.Struct };
  output.writeByte(type.kind === "scalar" ? type.id : nested[type.kind]);
  output.writeByte(field.nullable ? 1 : 0);
  if (type.kind === "scalar") {
    if (type.precision > 0) output.writeUint32(type.precision);
    if (type.id === TypeId.Decimal) output.writeUint32(type.scale >>> 0);
    if (type.id === TypeId.ZonedTimestamp) writeString(output, type.zone);
    return;
  }
  if (type.kind === "map") writeString(output, type.entriesName);
  if (type.kind === "struct") output.writeUint32(children.length);
  const names = children.map(({ name }) => encodeUtf8(name));
  for (const [i, child] of children.entries()) {
    if (type.kind === "struct") {
      limits.addName(names[i]?.length ?? 0);
      encodeName(output, names, i);
    } else {
      writeString(output, child.name);
    }
    encodeDescriptor(output, child, limits);
  }
}

function decodeDescriptor(
  input: ByteInput,
  limits: SchemaLimits,
  depth: number,
  name = "",
): UnnamedField {
  limits.addField(depth);
  const id = input.readByte();
  const flag = input.readByte();
  if (flag > 1) throw corrupt("MOSAIC_BAD_SCHEMA", `a field has nullability ${flag}`);
  const nullable = flag === 1;
  switch (id) {
    case TypeId.List: {
      const element = decodeDescriptor(input, limits, depth + 1, input.readString());
      return { name, nullable, type: { kind: "list" }, children: [element] };
    }
    case TypeId.Map: {
      const entriesName = input.readString();
      const key = decodeDescriptor(input, limits, depth + 1, input.readString());
      if (key.type.kind !== "scalar") throw corrupt("MOSAIC_BAD_SCHEMA", "a MAP has nested keys");
      const value = decodeDescriptor(input, limits, depth + 1, input.readString());
      return { name, nullable, type: { kind: "map", entriesName }, children: [key, value] };
    }
    case TypeId.Struct: {
      const count = input.readUint32();
      if (count === 0) throw corrupt("MOSAIC_BAD_SCHEMA", "a STRUCT has no fields");
      const children = decodeFields(input, count, new NameDecoder(limits), limits, depth + 1);
      return { name, nullable, type: { kind: "struct" }, children };
    }
    default:
      return { name, nullable, type: decodeScalarType(input, id), children: NO_CHILDREN };
  }
}

/** Reads `count` front-coded names, each followed by its descriptor. */
export function decodeFields(
  input: ByteInput,
  count: number,
  names: NameDecoder,
  limits: SchemaLimits,
  depth: number,
): Field[] {
  const fields: UnnamedField[] = [];
  for (let i = 0; i < count; i++) {
    names.read(input);
    fields.push(decodeDescriptor(input, limits, depth));
  }
  const strings = names.strings();
  fields.forEach((field, i) => {
    field.name = strings[i] ?? "";
  });
  return fields;
}

const WITHOUT_PARAMETERS = new Map<number, ScalarType>(
  [
    types.BOOLEAN,
    types.INT8,
    types.INT16,
    types.INT32,
    types.INT64,
    types.FLOAT32,
    types.FLOAT64,
    types.DATE,
    types.UTF8,
    types.BINARY,
  ].map((type) => [type.id, type]),
);

function decodeScalarType(input: ByteInput, id: number): ScalarType {
  switch (id) {
    // Arrow has no use for a declared length, nor for a time's precision.
    case TypeId.Char:
    case TypeId.VarChar:
      input.readUint32();
      return types.UTF8;
    case TypeId.FixedBinary:
    case TypeId.VarBinary:
      input.readUint32();
      return types.BINARY;
    case TypeId.Time:
      input.readUint32();
      return types.TIME;
    case TypeId.Decimal: {
      const precision = input.readUint32();
      if (precision < 1 || precision > 38) {
        throw corrupt("MOSAIC_BAD_SCHEMA", `a decimal has precision ${precision}`);
      }
      // The scale is the low byte, signed.
      return types.decimalType(precision, (input.readUint32() << 24) >> 24);
    }
    case TypeId.Timestamp:
      return types.timestampType(input.readUint32(), "");
    case TypeId.ZonedTimestamp:
      return types.timestampType(input.readUint32(), input.readString());
    default: {
      const type = WITHOUT_PARAMETERS.get(id);
      if (type) return type;
      throw new UnsupportedError("MOSAIC_UNKNOWN_TYPE", `a column has the unknown type id ${id}`, {
        hint: "the file is damaged, or comes from a newer writer",
      });
    }
  }
}
