/** One implementation of zstd. Results own their whole `ArrayBuffer`. */
export interface Engine {
  compress(bytes: Uint8Array, level: number): Uint8Array;
  /** Decodes one whole frame; undefined if it is damaged or holds more than `capacity` bytes. */
  decompress(frame: Uint8Array, capacity: number): Uint8Array | undefined;
}

/** Reaches Node's modules without an import, which a browser bundler would try to resolve. */
export function nodeProcess(): NodeJS.Process | undefined {
  const host: NodeJS.Process | undefined = globalThis.process;
  return typeof host?.getBuiltinModule === "function" ? host : undefined;
}
