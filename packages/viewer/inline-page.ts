import type { Plugin } from "esbuild";
import { pageFiles } from "./src/page-files.ts";

/** Puts the finished page in the place of the module that builds it, so a bundle needs no assets. */
export const inlinePage: Plugin = {
  name: "inline-page",
  setup(build) {
    build.onLoad({ filter: /viewer[\\/]src[\\/]page-files\.ts$/ }, async () => ({
      contents: `export const pageFiles = async () => (${JSON.stringify(await pageFiles())});`,
    }));
  },
};
