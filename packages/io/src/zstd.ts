import { type Zstd, zstdOn } from "./zstd/codec.ts";
import { nativeEngine } from "./zstd/native.ts";
import { wasmEngine } from "./zstd/wasm.ts";

export { type InPlaceDecoder, inPlaceDecoder } from "./zstd/in-place.ts";
export type { Zstd };

let loading: Promise<Zstd> | undefined;

/** Loads zstd once: from `node:zlib` where it has it, else as WebAssembly. */
export function loadZstd(): Promise<Zstd> {
  loading ??= Promise.resolve(nativeEngine() ?? wasmEngine()).then(zstdOn, (error: unknown) => {
    // A browser's download may succeed next time.
    loading = undefined;
    throw error;
  });
  return loading;
}
