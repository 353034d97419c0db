import { type ByteSink, type ByteSource, UnsupportedError } from "@reelhouse/io";
import type { Schema } from "apache-arrow";
import type {
  MosaicReader,
  MosaicReaderOptions,
  MosaicWriter,
  MosaicWriterOptions,
} from "./api.ts";

export type * from "./api.ts";

export async function createMosaicWriter(
  _sink: ByteSink,
  _schema: Schema,
  _options: MosaicWriterOptions = {},
): Promise<MosaicWriter> {
  throw new UnsupportedError("NOT_IMPLEMENTED", "the Mosaic writer is not built yet");
}

export async function openMosaic(
  _source: ByteSource,
  _options: MosaicReaderOptions = {},
): Promise<MosaicReader> {
  throw new UnsupportedError("NOT_IMPLEMENTED", "the Mosaic reader is not built yet");
}
