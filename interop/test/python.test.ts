// The Python package's own tests and the manual's examples, on the oldest Python that it accepts.
import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, it, vi } from "vitest";
import { exampleWith, root } from "../../testing/cli/manual.ts";
import { scratchFolder } from "../../testing/cli/run.ts";
import { runPeer } from "../../testing/peers/peers.ts";

const tests = join(root, "python", "tests");
beforeAll(() => void vi.stubEnv("PYTHONPATH", join(root, "python")));

it.each(readdirSync(tests).filter((name) => name.startsWith("test_")))("%s", async (name) => {
  await runPeer("python", "python", ["-m", "unittest", "discover", "-s", tests, "-p", name]);
});

it("the manual's examples print what their comments say", async () => {
  const folder = scratchFolder();
  symlinkSync(join(root, "examples"), join(folder, "examples"));
  vi.stubEnv("REELHOUSE_CACHE", join(folder, "cache"));
  const code =
    exampleWith("docs/python.md", "import reelhouse") +
    exampleWith("docs/python.md", "ReelhouseError");
  const script = `import os, sys; os.chdir(sys.argv[1])\n${code}`;
  const printed = await runPeer("python", "python", ["-c", script, folder]);
  const promised = [...code.matchAll(/print\(.*\) {2}# (.*)$/gm)].map((match) => match[1]);
  expect(printed.trimEnd().split("\n")).toEqual(promised);
});
