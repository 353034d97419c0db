import { attempt, type Wasm } from "../wasm/instance.ts";
import type { ParquetCompression, ParquetEncoding } from "./options.ts";

export interface Settings {
  readonly compression: ParquetCompression;
  readonly dictionary: boolean;
  readonly encoding: ParquetEncoding | undefined;
}

const WASM_CODECS = {
  none: "UNCOMPRESSED",
  snappy: "SNAPPY",
  gzip: "GZIP",
  brotli: "BROTLI",
  lz4: "LZ4_RAW",
  zstd: "ZSTD",
} as const;

/** Has the wasm write an IPC stream as a whole file of one row group. */
export function writeFile(wasm: Wasm, ipc: Uint8Array, settings: Settings): Uint8Array {
  return attempt(() => {
    const table = wasm.Table.fromIPCStream(ipc);
    let properties = new wasm.WriterPropertiesBuilder()
      .setCompression(wasm.Compression[WASM_CODECS[settings.compression]])
      .setDictionaryEnabled(settings.dictionary)
      .setStatisticsEnabled(wasm.EnabledStatistics.Chunk)
      .setMaxRowGroupSize(2 ** 31 - 1);
    if (settings.encoding) properties = properties.setEncoding(wasm.Encoding[settings.encoding]);
    return wasm.writeParquet(table, properties.build());
  });
}
