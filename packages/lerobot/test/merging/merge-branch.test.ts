import { describe, expect, it } from "vitest";
import { codes, expectTrueStats, newLab } from "../../../../testing/datasets/lab.ts";
import { labelsOf } from "../../../../testing/datasets/labels.ts";
import { TASKS, TOP } from "../../../../testing/recordings/index.ts";
import { addScores, compareScores, everyFrame } from "../recordings/sidecars.ts";
import { conflictsOf, type Edit, newCuration, TAKES } from "./curation.ts";

const NO_CAMERAS = { cameras: {} };

it("has two parents, takes a take once, and goes on from the last merge", async () => {
  const { warehouse, main, side, exported, takes } = await newCuration();
  await main.append("103:3,104:4");
  const theirs = (await side.append("105:2,104:4")).version;
  await warehouse.trim("d", { episodes: [5], keep: { start: 1 } });
  const { version } = await warehouse.mergeBranch("d@side");
  expect(version).toMatchObject({ sequence: 5, secondParentId: theirs.id });
  expect((await warehouse.log("d@main")).map(({ sequence }) => sequence)).toEqual([5, 4, 3, 2, 1]);
  const result = await exported("d");
  expect(result.summary).toBe(`${TAKES},103:3,104:3@1,105:2`);
  expect(result.json("meta/info.json").splits).toEqual({ train: "0:7" });
  expectTrueStats(result);
  expect((await warehouse.mergeBranch("d@side")).published).toBe(false);

  await warehouse.delete("d", { episodes: [6] });
  await side.delete(0);
  await warehouse.mergeBranch("d@side");
  expect(await takes("d")).toBe("100:8,101:5,102:4,103:3,104:3@1");
  await warehouse.undo("d");
  expect(await takes("d")).toBe(`${TAKES},103:3,104:3@1`);
});

it("puts one side's video under the other's trim, and records a merge that changes nothing", async () => {
  const { warehouse, main, side, on, takes, videoBytes } = await newCuration();
  await main.trim(1, { start: 3, end: 7 });
  await side.film(1, TOP, 100);
  await on("same").trim(1, { start: 3, end: 7 });
  await on("serial").film(1, TOP, 100);
  await on("serial").trim(1, { start: 3, end: 7 });
  const bytes = videoBytes();
  await warehouse.mergeBranch("d@side");
  expect((await warehouse.mergeBranch("d@same")).published).toBe(true);
  const entries = async (ref: string) => (await warehouse.opened(ref)).entries();
  expect(await entries("d")).toEqual(await entries("d@serial"));
  expect(await takes("d")).toBe("99:6,100:4@3,101:5,102:4");
  expect(videoBytes()).toBe(bytes);
});

const CONFLICTS: [string, Edit, Edit][] = [
  ["frames 1", (on) => on.trim(1, { start: 1 }), (on) => on.trim(1, { end: 5 })],
  ["frames 1", (on) => on.trim(1, { end: 2 }), (on) => on.trim(1, { start: 5 })],
  ["episode 1", (on) => on.trim(1, { start: 1 }), (on) => on.delete(1)],
  ["episode 1", (on) => on.delete(1), (on) => on.label(1, { gold: true })],
  ["task 1", (on) => on.relabel(1, "A"), (on) => on.relabel(1, "B")],
  ["label ok 1", (on) => on.label(1, { ok: true }), (on) => on.label(1, { ok: false })],
  ["label ok", (on) => on.label(1, { ok: true }), (on) => on.label(2, { ok: "yes" })],
  [`task ${TASKS[1]}`, (on) => on.renameTask(TASKS[1], "A"), (on) => on.renameTask(TASKS[1], "B")],
  ["feature a", (on) => on.rename("force", "a"), (on) => on.rename("force", "b")],
  ["feature a", (on) => on.rename("force", "a"), (on) => on.fill("a")],
  ["feature force", (on) => on.remove("force"), (on) => on.fill("force")],
  ["feature force", (on) => on.fill("force"), (on) => on.fill("force", 1)],
  ["feature force 4", (on) => on.fill("force"), (on) => on.append("103:3")],
  ["feature action", (on) => on.select("action", [1, 0]), (on) => on.select("action", [0])],
  ["feature action", (on) => on.names("action", "a"), (on) => on.names("action", "b")],
  ["info robot_type", (on) => on.set({ robot_type: "a" }), (on) => on.set({ robot_type: "b" })],
  ["file notes.txt", (on) => on.rm("notes.txt"), (on) => on.put("notes.txt", "new")],
  ["file a", (on) => on.put("a", "file"), (on) => on.put("A/b", "under a folder")],
];

it.each(CONFLICTS)(
  "a conflict of %s publishes nothing, and is settled for either side",
  async (first, ours, theirs) => {
    const { warehouse, main, side, meaning } = await newCuration(NO_CAMERAS);
    await ours(main);
    await theirs(side);
    expect((await conflictsOf(warehouse.mergeBranch("d@side")))[0]).toBe(first);
    expect(await warehouse.log("d")).toHaveLength(3);
    await warehouse.mergeBranch("d@side", { prefer: "incoming", branch: "theirs" });
    expect(await meaning("d@theirs")).toEqual(await meaning("d@3"));
    expect(codes(await warehouse.mergeBranch("d@side", { prefer: "ours" }))).toContain(
      "CONFLICTS_SETTLED",
    );
    expect(await meaning("d")).toEqual(await meaning("d@2"));
  },
);

it("a delete does not conflict with edits of the whole dataset, and something must be left", async () => {
  const { warehouse, side, on } = await newCuration(NO_CAMERAS);
  await warehouse.delete("d", { episodes: [0, 1] });
  await side.fill("force");
  await side.fill("reward");
  await side.renameTask(TASKS[0], "Stack them");
  await warehouse.split(
    "d@side",
    [
      { dataset: "train", fraction: 0.5 },
      { dataset: "val", fraction: 0.5 },
    ],
    { label: "part" },
  );
  expect(await warehouse.mergeBranch("d@side", { dryRun: true })).toMatchObject({
    totalEpisodes: 2,
  });
  await on("rest").edit((ref, options) => warehouse.delete(ref, { ...options, episodes: [2, 3] }));
  await expect(warehouse.mergeBranch("d@rest")).rejects.toMatchObject({ code: "RESULT_EMPTY" });
  await expect(warehouse.mergeBranch("d@rest", { into: "mian" })).rejects.toMatchObject({
    code: "VERSION_NOT_FOUND",
  });
});

it("a split in a label extends to the other side's episodes, and is undone for all", async () => {
  const { warehouse, side } = await newCuration(NO_CAMERAS);
  await warehouse.split(
    "d",
    [
      { dataset: "train", fraction: 0.5 },
      { dataset: "val", fraction: 0.5 },
    ],
    { label: "part" },
  );
  const before = await labelsOf(warehouse, "d");
  await side.append("103:3,104:3");
  await warehouse.mergeBranch("d@side");
  const after = await labelsOf(warehouse, "d");
  expect(after.slice(0, 4)).toEqual(before);
  expect(
    after
      .slice(4)
      .map(({ part }) => part)
      .sort(),
  ).toEqual(["train", "val"]);
  await warehouse.undo("d@2");
  expect(await labelsOf(warehouse, "d")).toEqual(after.map(() => ({})));
  expect(await warehouse.rules("d")).toEqual([]);
});

it("keeps each frame's score", async () => {
  const { warehouse, record, exported } = await newLab();
  const scored = async (takes: string) =>
    addScores(await record({ takes, cameras: {} }), { scorer: everyFrame });
  await warehouse.import(await scored("1:6,2:6"), "d");
  await warehouse.append(await scored("3:4"), "d", { branch: "side" });
  await warehouse.trim("d@side", { episodes: [0], keep: { start: 2 } });
  await warehouse.append(await scored("4:5"), "d");
  await warehouse.mergeBranch("d@side");
  await warehouse.undo("d@4");
  const { folder, summary } = await exported("d");
  expect(summary).toBe("1:4@2,2:6,3:4");
  const { found, expected } = await compareScores(folder, everyFrame, "scores/progress.parquet");
  expect(found).toEqual(expected);
});

describe("the base", () => {
  it("is refused once it is dropped, and the two heads can still be merged", async () => {
    const { warehouse, main, side, takes } = await newCuration(NO_CAMERAS);
    await main.delete(0);
    await main.rename("force", "load");
    await side.trim(1, { start: 2 });
    await side.append("103:3");
    await side.label(2, { ok: true });
    await warehouse.gc("d", { keepLast: 1 });
    await expect(warehouse.mergeBranch("d@side")).rejects.toMatchObject({
      code: "MERGE_BASE_DROPPED",
      hint: expect.stringContaining("--no-base"),
    });
    await warehouse.mergeBranch("d@side", { noBase: true });
    expect(await takes("d")).toBe("100:6@2,101:5,102:4,103:3");
    expect(await labelsOf(warehouse, "d")).toEqual([{}, { ok: true }, {}, {}]);
    expect((await warehouse.open("d")).features.map(({ name }) => name)).not.toContain("force");
  });

  it("is both heads, after merges in both directions", async () => {
    const { warehouse, main, side, takes } = await newCuration(NO_CAMERAS);
    await main.label(0, { ok: true });
    await side.label(1, { ok: true });
    await warehouse.mergeBranch("d@3");
    await warehouse.mergeBranch("d@2", { into: "side" });
    // With either one as the base, one of these would look like no change, and be lost.
    await warehouse.label("d", { episodes: [0], unset: ["ok"] });
    await warehouse.label("d@side", { episodes: [1], unset: ["ok"] });
    await side.delete(3);
    await warehouse.mergeBranch("d@side");
    expect(await labelsOf(warehouse, "d")).toEqual([{}, {}, {}]);
    expect(await takes("d")).toBe("99:6,100:8,101:5");
  });

  it("is refused if those heads conflict", async () => {
    const { warehouse, main, side } = await newCuration(NO_CAMERAS);
    await main.label(0, { ok: true });
    await side.label(0, { ok: false });
    await warehouse.mergeBranch("d@3", { prefer: "current" });
    await warehouse.mergeBranch("d@2", { into: "side", prefer: "current" });
    await expect(warehouse.mergeBranch("d@side")).rejects.toMatchObject({
      code: "MERGE_BASE_AMBIGUOUS",
    });
    expect(await conflictsOf(warehouse.mergeBranch("d@side", { noBase: true }))).toEqual([
      "label ok 0",
    ]);
  });
});
