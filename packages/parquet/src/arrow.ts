import {
  Data,
  DataType,
  Dictionary,
  Field,
  FixedSizeList,
  LargeList,
  List,
  Map_,
  makeData,
  RecordBatch,
  RecordBatchReader,
  RecordBatchStreamWriter,
  Schema,
  Struct,
} from "apache-arrow";

/** The footer key under which Arrow writers keep the schema that Parquet's types cannot express. */
export const ARROW_SCHEMA_KEY = "ARROW:schema";
export const FIELD_ID_KEY = "PARQUET:field_id";

/** Arrow's constructor takes time quadratic in the columns, and confuses those of one name. */
export function batchOf(schema: Schema, data: Data): RecordBatch {
  const empty = new RecordBatch(new Schema([]), makeData({ type: new Struct([]), children: [] }));
  return Object.assign(empty, { schema, data });
}

/** Arrow forgets the null count of a sliced column of nulls, and then writes IPC that is invalid. */
export function nullsOf(type: DataType, length: number): Data {
  const slice = (_: number, rows: number): Data => nullsOf(type, rows);
  return Object.defineProperty(new Data(type, 0, length, length), "slice", { value: slice });
}

/** The class of `Data.values`. A dictionary's own `ArrayType` is that of its entries. */
export function arrayTypeOf(type: DataType): DataType["ArrayType"] {
  return DataType.isDictionary(type) ? type.indices.ArrayType : type.ArrayType;
}

export function encodeIpc(schema: Schema, batches: readonly RecordBatch[]): Uint8Array {
  const writer = new RecordBatchStreamWriter();
  writer.reset(undefined, schema);
  for (const batch of batches) writer.write(batch);
  return writer.finish().toUint8Array(true);
}

export function decodeIpcSchema(stream: Uint8Array): Schema {
  return RecordBatchReader.from(stream).open().schema;
}

/** The value of `ARROW:schema`: an IPC schema message in base64. */
export function encodeSchemaHint(schema: Schema): string {
  const stream = encodeIpc(schema, []);
  const end = 8 + new DataView(stream.buffer, stream.byteOffset).getInt32(4, true);
  let text = "";
  for (let at = 0; at < end; at += 8192) {
    text += String.fromCharCode(...stream.subarray(at, Math.min(at + 8192, end)));
  }
  return btoa(text);
}

function withType(field: Field, type: DataType, name = field.name): Field {
  if (type === field.type && name === field.name) return field;
  return new Field(name, type, field.nullable, field.metadata);
}

/** The nested type `type` with other children. */
function withChildren(type: DataType, children: Field[]): DataType {
  const [child] = children;
  if (!child || children.every((field, i) => field === type.children[i])) return type;
  if (DataType.isList(type)) return new List(child);
  if (DataType.isLargeList(type)) return new LargeList(child);
  if (DataType.isFixedSizeList(type)) return new FixedSizeList(type.listSize, child);
  return DataType.isMap(type) ? new Map_(child, type.keysSorted) : new Struct(children);
}

/** Replaces each type without children, in the order of the Parquet leaves. */
export function mapLeafTypes(field: Field, replace: (type: DataType) => DataType): Field {
  const type: DataType = field.type;
  if (DataType.isDictionary(type)) {
    const values = replace(type.dictionary);
    if (values === type.dictionary) return field;
    return withType(field, new Dictionary(values, type.indices, type.id, type.isOrdered));
  }
  if (!type.children) return withType(field, replace(type));
  const children = type.children.map((child) => mapLeafTypes(child, replace));
  return withType(field, withChildren(type, children));
}

export function someType(type: DataType, test: (type: DataType) => boolean): boolean {
  return test(type) || (type.children ?? []).some((child) => someType(child.type, test));
}
