import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

// Workspace packages resolve to their sources, so a package's tests need no build of the others.
const conditions = ["@reelhouse/source", "node"];

export default defineConfig({
  resolve: { conditions },
  ssr: { resolve: { conditions } },
  test: {
    include: ["test/**/*.test.ts"],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Loading Arrow and the wasm modules once per worker, not per file, keeps the suite quick.
    isolate: false,
    // The default leaves a core idle, and these tests often wait for the disk or for a child.
    maxWorkers: Math.max(2, availableParallelism()),
  },
});
