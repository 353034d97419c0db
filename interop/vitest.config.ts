import { mergeConfig } from "vitest/config";
import base from "../vitest.base.ts";

export default mergeConfig(base, {
  test: {
    testTimeout: 600_000,
    hookTimeout: 600_000,
    // Test files run side by side, and PyTorch's threads would spin for the cores that those hold.
    env: { OMP_NUM_THREADS: "1" },
  },
});
