import { UnsupportedError } from "@reelhouse/io";
import type * as ParquetWasm from "parquet-wasm/esm";

export type Wasm = typeof ParquetWasm;

/** A call that the wasm refused, or that made it panic. */
export class WasmFailure extends Error {}

/** Wasm memory never shrinks, so an instance that has grown past this is let go. */
const MAX_IDLE_MEMORY = 512 << 20;
/** How many times a browser can replace its instance. */
const BROWSER_SPARES = 32;

let current: Wasm | undefined;
let loading: Promise<void> | undefined;
let browserStarts: (() => Promise<Wasm>)[] | undefined;

/**
 * Runs `job` on a healthy instance, loading one first if need be. The job must be synchronous
 * and keep no wasm object: any later job may replace the instance. Only the synchronous calls of
 * parquet-wasm are safe; its streams lose errors, or never settle after one.
 */
export async function withWasm<T>(job: (wasm: Wasm) => T): Promise<T> {
  while (!current) {
    loading ??= load().finally(() => {
      loading = undefined;
    });
    await loading;
  }
  const wasm = current;
  try {
    return job(wasm);
  } finally {
    if (wasm.wasmMemory().buffer.byteLength > MAX_IDLE_MEMORY) current = undefined;
  }
}

/** Wraps a call into the wasm, so that whatever goes wrong there is a `WasmFailure`. */
export function attempt<T>(call: () => T): T {
  try {
    return call();
  } catch (cause) {
    // A panic unwinds nothing: the instance keeps the stack and the heap that the call had taken.
    const panicked = cause instanceof WebAssembly.RuntimeError || cause instanceof RangeError;
    if (panicked) current = undefined;
    const message = cause instanceof Error ? cause.message : String(cause);
    const reason = message.replace(/^((\w+ )+error: |External: |EOF: |Arrow: )+/i, "");
    throw new WasmFailure(panicked ? "the codec gave up on it" : reason, { cause });
  }
}

async function load(): Promise<void> {
  try {
    current = loadInNode() ?? (await loadInBrowser());
  } catch (cause) {
    throw new UnsupportedError("PARQUET_WASM_UNAVAILABLE", "parquet-wasm could not be loaded", {
      hint: "install parquet-wasm beside the program, or have the bundler serve its .wasm file",
      cause,
    });
  }
}

/** The Node build makes an instance each time that it is evaluated. */
function loadInNode(): Wasm | undefined {
  // Asking the process, where there is one, keeps Node's modules out of a browser's bundle.
  const modules = globalThis.process?.getBuiltinModule?.("node:module");
  if (!modules) return undefined;
  const load = modules.createRequire(import.meta.url);
  const path = load.resolve("parquet-wasm/node");
  const shared = load.cache[path];
  delete load.cache[path];
  try {
    return load(path);
  } finally {
    if (shared) load.cache[path] = shared;
    else delete load.cache[path];
  }
}

/**
 * The browser build ignores `init` once it has an instance, but finishes every `init` that began
 * before then. So the replacements are begun at once, and each waits until it is needed.
 */
async function loadInBrowser(): Promise<Wasm> {
  const wasm = await import("parquet-wasm/esm");
  if (browserStarts) return (await browserStarts.pop()?.()) ?? wasm;
  const url = new URL("parquet-wasm/esm/parquet_wasm_bg.wasm", import.meta.url);
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${response.url} answered ${response.status}`);
  const module = await WebAssembly.compile(await response.arrayBuffer());
  browserStarts = Array.from({ length: 1 + BROWSER_SPARES }, () => {
    let release = (): void => {};
    const held = new Promise<WebAssembly.Module>((resolve) => {
      release = () => resolve(module);
    });
    const started = wasm.default({ module_or_path: held });
    return async () => {
      release();
      await started;
      return wasm;
    };
  });
  return loadInBrowser();
}
