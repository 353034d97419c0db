import { mergeConfig } from "vitest/config";
import base from "../vitest.base.ts";

export default mergeConfig(base, { test: { testTimeout: 600_000, hookTimeout: 600_000 } });
