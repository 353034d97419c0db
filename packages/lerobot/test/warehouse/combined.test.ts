// Cases in which two features meet, and which the random model does not reach.
import { writeFileSync } from "node:fs";
import { tableFromArrays } from "apache-arrow";
import { describe, expect, it } from "vitest";
import { newLab } from "../../../../testing/datasets/lab.ts";
import { idsOf, labelsOf } from "../../../../testing/datasets/labels.ts";
import { robotLab } from "../../../../testing/datasets/robot.ts";
import { labelledMp4, labels, TOP, WRIST } from "../../../../testing/recordings/index.ts";

const worded = (task: string, takes = [1, 2]) => takes.map((take) => ({ take, length: 5, task }));
const HALVES = ["train", "val"].map((dataset) => ({ dataset, fraction: 0.5 }));

describe("a changed episode", () => {
  it.each(["undo", "revert"])("is asked about again after %s, under a rule", async (back) => {
    const { warehouse, record, exported } = await newLab();
    await warehouse.import(await record({ takes: worded("Old") }), "d");
    await warehouse.removeFeature("d", WRIST);
    const folder = await record({ takes: worded("New") });
    await warehouse.append(folder, "d", { changed: "update" });
    await (back === "undo" ? warehouse.undo("d@3") : warehouse.revert("d@2"));
    await expect(warehouse.append(folder, "d")).rejects.toMatchObject({ code: "EPISODES_DIFFER" });
    await warehouse.append(folder, "d", { changed: "update" });
    expect((await exported("d")).takes.flatMap(({ tasks }) => tasks)).toEqual(["New", "New"]);
  });

  it("is answered for in appendEpisode", async () => {
    const { warehouse } = await newLab();
    const rows = tableFromArrays({ action: Float32Array.of(1, 2, 4) });
    const add = (task: string, changed?: "keep" | "update" | "add") =>
      warehouse.appendEpisode("d", { rows, task, fps: 10 }, { changed });
    await add("First");
    await warehouse.label("d", { episodes: [0], set: { ok: true } });
    await expect(add("Second")).rejects.toMatchObject({ code: "EPISODES_DIFFER" });
    await add("Second", "update");
    await add("Third", "keep");
    await add("Fourth", "add");
    for (const task of ["First", "Second", "Third", "Fourth"]) {
      expect((await add(task)).published, task).toBe(false);
    }
    expect(await (await warehouse.open("d")).episodes()).toMatchObject([
      { tasks: ["Second"], labels: { ok: true } },
      { tasks: ["Fourth"] },
    ]);
  });

  it("keeps its label and its replaced video through an update of the other camera", async () => {
    const { warehouse, record, exported, path } = await newLab();
    const raw = await record({ takes: worded("Old") });
    await warehouse.import(raw, "d");
    await warehouse.label("d", { episodes: [1], set: { ok: true } });
    const video = path("top.mp4");
    writeFileSync(video, labelledMp4(labels(2, 5, 0), { fps: 30, gop: 4 }));
    await warehouse.replaceVideo("d", video, { episode: 1, camera: TOP });
    await warehouse.renameFeature("d", WRIST, "observation.images.hand");
    const top = async () => (await (await warehouse.opened("d")).entries())[1].pictures.get(TOP);
    const [ids, replaced] = [await idsOf(warehouse, "d"), await top()];
    const cameras = { [TOP]: {}, [WRIST]: { gop: 3 } };
    const folder = await record({ takes: worded("New"), cameras });
    await warehouse.append(folder, "d", { changed: "update" });
    await warehouse.compact("d", { joinPacks: true });
    for (const again of [raw, folder]) {
      expect((await warehouse.append(again, "d")).published).toBe(false);
    }
    expect([await idsOf(warehouse, "d"), await top()]).toEqual([ids, replaced]);
    expect(await labelsOf(warehouse, "d")).toEqual([{}, { ok: true }]);
    expect((await exported("d")).takes.flatMap(({ tasks }) => tasks)).toEqual(["New", "New"]);
  });
});

describe("an episode that comes back, or comes with a merge,", () => {
  it.each([false, true])(
    "is not mixed in after a selection whose rule has ended",
    async (grows) => {
      const { warehouse, robot, joints } = await robotLab({ takes: "1:4,2:4,3:4", names: null });
      await warehouse.append(await robot("4:4", { names: null }), "d", { branch: "side" });
      await warehouse.delete("d", { episodes: [0] });
      await warehouse.selectDimensions("d", "action", "3-0");
      await warehouse.removeRules("d", 1);
      if (grows) {
        await warehouse.append(await robot("5:4", { joints: [3, 2, 1, 0], names: null }), "d");
        await warehouse.delete("d", { episodes: [0, 1] });
      }
      for (const bring of [() => warehouse.undo("d@3"), () => warehouse.mergeBranch("d@side")]) {
        await expect(bring()).rejects.toMatchObject({ code: "MERGE_CONFLICT" });
      }
      expect(await joints()).toEqual(["3,2,1,0"]);
    },
  );

  it("gets a side of a split that was made meanwhile", async () => {
    const { warehouse, robot } = await robotLab({ takes: "1:2,2:2,3:2" });
    await warehouse.delete("d", { episodes: [0] });
    await warehouse.append(await robot("4:2"), "d", { branch: "side" });
    await warehouse.split("d", HALVES, { label: "split" });
    await warehouse.undo("d@2");
    await warehouse.mergeBranch("d@side");
    const sides = (await labelsOf(warehouse, "d")).map(({ split }) => split);
    expect(sides.sort()).toEqual(["train", "train", "val", "val"]);
  });

  it("has the labels that it had when a branch deleted it", async () => {
    const { warehouse, monday } = await robotLab({ takes: "1:2,2:2" });
    await warehouse.label("d", { episodes: [0], set: { ok: false }, branch: "side" });
    await warehouse.delete("d@side", { episodes: [0] });
    await warehouse.label("d", { episodes: [1], set: { ok: true } });
    await warehouse.mergeBranch("d@side");
    await warehouse.append(monday, "d", { restore: true });
    expect(await labelsOf(warehouse, "d")).toEqual([{ ok: true }, { ok: false }]);
  });
});
