import { describe, expect, it } from "vitest";
import { contentOf } from "../../../../testing/datasets/content.ts";
import { codes, expectTrueStats } from "../../../../testing/datasets/lab.ts";
import { labelsOf } from "../../../../testing/datasets/labels.ts";
import { overtaken } from "../../../../testing/datasets/races.ts";
import { TASKS, TOP, WRIST } from "../../../../testing/recordings/index.ts";
import { conflictsOf, EDITS, newCuration, TAKES } from "./curation.ts";

const NO_CAMERAS = { cameras: {} };

it("the undo of a head is its parent, whatever the edit", async () => {
  const { warehouse, main } = await newCuration();
  const first = await contentOf(warehouse, "d");
  for (const name of [
    "delete",
    "trim",
    "relabel",
    "label",
    "remove a camera",
    "select",
    "rename a task",
  ]) {
    await EDITS[name](main);
    expect((await warehouse.undo("d")).published, name).toBe(true);
    expect(await contentOf(warehouse, "d"), name).toEqual(first);
    expect(await warehouse.rules("d"), name).toEqual([]);
  }
});

describe("the undo of a delete", () => {
  it("brings episodes back in their place, with their labels, under the later edits", async () => {
    const { warehouse, main, exported, source, videoBytes, files } = await newCuration();
    await main.label(3, { success: false });
    await warehouse.delete("d", { episodes: [1, 3] });
    await main.append("103:3");
    await main.trim(2, { start: 1 });
    await main.remove(WRIST);
    await main.rename("force", "load");
    await main.renameTask(TASKS[1], "Wipe it");
    const [bytes, packs] = [videoBytes(), files(".video").length];
    const dry = await warehouse.undo("d@3", { dryRun: true });
    expect(dry.episodes.map(({ action, episodeIndex }) => `${action} ${episodeIndex}`)).toEqual([
      "added 1",
      "added 3",
    ]);
    await warehouse.undo("d@3");
    const result = await exported("d");
    expect(result.summary).toBe("99:6,100:8,101:4@1,102:4,103:3");
    expect(result.takes[1].tasks).toEqual(["Wipe it"]);
    expect(result.rows.every((row) => "load" in row)).toBe(true);
    expectTrueStats(result);
    expect(await labelsOf(warehouse, "d")).toEqual([{}, {}, {}, { success: false }, {}]);
    expect([videoBytes(), files(".video").length]).toEqual([bytes, packs]);
    expect((await warehouse.append(source, "d")).published).toBe(false);
    expect((await warehouse.undo("d@3")).published).toBe(false);
  });

  it("conflicts with values that were replaced since, and plans again after a lost race", async () => {
    const { warehouse, store, main, takes } = await newCuration(NO_CAMERAS);
    await main.delete(0);
    await main.fill("force");
    expect(await conflictsOf(warehouse.undo("d@2"))).toEqual(["feature force 0"]);
    await warehouse.removeRules("d", [1]);
    expect(await conflictsOf(warehouse.undo("d@2"))).toEqual(["feature force 0"]);
    await warehouse.undo("d@3");
    const slow = await overtaken(store, () => main.delete(2));
    expect(await slow.undo("d@2")).toMatchObject({ published: true, attempts: 2 });
    expect(await takes("d")).toBe("99:6,100:8,102:4");
  });
});

it("an undone append stays undone, until that is undone", async () => {
  const { warehouse, main, folder, takes } = await newCuration(NO_CAMERAS);
  await main.append("103:3");
  await main.fill("reward");
  await main.rename("force", "load");
  await warehouse.undo("d@2");
  expect(await takes("d")).toBe(TAKES);
  expect((await warehouse.append(await folder(`${TAKES},103:3`), "d")).published).toBe(false);
  await warehouse.undo("d@5");
  expect(await takes("d")).toBe(`${TAKES},103:3`);
});

it("the undo of a trim keeps a later task, and conflicts with values for fewer frames", async () => {
  const { warehouse, main, exported } = await newCuration();
  await main.trim(1, { start: 2, end: 6 });
  await main.relabel(1, "Other");
  await warehouse.undo("d@2", { branch: "whole" });
  const result = await exported("d@whole");
  expect(result.summary).toBe(TAKES);
  expect(result.takes[1].tasks).toEqual(["Other"]);
  expectTrueStats(result);
  expect((await warehouse.undo("d@2", { branch: "whole" })).published).toBe(false);
  await main.fill("reward");
  expect(await conflictsOf(warehouse.undo("d@2"))).toEqual(["frames 1"]);
  expect(await warehouse.undo("d@2", { prefer: "current" })).toMatchObject({ published: false });
  expect(await warehouse.undo("d@2", { prefer: "incoming" })).toMatchObject({ totalFrames: 23 });
});

it("the undo of a removal brings a camera back beside newer video, and ends its rule", async () => {
  const { warehouse, main, on, meaning, videoBytes, exported } = await newCuration();
  await main.remove(WRIST);
  await main.film(0, TOP, 99);
  await main.trim(1, { start: 1 });
  await on("serial").film(0, TOP, 99);
  await on("serial").trim(1, { start: 1 });
  const bytes = videoBytes();
  await warehouse.undo("d@2");
  expect(await meaning("d")).toEqual(await meaning("d@serial"));
  expect((await contentOf(warehouse, "d")).stats).toEqual(
    (await contentOf(warehouse, "d@serial")).stats,
  );
  expect(videoBytes()).toBe(bytes);
  await warehouse.gc("d", { keepLast: 1, olderThan: 0 });
  expect((await exported("d")).summary).toBe("99:6,100:7@1,101:5,102:4");
});

it("the undo of a rename reaches the episodes and the rules that came later", async () => {
  const { warehouse, main, on, meaning } = await newCuration(NO_CAMERAS);
  await main.rename("action", "command");
  await main.renameTask(TASKS[0], "Stack them");
  await main.select("command", [1, 0]);
  await main.append("105:3");
  await warehouse.undo("d@2");
  await warehouse.undo("d@3");
  await main.append("108:2");
  await on("serial").select("action", [1, 0]);
  await on("serial").append("105:3,108:2");
  expect(await meaning("d")).toEqual(await meaning("d@serial"));
});

it("the undo of a reordering puts the later episodes' dimensions back too", async () => {
  const features = { action: { dtype: "float32", width: 3 } };
  const { warehouse, main, side, meaning } = await newCuration({ ...NO_CAMERAS, features });
  await main.select("action", [2, 0, 1]);
  await main.append("103:3");
  await side.append("103:3");
  await warehouse.undo("d@2");
  expect(await meaning("d")).toEqual(await meaning("d@side"));
});

it("a selection is undone once, whatever was deleted since", async () => {
  const { warehouse, main } = await newCuration(NO_CAMERAS);
  await main.select("action", [0]);
  await main.delete(1);
  expect((await warehouse.undo("d@2")).published).toBe(true);
  expect((await warehouse.undo("d@2")).published).toBe(false);
});

it("the undo of a selection conflicts with episodes that were appended under it", async () => {
  const { warehouse, main, takes } = await newCuration(NO_CAMERAS);
  await main.select("action", [0]);
  await main.append("103:3");
  expect(await conflictsOf(warehouse.undo("d@2"))).toEqual(["feature action 4"]);
  expect(codes(await warehouse.undo("d@2", { prefer: "theirs" }))).toEqual([
    "CONFLICTS_SETTLED",
    "EPISODES_LEFT_OUT",
  ]);
  await main.append("103:3");
  expect(await takes("d")).toBe(`${TAKES},103:3`);
});

it("a compaction has nothing to undo, and the first version or a dropped parent is refused", async () => {
  const { warehouse, main, side } = await newCuration(NO_CAMERAS);
  await main.append("103:3");
  await main.append("104:3");
  expect((await warehouse.compact("d")).published).toBe(true);
  expect((await warehouse.undo("d@4")).published).toBe(false);
  await expect(warehouse.undo("d@1")).rejects.toMatchObject({ code: "NOTHING_TO_UNDO" });
  await side.delete(0);
  await expect(warehouse.undo("d@side", { branch: "main" })).rejects.toMatchObject({
    code: "NOTHING_TO_UNDO",
  });
  await expect(warehouse.undo("d@3", { prefer: "mine" })).rejects.toMatchObject({
    code: "OPTION_INVALID",
  });
  await warehouse.drop("d@2");
  await expect(warehouse.undo("d@3")).rejects.toMatchObject({
    code: "MERGE_BASE_DROPPED",
    hint: expect.stringContaining("revert d@1"),
  });
});

it("the undo of a label writes no frame file, and keeps the statistics as they are", async () => {
  const { warehouse, main, files, meaning } = await newCuration(NO_CAMERAS);
  const { stats } = await contentOf(warehouse, "d");
  await main.label(0, { success: true });
  await main.set({ robot_type: "arm" });
  await main.label(1, { note: "slipped" });
  const frames = () => files().filter((path) => path.includes("/d/bucket-0/"));
  const before = frames();
  await warehouse.undo("d@2");
  await warehouse.undo("d@3");
  expect(await labelsOf(warehouse, "d")).toEqual([{}, { note: "slipped" }, {}, {}]);
  expect((await meaning("d")).info).toEqual((await meaning("d@1")).info);
  expect([frames(), (await contentOf(warehouse, "d")).stats]).toEqual([before, stats]);
});

it("a camera does not come back unasked for episodes that were appended without it", async () => {
  const { warehouse, main } = await newCuration();
  await main.remove(WRIST);
  await main.append("103:3");
  expect(await conflictsOf(warehouse.undo("d@2"))).toEqual([`feature ${WRIST} 4`]);
  expect((await warehouse.undo("d@2", { prefer: "current" })).published).toBe(false);
  expect(codes(await warehouse.undo("d@2", { prefer: "incoming" }))).toContain("FEATURE_LACKING");
});
