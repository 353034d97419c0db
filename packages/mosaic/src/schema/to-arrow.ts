import * as arrow from "apache-arrow";
import { type Field, type ScalarType, TypeId } from "./field.ts";

export function schemaToArrow(fields: readonly Field[]): arrow.Schema {
  // Passing the dictionaries, of which there are none, spares Arrow a walk over every field.
  return new arrow.Schema(fields.map(fieldToArrow), new Map(), new Map());
}

function fieldToArrow(field: Field): arrow.Field {
  return new arrow.Field(field.name, typeToArrow(field), field.nullable);
}

export function typeToArrow({ type, children }: Field): arrow.DataType {
  if (type.kind === "scalar") return scalarToArrow(type);
  const fields = children.map(fieldToArrow);
  if (type.kind === "map") {
    const entries = new arrow.Field(type.entriesName, new arrow.Struct(fields), false);
    const map = new arrow.Map_(entries);
    // That constructor renames all three fields.
    Object.assign(entries, { name: type.entriesName });
    for (const [i, field] of fields.entries()) Object.assign(field, { name: children[i]?.name });
    return map;
  }
  const [element] = fields;
  return type.kind === "list" && element ? new arrow.List(element) : new arrow.Struct(fields);
}

function scalarToArrow(type: ScalarType): arrow.DataType {
  switch (type.id) {
    case TypeId.Boolean:
      return new arrow.Bool();
    case TypeId.Int8:
      return new arrow.Int8();
    case TypeId.Int16:
      return new arrow.Int16();
    case TypeId.Int32:
      return new arrow.Int32();
    case TypeId.Int64:
      return new arrow.Int64();
    case TypeId.Float32:
      return new arrow.Float32();
    case TypeId.Float64:
      return new arrow.Float64();
    case TypeId.Date:
      return new arrow.DateDay();
    case TypeId.Time:
      return new arrow.TimeMillisecond();
    case TypeId.Utf8:
      return new arrow.Utf8();
    case TypeId.Binary:
      return new arrow.Binary();
    case TypeId.Decimal:
      return new arrow.Decimal(type.scale, type.precision, 128);
    default: {
      const zone = type.zone || null;
      if (type.precision === 3) return new arrow.TimestampMillisecond(zone);
      if (type.precision === 6) return new arrow.TimestampMicrosecond(zone);
      return new arrow.TimestampNanosecond(zone);
    }
  }
}
