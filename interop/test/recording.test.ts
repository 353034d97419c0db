import type { ChildProcess } from "node:child_process";
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, it, onTestFinished, vi } from "vitest";
import { exampleWith, wordsOf } from "../../testing/cli/manual.ts";
import { reelhouse, reelhouseJson, scratchFolder } from "../../testing/cli/run.ts";
import { askPeer } from "../../testing/peers/peers.ts";
import { startRecorder } from "../../testing/peers/recorder.ts";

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
