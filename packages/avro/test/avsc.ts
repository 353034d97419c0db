import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import avsc from "avsc";
import type { AvroSchema, AvroValue } from "../src/index.ts";

const long = avsc.types.LongType.__with({
  fromBuffer: (bytes: Buffer) => bytes.readBigInt64LE(),
  toBuffer: (value: bigint) => Buffer.from(BigInt64Array.of(value).buffer),
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value: unknown) => typeof value === "bigint",
  compare: (a: bigint, b: bigint) => Number(a - b),
});

// Unwrapped, avsc would choose a union's branch by `typeof`, and knows no bigint.
const typeOf = (schema: AvroSchema) =>
  avsc.Type.forSchema(schema, { registry: { long }, wrapUnions: true });

function toAvsc(type, value) {
  switch (type.typeName) {
    case "bytes":
    case "fixed":
      return Buffer.from(value);
    case "array":
      return value.map((item) => toAvsc(type.itemsType, item));
    case "map":
      return Object.fromEntries([...value].map(([k, item]) => [k, toAvsc(type.valuesType, item)]));
    case "record":
      return Object.fromEntries(type.fields.map((f) => [f.name, toAvsc(f.type, value[f.name])]));
    case "union:wrapped":
      return value === null ? null : { [type.types[1].branchName]: toAvsc(type.types[1], value) };
    default:
      return value;
  }
}

/** The binary form of each record, as avsc writes it. Unions must be `["null", other]`. */
export function avscRecords(schema: AvroSchema, records: AvroValue[]): Buffer {
  const type = typeOf(schema);
  return Buffer.concat(records.map((record) => type.toBuffer(toAvsc(type, record))));
}

/** A container from avsc, with each value in the field `v` of a record: streams cannot hold null. */
export async function avscFile(schema: AvroSchema, values: AvroValue[], codec: string) {
  const type = typeOf(boxed(schema));
  const encoder = new avsc.streams.BlockEncoder(type, { codec, blockSize: 64, writeHeader: true });
  return buffer(Readable.from(values.map((v) => toAvsc(type, { id: 1, v }))).pipe(encoder));
}

/** The records of a container, as avsc reads them and then writes them again. */
export async function avscRead(bytes: Uint8Array): Promise<Buffer> {
  let type: avsc.Type;
  const parseHook = (schema) => {
    type = typeOf(schema);
    return type;
  };
  const decoder = new avsc.streams.BlockDecoder({ parseHook });
  const records = await Readable.from([Buffer.from(bytes)])
    .pipe(decoder)
    .toArray();
  return Buffer.concat(records.map((record) => type.toBuffer(record)));
}

/** The id gives each record a byte: avsc drops a block without any. */
export const boxed = (schema: AvroSchema) => ({
  type: "record",
  name: "Box",
  fields: [
    { name: "id", type: "int" },
    { name: "v", type: schema },
  ],
});
