import type { Options } from "tsup";

/** Build settings of a library package. `entry` lists the modules behind its `exports`. */
export function library(entry: Record<string, string>): Options {
  return {
    entry,
    format: "esm",
    target: "es2023",
    // Checking is the job of `npm run typecheck`; here it would cover every dependency's source too.
    dts: { compilerOptions: { noCheck: true } },
    sourcemap: true,
    clean: true,
    removeNodeProtocol: false,
  };
}
