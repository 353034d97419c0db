import { defineConfig } from "tsup";
import { inlinePage } from "../viewer/inline-page.ts";

// One bundle holds the workspace packages, so the command installs alone. Each command's code is
// a chunk that loads on use. The two wasm packages stay outside: their binaries load from disk.
export default defineConfig({
  entry: { main: "src/main.ts" },
  format: "esm",
  target: "node20",
  splitting: true,
  minifyWhitespace: true,
  minifySyntax: true,
  clean: Boolean(process.env.TURBO_HASH),
  removeNodeProtocol: false,
  // Bundled CommonJS dependencies call `require` for Node's own modules.
  banner: {
    js: 'import { createRequire as __requireFrom } from "node:module"; const require = __requireFrom(import.meta.url);',
  },
  esbuildPlugins: [inlinePage],
  esbuildOptions(options) {
    options.conditions = ["@reelhouse/source", "module"];
  },
});
