import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { bytesSource } from "@reelhouse/io";
import { openParquet } from "@reelhouse/parquet";
import { expect, it } from "vitest";
import { random } from "../../../../testing/datasets/fixtures.ts";
import { codes, type Lab, newLab } from "../../../../testing/datasets/lab.ts";
import { TOP } from "../../../../testing/recordings/index.ts";
import { checkFolder } from "../../src/index.ts";
import { addScores, compareScores, everyFrame, type Scorer } from "../recordings/sidecars.ts";

const PATH = "scores/progress.parquet";
const sparse: Scorer = (take, step) => (take === 2 || step % 3 === 1 ? undefined : take + step / 8);
const record = (lab: Lab, takes: string) => lab.record({ takes, cameras: {} });

async function expectScores(lab: Lab, ref: string, scorer = everyFrame, path = PATH, options = {}) {
  const { folder } = await lab.exported(ref, options);
  const { found, expected } = await compareScores(folder, scorer, path);
  expect(found).toEqual(expected);
  return folder;
}

it("keeps each frame's score through every edit, and writes LeRobot's footer", async () => {
  const lab = await newLab();
  const { warehouse } = lab;
  const spec = { scorer: sparse, info: '{"model":"m"}' };
  await warehouse.import(await addScores(await record(lab, "1:6,2:6,3:6,4:6"), spec), "d");
  await warehouse.delete("d", { episodes: [0] });
  await warehouse.trim("d", { episodes: [1], keep: { start: 2, end: 5 } });
  await warehouse.append(await addScores(await record(lab, "5:4,3:6"), spec), "d");
  await warehouse.compact("d");
  const folder = await expectScores(lab, "d", sparse);
  const file = await openParquet(bytesSource(readFileSync(join(folder, PATH)), PATH));
  expect(file.rowGroups.map(({ numRows }) => numRows)).toEqual([2, 4, 3]);
  expect(file.metadata.get("lerobot.scores.info")).toBe(spec.info);
  expect(JSON.parse(file.metadata.get("lerobot.scores.dataset") ?? "")).toEqual({
    repo_id: "lab/pick",
    total_episodes: 4,
    total_frames: 19,
  });
  await expectScores(lab, "d", sparse, PATH, { episodes: [1, 3], format: "v2.1" });
  await expectScores(lab, "d", sparse, PATH, { episodes: [0] });

  await warehouse.split("d", [
    { dataset: "a", episodes: [0, 1] },
    { dataset: "b", episodes: [2, 3] },
  ]);
  await warehouse.merge("m", ["b", "a", "d@1"]);
  await warehouse.revert("d@2");
  for (const ref of ["a", "m", "d"]) await expectScores(lab, ref, sparse);
  await warehouse.gc("d", { keepLast: 1, olderThan: 0 });
  await expectScores(lab, "d", sparse);
  expect((await warehouse.verify("d")).ok).toBe(true);
});

it("links the stored scores in an edit, and rewrites none", async () => {
  const lab = await newLab();
  await lab.warehouse.import(await addScores(await record(lab, "1:6,2:6,3:6")), "d");
  await lab.warehouse.delete("d", { episodes: [0] });
  await lab.warehouse.trim("d", { episodes: [0], keep: { start: 2 } });
  const parts = lab.files(".parquet").filter((path) => path.includes("d__scores"));
  expect([parts.length, new Set(parts.map((path) => statSync(path).ino)).size]).toEqual([3, 1]);
});

it("takes new scores of known episodes that have since been trimmed and renumbered", async () => {
  const lab = await newLab();
  const { warehouse } = lab;
  const robot = await record(lab, "1:6,2:7,3:8");
  await warehouse.import(robot, "d");
  await warehouse.delete("d", { episodes: [0] });
  await warehouse.trim("d", { episodes: [1], keep: { start: 3 } });
  expect(await warehouse.append(await addScores(robot), "d")).toMatchObject({
    published: true,
    change: "scored 2 episodes",
    totalEpisodes: 2,
  });
  expect((await warehouse.diff("d@3", "d")).files.added).toEqual([PATH]);
  const exported = await expectScores(lab, "d");
  for (const folder of [robot, exported]) {
    expect((await warehouse.append(folder, "d")).published).toBe(false);
  }

  await addScores(exported, { scorer: (take, step) => (take === 3 ? -step - 1 : undefined) });
  expect((await warehouse.append(exported, "d")).change).toBe("scored 1 episode");
  const both: Scorer = (take, step) => (take === 3 ? -step - 1 : everyFrame(take, step));
  await expectScores(lab, "d", both);
  await warehouse.append(await record(lab, "1:6"), "d", { restore: true });
  await expectScores(lab, "d", (take, step) => (take === 1 ? undefined : both(take, step)));
});

it("keeps them on their frames when a trimmed export is imported, or restored", async () => {
  const lab = await newLab();
  const { warehouse } = lab;
  await warehouse.import(await addScores(await record(lab, "1:9,2:9")), "d");
  await warehouse.trim("d", { episodes: [0], keep: { start: 3 } });
  const { folder } = await lab.exported("d");
  await warehouse.import(folder, "d");
  await expectScores(lab, "d");
  await warehouse.delete("d", { episodes: [0] });
  await warehouse.append(folder, "d", { restore: true });
  await warehouse.trim("d", { episodes: [1], keep: { start: 2 } });
  const later: Scorer = (take, step) => take + step;
  await warehouse.append(await addScores(folder, { scorer: later }), "d");
  await expectScores(lab, "d", later);
});

it("says when a folder's scores replace others, and not when they are the first or the same", async () => {
  const lab = await newLab();
  await lab.warehouse.import(await record(lab, "1:3,3:3"), "d");
  const older = await addScores(await record(lab, "1:3"), {});
  const newer = await addScores(await record(lab, "1:3,3:3"), { scorer: sparse });
  const said = async (folder: string) =>
    (await lab.warehouse.append(folder, "d")).warnings.map(({ message }) => message);
  expect([await said(newer), await said(newer)]).toEqual([[], []]);
  expect(await said(older)).toEqual([expect.stringMatching(/replaces other scores of 1 episode$/)]);
  // What has been replaced does not come back, whatever happens to the episode.
  await lab.warehouse.trim("d", { episodes: [0], keep: { start: 1 } });
  for (const folder of [newer, older]) {
    expect((await lab.warehouse.append(folder, "d")).published).toBe(false);
  }
  await lab.warehouse.import(newer, "d");
  expect((await lab.warehouse.append(older, "d")).published).toBe(false);
});

it("never mixes the values of two scorers", async () => {
  const lab = await newLab();
  const { warehouse } = lab;
  const first = await addScores(await record(lab, "1:3,2:3"));
  await warehouse.import(first, "d");
  const other = await addScores(await record(lab, "3:3"), { info: '{"model":2}' });
  expect(codes(await warehouse.append(other, "d"))).toEqual(["SCORES_RENAMED"]);
  expect((await warehouse.append(other, "d")).published).toBe(false);
  const only =
    (...takes: number[]): Scorer =>
    (take, step) =>
      takes.includes(take) ? everyFrame(take, step) : undefined;
  await expectScores(lab, "d", only(1, 2));
  await expectScores(lab, "d", only(3), "scores/progress-2.parquet");

  await addScores(first, { info: '{"model":3}', scorer: () => 7 });
  expect(codes(await warehouse.append(first, "d"))).toEqual(["SCORES_REPLACED"]);
  await expectScores(lab, "d", (take) => (take < 3 ? 7 : undefined));
});

it("takes scores from each folder of a plan, also for an episode that two have", async () => {
  const lab = await newLab();
  const folders = [await record(lab, "1:3,2:4"), await addScores(await record(lab, "3:5,2:4,1:3"))];
  const plan = await lab.warehouse.plan(folders, "d");
  for (let task = 0; task < plan.tasks; task++) await lab.warehouse.stage(plan.ref, task);
  await lab.warehouse.commit(plan.ref);
  await expectScores(lab, "d");
});

it("keeps the scores of the episodes that salvage keeps", async () => {
  const lab = await newLab();
  const folder = await lab.record({ takes: "1:4,2:4,3:4", cameras: { [TOP]: { newFileAt: [1] } } });
  await addScores(folder);
  rmSync(join(folder, `videos/${TOP}/chunk-000/file-000.mp4`));
  await lab.warehouse.import(folder, "d", { salvage: true });
  expect(await lab.takes("d")).toBe("2:4,3:4");
  await expectScores(lab, "d");
});

it.each([
  ["more episodes", "1:4,2:4,3:4", "2:4,3:4"],
  ["other lengths", "1:4,2:6", "2:6,1:4"],
  ["a shorter last episode", "1:4,2:3", "1:4,5:6"],
])("leaves out a file that was made for %s", async (_, scored, takes) => {
  const lab = await newLab();
  const [other, folder] = [await addScores(await record(lab, scored)), await record(lab, takes)];
  mkdirSync(join(folder, "scores"));
  copyFileSync(join(other, PATH), join(folder, PATH));
  expect((await checkFolder(folder)).findings).toMatchObject([
    { code: "SCORES_LEFT_OUT", file: PATH },
  ]);
  expect(codes(await lab.warehouse.import(folder, "d"))).toEqual(["SCORES_LEFT_OUT"]);
  expect(existsSync(join((await lab.exported("d")).folder, PATH))).toBe(false);
});

it("takes the scores of a folder that has grown since, but no unfinished run", async () => {
  const lab = await newLab();
  const files = {
    [PATH]: readFileSync(join(await addScores(await record(lab, "1:4")), PATH)),
    "scores/.next.parquet.parts/manifest.json": "{}",
    "scores/notes.parquet": "no table",
  };
  const outcome = await lab.warehouse.import(await lab.record({ takes: "1:4,2:5", files }), "d");
  expect(outcome.warnings[0]?.message).toContain("of an unfinished scoring run");
  const reader = await lab.warehouse.open("d");
  expect((await reader.files()).map(({ path }) => path)).toEqual(["scores/notes.parquet"]);
  expect(await reader.scores()).toEqual([{ path: PATH, columns: ["pair", "value"], episodes: 1 }]);
  await expectScores(lab, "d", (take, step) => (take === 1 ? everyFrame(take, step) : undefined));
});

it.each([1, 2, 3])("follows an older progress file with shuffled rows, seed %i", async (seed) => {
  const [lab, next] = [await newLab(), random(seed)];
  const path = "sarm_progress.parquet";
  const arrange = <T>(rows: T[]) => rows.toSorted(() => next() - 0.5);
  await lab.warehouse.import(
    await addScores(await record(lab, "1:9,3:5,4:7"), { path, arrange }),
    "d",
  );
  await lab.warehouse.delete("d", { episodes: [Math.floor(next() * 3)] });
  await lab.warehouse.trim("d", { episodes: [0, 1], keep: { start: 1 + Math.floor(next() * 3) } });
  await expectScores(lab, "d", everyFrame, path);
});

it("shows each score to SQL, in the version's numbering", async () => {
  const lab = await newLab();
  const folder = await addScores(await record(lab, "1:4,2:4,3:4"));
  await addScores(folder, { path: `scores/it's "odd".parquet`, scorer: sparse });
  await lab.warehouse.import(folder, "d");
  await lab.warehouse.trim("d", { episodes: [1], keep: { start: 3 } });
  const where = "episode_index IN (SELECT episode_index FROM scores_progress WHERE value < 200)";
  await lab.warehouse.delete("d", { where });
  const rows = async (query: string) => (await lab.warehouse.sql("d", query)).toArray();
  const joined = `SELECT value, "observation.state"[1] * 100 + "observation.state"[2] AS own
    FROM frames JOIN scores_progress USING (index, episode_index, frame_index) ORDER BY index`;
  expect(await rows(joined)).toEqual(
    [203, 300, 301, 302, 303].map((value) => ({ value, own: value })),
  );
  expect(await rows(`SELECT count(*) AS n FROM "scores_it's ""odd"""`)).toEqual([{ n: 3n }]);
});
