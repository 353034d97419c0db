import type { ChildProcess } from "node:child_process";
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { openWarehouse } from "@reelhouse/lerobot";
import { afterAll, expect, it, onTestFinished, vi } from "vitest";
import { exampleWith, wordsOf } from "../../testing/cli/manual.ts";
import { reelhouse, reelhouseJson, scratchFolder } from "../../testing/cli/run.ts";
import { askPeer } from "../../testing/peers/peers.ts";
import { startRecorder } from "../../testing/peers/recorder.ts";
import { readParquetRows, TASKS } from "../../testing/recordings/index.ts";
import { judgeLabelled, judgePainted, REFERENCE_TOOLS } from "./datasets/studio.ts";

const ROBOT = "recordings/today";
const CAMERA = "observation.images.top";

const recorder = startRecorder();
afterAll(() => recorder.close());

const filesIn = (folder: string, extension: string) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((path) => path.endsWith(extension))
    .map((path) => join(folder, path));

const bytesOf = (files: string[]) => files.reduce((sum, file) => sum + statSync(file).size, 0);

const statsOf = (folder: string) =>
  JSON.parse(readFileSync(join(folder, "meta/stats.json"), "utf8"))[CAMERA];

function newLab() {
  const cwd = scratchFolder();
  const run = (...args: string[]) => reelhouseJson(args, { cwd });
  return {
    cwd,
    run,
    folder: join(cwd, ROBOT),
    packs: () => filesIn(join(cwd, "warehouse"), ".video"),
  };
}

it("follows a recorder that discards a take, is killed in a save, and is resumed", async () => {
  const { cwd, run, folder } = newLab();
  let [child, printed]: [ChildProcess | undefined, string] = [undefined, ""];
  const watch = reelhouse(
    [...wordsOf(exampleWith("docs/appending.md", "--watch")).slice(1), "--json"],
    {
      cwd,
      onStart(started) {
        child = started;
        started.stdout?.on("data", (chunk) => {
          printed += chunk;
        });
      },
    },
  );
  onTestFinished(() => void child?.kill("SIGKILL"));
  const versions = () =>
    printed
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const published = (last: object) =>
    vi.waitFor(() => expect(versions().at(-1)).toMatchObject(last), { timeout: 60_000 });
  let episodes = 0;
  const record = async (take: string) => {
    await recorder.record(take);
    await published({ total_episodes: ++episodes });
  };
  const finish = async () => {
    await recorder.ask("finish");
    await published({ change: expect.stringContaining("camera statistics") });
  };

  await recorder.ask("start", { folder, metadata_buffer_size: 2 });
  await record("100:12");
  await recorder.ask("film", { take: 900, length: 20 });
  await recorder.ask("discard");
  await record("101:9");
  await record("102:12");
  await finish();

  await recorder.ask("start", { folder, resume: true });
  await record("103:9");
  await recorder.ask("film", { take: 901, length: 9 });
  await recorder.ask("kill", { videos: 1 });
  expect(await run("append", ROBOT, "killed")).toMatchObject({ total_episodes: 4 });
  const refused = await reelhouse(["import", ROBOT, "other"], { cwd });
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining("reelhouse append") });

  // LeRobot now writes over the killed session's files, so that only the dataset has take 103.
  await recorder.ask("start", { folder, resume: true });
  await recorder.record("104:9,105:9");
  await published({ total_episodes: 6 });
  await finish();
  child?.kill("SIGINT");
  expect((await watch).status).toBe(0);

  expect(await run("append", ROBOT, "pick-place")).toMatchObject({ published: false });
  expect(await run("verify", "pick-place")).toMatchObject({ ok: true });
  await run("export", "pick-place", "out");
  const [verdict] = await askPeer("lerobot", "lerobot_judge.py", [
    { folder: join(cwd, "out"), stats: true },
  ]);
  expect(verdict).toMatchObject({ summary: "100:12,101:9,102:12,103:9,104:9,105:9", faults: [] });
});

it("stores each of the recorder's packets once, and cuts them again for a repair", async () => {
  const exports = [];
  for (const options of [
    { codec: "libsvtav1" },
    { codec: "h264", gop: 10, streaming_encoding: true },
  ]) {
    const { cwd, run, folder, packs } = newLab();
    await recorder.ask("start", { folder, ...options });
    for (const take of ["100:150", "101:125", "102:163"]) {
      await recorder.record(take);
      await run("append", ROBOT, "pick-place");
    }
    await recorder.ask("finish");
    await run("append", ROBOT, "pick-place");
    await run("import", ROBOT, "pick-place", "--branch", "imported");
    expect(bytesOf(packs()) / bytesOf(filesIn(folder, ".mp4"))).toBeLessThan(1.1);

    for (const pack of packs()) rmSync(pack);
    expect(await run("repair", "pick-place", "--from", ROBOT)).toMatchObject({ ok: true });
    await run("export", "pick-place", "out");
    const [ours, theirs] = [statsOf(join(cwd, "out")), statsOf(folder)];
    expect(ours.count).toEqual(theirs.count);
    for (const stat of ["min", "max", "mean", "std"]) {
      expect(ours[stat][0][0][0], stat).toBeCloseTo(theirs[stat][0][0][0], 5);
    }
    exports.push({ folder: join(cwd, "out"), equals: folder });
  }
  const verdict = { summary: "100:150,101:125,102:163", faults: [] };
  expect(await askPeer("lerobot", "lerobot_judge.py", exports)).toMatchObject([verdict, verdict]);
});

// Last, since the recorder keeps to the reference paint.
it("keeps each take once, with its label, through a week of recording and editing", async () => {
  const { cwd, run, folder } = newLab();
  const [reworded, rewarded, thinned] = ["a", "b", "c"].map((name) => join(cwd, name));
  const start = async (options: object) => {
    if (REFERENCE_TOOLS) await recorder.ask("paint_with", { tools: REFERENCE_TOOLS });
    await recorder.ask("start", options);
  };
  const warehouse = await openWarehouse(join(cwd, "warehouse"));
  const label = (episode: number, take: number) =>
    warehouse.label("d", { episodes: [episode], set: { take } });

  await start({ folder });
  await recorder.record("100:12,101:9");
  await run("append", ROBOT, "d");
  await label(0, 100);
  await label(1, 101);
  await warehouse.selectDimensions("d", "action", "3,0-1");
  await recorder.record("102:12,103:8");
  await recorder.ask("finish");
  await run("append", ROBOT, "d");
  await label(2, 102);
  await warehouse.renameTask("d", TASKS[0], "Stack them");
  await warehouse.trim("d", { episodes: [1], keep: { start: 2 } });
  await warehouse.delete("d", { episodes: [3] });
  await run("split", "d", "train=50%", "val=50%", "--label", "split");
  await run("export", "d", "early");

  await recorder.ask("edit", { job: { source: folder, folder: reworded, task: "Sort" } });
  await recorder.ask("edit", { job: { source: reworded, folder: rewarded, add: "reward" } });
  await recorder.ask("edit", { job: { source: folder, folder: thinned, delete: [0] } });
  const refused = await reelhouse(["append", reworded, "d"], { cwd });
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining("--changed") });
  await run("append", reworded, "d", "--changed", "update");
  await run("append", rewarded, "d", "--changed", "keep");
  await run("append", thinned, "d", "--changed", "update");

  await start({ folder, resume: true });
  await recorder.record("105:9");
  await recorder.ask("film", { take: 901, length: 9 });
  await recorder.ask("kill", { videos: 1 });
  await run("append", ROBOT, "d");
  await label(3, 105);
  await start({ folder, resume: true });
  await recorder.record("106:10");
  await recorder.ask("finish");
  await run("append", ROBOT, "d");
  await label(4, 106);
  for (const again of [folder, reworded, rewarded, thinned, join(cwd, "early")]) {
    expect((await warehouse.append(again, "d")).published, again).toBe(false);
  }

  await run("export", "d", "out");
  const expected = [
    { take: 100, first: 0, length: 12, task: "Sort" },
    { take: 101, first: 2, length: 7, task: "Sort" },
    { take: 102, first: 0, length: 12, task: "Sort" },
    { take: 105, first: 0, length: 9, task: "Stack them" },
    { take: 106, first: 0, length: 10, task: TASKS[1] },
  ];
  const judge = REFERENCE_TOOLS ? judgePainted : judgeLabelled;
  expect(await judge([join(cwd, "out")])).toEqual([expected]);
  const [table] = filesIn(join(cwd, "out/meta/episodes"), ".parquet");
  expect(await readParquetRows(table)).toMatchObject(
    expected.map(({ take }) => ({ take, split: expect.stringMatching(/^(train|val)$/) })),
  );
});
