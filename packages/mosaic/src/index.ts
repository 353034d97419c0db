export type * from "./api.ts";
export { openMosaic } from "./read/reader.ts";
export { createMosaicWriter } from "./write/writer.ts";
