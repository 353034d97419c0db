/** Reaches Node's modules without an import, which a browser bundler would try to resolve. */
export function nodeProcess(): NodeJS.Process | undefined {
  const host: NodeJS.Process | undefined = globalThis.process;
  return typeof host?.getBuiltinModule === "function" ? host : undefined;
}
