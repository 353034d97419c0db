export type { AvroCodec } from "./compression.ts";
export { AvroDecoder } from "./decoder.ts";
export { AvroEncoder } from "./encoder.ts";
export {
  type AvroBlock,
  type AvroFileInfo,
  type AvroReader,
  decodeAvro,
  openAvro,
} from "./reader.ts";
export type { AvroAttributes, AvroField, AvroSchema, AvroType } from "./schema.ts";
export { AvroBranch, type AvroRecord, type AvroValue } from "./value.ts";
export { type AvroWriteOptions, AvroWriter, encodeAvro } from "./writer.ts";
