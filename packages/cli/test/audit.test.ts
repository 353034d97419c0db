import { join } from "node:path";
import { expect, it } from "vitest";
import { jsonOf, reelhouse, scratchFolder } from "../../../testing/cli/run.ts";
import { writeRecording } from "../../../testing/recordings/index.ts";

it("audits a name as a folder until a dataset has it, and then says which it took", async () => {
  const cwd = scratchFolder();
  const run = (...args: string[]) =>
    reelhouse(args, { cwd, env: { REELHOUSE_CACHE: join(cwd, "cache") } });
  await writeRecording(join(cwd, "d"), { takes: "1:20,2:20,3:20", cameras: {} });
  await writeRecording(join(cwd, "other"), { takes: "1:20,2:20,3:20,1:20", cameras: {} });
  expect((await run("audit", "d")).stdout).toMatch(/^d: .* 3 episodes/m);
  await run("import", "other", "d");
  const both = await run("audit", "d", "--json");
  expect(both.stderr).toContain("NAME_IS_ALSO_A_FOLDER");
  expect(jsonOf([], both)[3]).toMatchObject({
    episode_index: 3,
    flags: ["DUPLICATE"],
    duplicate_of: 0,
  });
  expect((await run("audit", "./d")).stdout).toMatch(/^\.\/d: .* 3 episodes/m);
});
