import type { Options } from "tsup";

/** Build settings of a library package. `entry` lists the modules behind its `exports`. */
export function library(entry: Record<string, string>): Options {
  return {
    entry,
    format: "esm",
    target: "es2023",
    dts: true,
    sourcemap: true,
    clean: true,
    removeNodeProtocol: false,
  };
}
