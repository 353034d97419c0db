import type { Format } from "./contract.ts";
import type { OptionSpec } from "./options.ts";

type Codec = Pick<Format, "openDecoder" | "createEncoder">;

/** A format whose code loads when its first file is opened. */
function lazy(about: Omit<Format, keyof Codec>, load: () => Promise<Codec>): Format {
  let codec: Promise<Codec> | undefined;
  const loaded = () => {
    codec ??= load();
    return codec;
  };
  return {
    ...about,
    openDecoder: async (...args) => (await loaded()).openDecoder(...args),
    createEncoder: async (...args) => (await loaded()).createEncoder(...args),
  };
}

const flag: OptionSpec = { kind: "flag" };
const size: OptionSpec = { kind: "size" };
const choice = (...choices: string[]): OptionSpec => ({ kind: "choice", choices });
const from = (min: number): OptionSpec => ({ kind: "integer", min, max: 2 ** 31 - 1 });

const PARQUET_COMPRESSIONS = ["zstd", "none", "snappy", "gzip", "brotli", "lz4"] as const;

export function builtInFormats(): Format[] {
  return [
    lazy(
      {
        name: "parquet",
        extensions: ["parquet", "pq"],
        compressions: PARQUET_COMPRESSIONS,
        options: {
          "parquet.enable.dictionary": flag,
          "parquet.arrow-schema": flag,
          "fields.*.compression": choice(...PARQUET_COMPRESSIONS),
          "fields.*.encoding": choice(
            "plain",
            "dictionary",
            "delta-binary-packed",
            "delta-length-byte-array",
            "delta-byte-array",
            "byte-stream-split",
          ),
        },
      },
      () => import("./parquet.ts"),
    ),
    lazy(
      {
        name: "mosaic",
        extensions: ["mosaic"],
        compressions: ["zstd", "none"],
        options: {
          "mosaic.num-buckets": from(1),
          "mosaic.stats-columns": { kind: "list" },
          "mosaic.row-group-max-size": size,
          "mosaic.max-dict-entries": from(0),
          "mosaic.max-dict-total-bytes": { kind: "size", zero: true },
          "mosaic.page-size-threshold": { kind: "size", zero: true },
          "mosaic.dotted-structs": flag,
          "mosaic.max-decoded-size": size,
        },
      },
      () => import("./mosaic.ts"),
    ),
  ];
}
