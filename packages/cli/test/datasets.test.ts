import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { BIN, scratchFolder, reelhouse as spawned } from "../../../testing/cli/run.ts";
import { readTakes, TOP, writeRecording } from "../../../testing/recordings/index.ts";
import { reelhouse, reelhouseJson } from "./in-process.ts";

async function imported(spec = { takes: "100:5,101:8,102:4" }) {
  const cwd = scratchFolder();
  const options = { cwd, env: { REELHOUSE_WAREHOUSE: "" } };
  await writeRecording(join(cwd, "first"), spec);
  const version = await reelhouseJson(["import", "first", "d"], options);
  return {
    cwd,
    version,
    run: (line: string) => reelhouse(line.split(" "), options),
    json: (line: string) => reelhouseJson(line.split(" "), options),
  };
}

describe("with --json", () => {
  it("a publishing command, show and log describe versions alike", async () => {
    const { cwd, json, version: first } = await imported();
    expect(first).toMatchObject({
      version_sequence: 1,
      parent_version_id: null,
      frames_snapshot_id: 1,
      total_episodes: 3,
      total_frames: 17,
    });
    expect(await json("delete d --episodes 0-1 --dry-run")).toMatchObject({
      published: false,
      version_id: null,
      total_frames: 4,
    });
    const { published, dry_run, warnings, ...second } = await json(
      "trim d --episodes 1 --keep 2:-1 -m why --tag cut",
    );
    expect(second).toMatchObject({
      version_sequence: 2,
      parent_version_id: first.version_id,
      total_frames: 14,
      message: "why",
    });
    expect(await json("append first d")).toMatchObject({
      ...second,
      published: false,
      change: expect.any(String),
    });
    expect(await json("show d@cut")).toMatchObject({
      ...second,
      fps: 30,
      features: { [TOP]: { dtype: "video" } },
    });
    expect(await json("log d")).toEqual([
      second,
      expect.objectContaining({ version_id: first.version_id }),
    ]);
    expect(await json("split d a=0,2 b=100%")).toMatchObject([
      { total_episodes: 2 },
      { total_episodes: 1 },
    ]);
    await json("export b out --format v2.1");
    expect(await readTakes(join(cwd, "out"))).toMatchObject({ summary: "101:5@2", faults: [] });
  });
});

it("types labels, lists them in a dry run and a diff, and moves a name only by force", async () => {
  const { run, json } = await imported();
  const line = "label d --episodes 1 ok=false n=9007199254740993 by:text=7 note=a=b --tag seen";
  const labels = { ok: false, n: expect.any(Number), by: "7", note: "a=b" };
  expect((await json(`${line} --dry-run`)).episodes).toEqual([
    { episode_index: 1, episode_id: expect.any(String), action: "changed", labels },
  ]);
  await json(line);
  const unset = { ok: null, n: null, by: null, note: null };
  expect((await json("show d --episodes")).episodes.map((episode) => episode.labels)).toEqual([
    unset,
    labels,
    unset,
  ]);
  expect((await run("diff d@1 d --json")).stdout).toContain('"after": 9007199254740993');
  expect((await run("diff d@1 d")).stdout).toContain(
    "~ episode 1: ok unset -> false; n unset -> 9007199254740993",
  );
  expect((await run("split d a=70% b=30% --label side --tag seen")).stderr).toContain(
    "NAME_IN_USE",
  );
  expect(await json("split d a=70% b=30% --label side --tag seen --force")).toMatchObject({
    change: "split by side: 2 a, 1 b",
    names: ["seen"],
  });
  expect(await json("tag d@1 seen --force")).toMatchObject({ names: ["seen"] });
});

describe("a failure", () => {
  it("names the file, the cause and the way out, and publishes nothing", async () => {
    const { cwd, run, json } = await imported();
    await writeRecording(join(cwd, "broken"), { takes: "7:3" });
    rmSync(join(cwd, "broken/videos", TOP), { recursive: true });
    mkdirSync(join(cwd, "occupied"));
    writeFileSync(join(cwd, "occupied/notes.txt"), "mine");
    const cases = {
      "import occupied d": /info\.json/,
      "import nowhere d": /nowhere/,
      "append broken d": /observation\.images\.top/,
      "export d@7 out": /7/,
      "export d occupied": /occupied/,
    };
    for (const [line, cause] of Object.entries(cases)) {
      const { status, stdout, stderr } = await run(line);
      expect([status, stdout], line).toEqual([1, ""]);
      expect(stderr).toMatch(cause);
      expect(stderr).toMatch(
        /^error: .*\n( {2}- .*\n)* {2}file: .*\n {2}hint: .*\n {2}code: [A-Z_]+\n$/,
      );
    }
    expect(await json("log d")).toHaveLength(1);
    expect([existsSync(join(cwd, "out")), readdirSync(join(cwd, "occupied"))]).toEqual([
      false,
      ["notes.txt"],
    ]);
  });

  it.skipIf(process.platform === "win32")("to write leaves the last version", async () => {
    const { cwd, json } = await imported();
    await writeRecording(join(cwd, "long"), { takes: "7:900" });
    const limited = ["-c", 'trap "" XFSZ; ulimit -f 40; exec "$@"', "sh", process.execPath, BIN];
    const { status, stderr } = spawnSync(
      "sh",
      [...limited, "append", "long", "d", "--warehouse", "warehouse"],
      { cwd, encoding: "utf8" },
    );
    expect([status, stderr]).toEqual([
      1,
      expect.stringMatching(/^error: .*\n {2}file: .*warehouse.*\n {2}hint: /),
    ]);
    expect(await json("verify d")).toMatchObject({ ok: true, versions: ["d@1"] });
  });

  it.each([
    "delete d",
    "delete d --episodes 5-2",
    "trim d --episodes 1",
    "gc d --older-than 5",
    "export d",
  ])("of usage, as in `%s`, exits with 2", async (line) => {
    const { status, stderr } = await spawned(line.split(" "), { cwd: scratchFolder() });
    expect([status, stderr]).toEqual([2, expect.stringMatching(/^error: /)]);
  });
});

it("prints users' text without its control characters", async () => {
  const { run } = await imported({ takes: [{ take: 1, length: 2, task: "red\x1b[31m\nalert" }] });
  const { stdout } = await run("show d --episodes");
  expect(stdout).toContain("red\\u001b[31m\\nalert");
  expect(stdout).not.toContain("\x1b");
});
