import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { scratchFolder } from "../../../testing/cli/run.ts";
import { cachedFolder } from "../src/cache/cached-folder.ts";

// Whoever waits counts its pauses, so without them an owner soon seems to have stalled.
vi.mock("node:timers/promises", () => ({ setTimeout: async () => {} }));

it("takes over from a builder that stalls, whose half of a folder is never used", async () => {
  const cache = scratchFolder();
  vi.stubEnv("REELHOUSE_CACHE", cache);
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.unstubAllEnvs().useRealTimers());
  const version = { dataset: { name: "d" }, stored: { id: "v1", sequence: 1 } } as never;
  const ask = (name: string, meanwhile = async () => {}) =>
    cachedFolder(
      version,
      { kind: "test", options: {} },
      async (folder) => {
        for (const file of ["a", "b"]) {
          mkdirSync(folder, { recursive: true });
          writeFileSync(join(folder, file), name);
          if (file === "a") await meanwhile();
        }
        return name;
      },
      undefined,
    );

  const stalled = await ask("first", async () => {
    expect(await ask("second")).toMatchObject({ built: true });
  });
  expect(stalled).toMatchObject({ built: false, result: "second" });
  const texts = ["a", "b"].map((file) => readFileSync(join(stalled.folder, file), "utf8"));
  expect(texts).toEqual(["second", "second"]);
  expect(readdirSync(join(cache, "versions"))).toHaveLength(1);
});
