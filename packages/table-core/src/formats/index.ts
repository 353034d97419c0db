export { typeName } from "../arrow/types.ts";
export type {
  Bound,
  ColumnStatistics,
  Decoder,
  Encoder,
  FileWarning,
  Format,
  Layout,
  RowGroup,
  Selection,
  StoredColumn,
} from "./contract.ts";
export type { WrittenFile } from "./open-file.ts";
export type { OptionInput, OptionSpec, Options } from "./options.ts";
export type { ColumnPath } from "./projection.ts";
export {
  type FileReader,
  openReader,
  type PositionedBatch,
  type ReaderSetup,
  type ReadRequest,
} from "./reader.ts";
export { checkOptions, formatOfPath, listFormats, registerFormat } from "./registry.ts";
export { type RollingSetup, RollingWriter } from "./rolling-writer.ts";
export { createWriter, type FileWriter, type WriterSetup } from "./writer.ts";
