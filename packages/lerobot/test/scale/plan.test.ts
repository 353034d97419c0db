import { readdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { FileStore } from "@reelhouse/io/node";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { contentOf } from "../../../../testing/datasets/content.ts";
import { staggered, TAKES } from "../../../../testing/datasets/folders.ts";
import { codes, expectTrueStats, type Lab, newLab } from "../../../../testing/datasets/lab.ts";
import { TOP, WRIST } from "../../../../testing/recordings/index.ts";
import { openWarehouse, type Plan } from "../../src/index.ts";

/** Each task through a handle of its own, as on another machine, and the last one first. */
async function stageAll({ store }: Lab, { ref, missing }: Plan) {
  for (const task of missing.toReversed()) await (await openWarehouse(store)).stage(ref, task);
}

const framesFiles = (lab: Lab) => lab.files().filter((file) => file.includes("/d/bucket-0/"));

/** Stages and commits, and proves that the tasks wrote all files of the frames. */
async function run(lab: Lab, plan: Plan) {
  await stageAll(lab, plan);
  const staged = framesFiles(lab);
  const outcome = await (await openWarehouse(lab.store)).commit(plan.ref);
  expect(framesFiles(lab)).toEqual(staged);
  expect(await lab.warehouse.plans("d")).toEqual([]);
  return outcome;
}

describe("a plan of one folder", () => {
  it("has a task for each MP4 where the cameras never change file together, and equals the import", async () => {
    const lab = await newLab();
    const source = await staggered(lab);
    const plan = await lab.warehouse.plan(source, "d", { taskBytes: 1 });
    expect(plan).toMatchObject({ tasks: 6, totalEpisodes: 6, sources: [source] });
    expect(await lab.warehouse.list()).toEqual([]);
    expect(await run(lab, plan)).toMatchObject({
      published: true,
      version: { sequence: 1, operation: "import" },
    });

    await lab.warehouse.import(source, "single");
    expect(await contentOf(lab.warehouse, "d")).toEqual(await contentOf(lab.warehouse, "single"));
    expect(await lab.takes("d")).toBe(TAKES);
    expect((await lab.warehouse.verify("d")).ok).toBe(true);
  });

  it("equals the import of a salvaged folder, whose rows are numbered afresh", async () => {
    const lab = await newLab();
    const source = await lab.record({ takes: "1:3,2:4,3:5", format: "v2.1" });
    rmSync(join(source, "data/chunk-000/episode_000000.parquet"));
    // Two numbers now share a text, so the later tasks move up.
    const texts = ["Same", "Same", "Third"].map((task, task_index) =>
      JSON.stringify({ task_index, task }),
    );
    writeFileSync(join(source, "meta/tasks.jsonl"), `${texts.join("\n")}\n`);
    await expect(lab.warehouse.plan(source, "d")).rejects.toMatchObject({ code: "FOLDER_DAMAGED" });
    expect(lab.files()).toEqual([]);
    await run(lab, await lab.warehouse.plan(source, "d", { salvage: true }));
    await lab.warehouse.import(source, "single", { salvage: true });
    expect(await contentOf(lab.warehouse, "d")).toEqual(await contentOf(lab.warehouse, "single"));
    expect((await contentOf(lab.warehouse, "d")).frames.task_index.join("")).toBe("000011111");
  });

  it("has no task for what is stored, and its commit reads no video again", async () => {
    const lab = await newLab();
    const source = await staggered(lab);
    await lab.warehouse.import(source, "d");
    const phases = new Set();
    const onProgress = ({ phase }) => phases.add(phase);
    const plan = await lab.warehouse.plan(source, "d", { onProgress });
    expect([plan.tasks, phases.delete("comparing video")]).toEqual([0, true]);
    expect(await lab.warehouse.commit(plan.ref, { onProgress })).toMatchObject({
      version: { sequence: 2 },
    });
    expect(phases).not.toContain("comparing video");
    await expect(lab.warehouse.commit(plan.ref)).rejects.toMatchObject({ code: "PLAN_NOT_FOUND" });
  });
});

describe("a plan of many folders", () => {
  it("equals an import and appends, with each repeated episode once", async () => {
    const lab = await newLab();
    const sources = [
      await lab.record({ takes: "1:3,1:3,4:2", format: "v2.1", files: { "README.md": "first" } }),
      await lab.record({
        takes: "2:4,1:3,1:3,1:3",
        plainLists: true,
        files: { "README.md": "second", "b.txt": "b" },
      }),
      await lab.record("2:4"),
      await lab.record({ takes: "3:5", features: { force: { dtype: "float32" } } }),
    ];
    // The takes that follow one another in an MP4 have other packets.
    const plan = await lab.warehouse.plan([...sources, sources[0]], "d", { changed: "add" });
    expect(codes(plan)).toEqual(expect.arrayContaining(["REPEATS_LEFT_OUT", "FEATURE_ADDED"]));
    await run(lab, plan);
    for (const source of sources) await lab.warehouse.append(source, "single", { changed: "add" });
    const head = await lab.exported("d", { without: ["force"] });
    expect(head.summary).toBe("1:3,1:3,4:2,2:4,1:3,3:5");
    expectTrueStats(head);
    const [ours, theirs] = [
      await contentOf(lab.warehouse, "d"),
      await contentOf(lab.warehouse, "single"),
    ];
    // Sums that are merged in another order may differ in their last bit.
    const rounded = ({ stats }) =>
      JSON.parse(stats, (_, value) => (typeof value === "number" ? value.toPrecision(10) : value));
    expect({ ...ours, stats: rounded(ours) }).toEqual({ ...theirs, stats: rounded(theirs) });
  });

  it("refuses one that does not fit, and writes nothing", async () => {
    const lab = await newLab();
    const sources = [await lab.record("1:3"), await lab.record({ takes: "2:3", fps: 25 })];
    await expect(lab.warehouse.plan(sources, "d")).rejects.toMatchObject({
      code: "FEATURES_INCOMPATIBLE",
      file: sources[1],
    });
    expect(lab.files()).toEqual([]);
  });

  it("appends under the dataset's names, without what it has or has deleted", async () => {
    const lab = await newLab();
    await lab.warehouse.import(await lab.record("1:3,2:3"), "d");
    await lab.warehouse.delete("d", { episodes: [0] });
    await lab.warehouse.renameFeature("d", WRIST, "hand");
    await lab.warehouse.renameFeature("d", "observation.state", "joints");
    const sources = [await lab.record("1:3,3:4"), await lab.record("2:3,3:4,4:2")];
    const outcome = await run(lab, await lab.warehouse.plan(sources, "d", { append: true }));
    expect([outcome.change, codes(outcome)]).toEqual([
      "added 2 episodes",
      expect.arrayContaining(["EPISODES_WERE_DELETED"]),
    ]);
    await lab.warehouse.renameFeature("d", "hand", WRIST);
    await lab.warehouse.renameFeature("d", "joints", "observation.state");
    expect(await lab.takes("d")).toBe("2:3,3:4,4:2");
    expect(await run(lab, await lab.warehouse.plan(sources, "d", { append: true }))).toMatchObject({
      published: false,
    });
  });
});

describe("stage", () => {
  it("keeps one copy of a task that runs twice, at once or later", async () => {
    const lab = await newLab();
    const { ref } = await lab.warehouse.plan(await lab.record("1:3"), "d");
    const twins = await Promise.all(
      [0, 1].map(async () => (await openWarehouse(lab.store)).stage(ref, 1)),
    );
    expect(twins.map(({ written }) => written).sort()).toEqual([false, true]);
    expect(await lab.warehouse.stage(ref, 1)).toMatchObject({ written: false });
    expect(lab.files(".video")).toHaveLength(2);
    await expect(lab.warehouse.stage(ref, 2)).rejects.toMatchObject({
      code: "TASK_NOT_FOUND",
      hint: "its tasks are 0 to 1",
    });
  });

  it("neither lists the folder nor opens another task's files", async () => {
    const lab = await newLab();
    const source = await staggered(lab);
    const { ref } = await lab.warehouse.plan(source, "d", { taskBytes: 1 });
    const spies = (["open", "list"] as const).map((method) =>
      vi.spyOn(FileStore.prototype, method),
    );
    onTestFinished(() => void vi.restoreAllMocks());
    for (const [task, file] of [
      [0, "data/chunk-000/file-000.parquet"],
      [2, `videos/${TOP}/chunk-000/file-001.mp4`],
    ] as const) {
      for (const spy of spies) spy.mockClear();
      await lab.warehouse.stage(ref, task);
      const touched = spies.flatMap(({ mock }) =>
        mock.calls.filter((_, at) => mock.contexts[at].uri("") === source).map(([path]) => path),
      );
      expect(new Set(touched)).toEqual(new Set(["meta/info.json", file]));
    }
  });

  it("refuses a file that has changed since the plan, as commit does any", async () => {
    const lab = await newLab();
    const source = await lab.record("1:3");
    const { ref } = await lab.warehouse.plan(source, "d");
    await lab.warehouse.stage(ref, 1);
    utimesSync(join(source, "data/chunk-000/file-000.parquet"), 5, 5);
    const refusal = (detail) => ({ code: "SOURCE_CHANGED", details: [detail] });
    await expect(lab.warehouse.stage(ref, 0)).rejects.toMatchObject(
      refusal("data/chunk-000/file-000.parquet has been modified"),
    );

    const second = await lab.warehouse.plan(source, "d");
    await stageAll(lab, second);
    writeFileSync(join(source, ".DS_Store"), "");
    await lab.warehouse.commit(second.ref, { dryRun: true });
    utimesSync(join(source, "meta/stats.json"), 5, 5);
    await expect(lab.warehouse.commit(second.ref)).rejects.toMatchObject(
      refusal("meta/stats.json has been modified"),
    );
    expect(await lab.warehouse.list()).toEqual([]);
  });
});

describe("commit", () => {
  it("names the missing tasks, and gc leaves the staged ones alone", async () => {
    const lab = await newLab();
    const plan = await lab.warehouse.plan(await staggered(lab), "d", { taskBytes: 1 });
    for (const task of [1, 2]) await lab.warehouse.stage(plan.ref, task);
    await expect(lab.warehouse.commit(plan.ref)).rejects.toMatchObject({
      code: "TASKS_MISSING",
      message: `${plan.ref} lacks 4 of its 6 tasks: 0,3-5`,
    });
    expect(await lab.warehouse.gc("d", { olderThan: 60_000 })).toMatchObject({
      files: 0,
      revoked: [],
    });
    expect(await lab.warehouse.plans("d")).toMatchObject([
      { ref: plan.ref, missing: [0, 3, 4, 5] },
    ]);
    await run(lab, plan);
    expect(await lab.warehouse.gc("d", { olderThan: 0 })).toMatchObject({ files: 0, revoked: [] });
    expect(await lab.takes("d")).toBe(TAKES);
  });

  it("publishes once when it runs twice at once", async () => {
    const lab = await newLab();
    const plan = await lab.warehouse.plan(await lab.record("1:3"), "d");
    await stageAll(lab, plan);
    const results = await Promise.allSettled(
      [0, 1].map(async () => (await openWarehouse(lab.store)).commit(plan.ref)),
    );
    expect(results.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
    expect([(await lab.warehouse.log("d")).length, await lab.takes("d")]).toEqual([1, "1:3"]);
  });

  it("imports over a new head only by force, and appends after one, with the staged packs", async () => {
    const lab = await newLab();
    const replacing = await lab.warehouse.plan(await lab.record("1:3"), "d");
    const adding = await lab.warehouse.plan(await lab.record("2:4"), "d", { append: true });
    for (const plan of [replacing, adding]) await stageAll(lab, plan);
    await lab.warehouse.import(await lab.record("3:2"), "d");
    const packs = lab.files(".video");
    await expect(lab.warehouse.commit(replacing.ref)).rejects.toMatchObject({ code: "HEAD_MOVED" });
    await lab.warehouse.commit(replacing.ref, { force: true });
    await lab.warehouse.commit(adding.ref);
    expect([await lab.takes("d"), lab.files(".video")]).toEqual(["1:3,2:4", packs]);
  });

  it("refuses a tag that is a branch's name, also in a dry run", async () => {
    const lab = await newLab();
    const plan = await lab.warehouse.plan(await lab.record("1:3"), "d", { branch: "side" });
    await stageAll(lab, plan);
    for (const tag of ["main", "side"]) {
      await expect(lab.warehouse.commit(plan.ref, { tag, dryRun: true })).rejects.toMatchObject({
        code: "REF_NAME_TAKEN",
      });
    }
  });

  it("starts the planned branch at the planned version", async () => {
    const lab = await newLab();
    for (const takes of ["1:2", "2:2"]) await lab.warehouse.append(await lab.record(takes), "d");
    await run(
      lab,
      await lab.warehouse.plan(await lab.record("3:2"), "d@1", { append: true, branch: "side" }),
    );
    expect([await lab.takes("d"), await lab.takes("d@side")]).toEqual(["1:2,2:2", "1:2,3:2"]);
  });
});

it("abandon deletes what was staged, and takes only a plan", async () => {
  const lab = await newLab();
  const plan = await lab.warehouse.plan(await lab.record("1:3"), "d");
  await stageAll(lab, plan);
  await lab.warehouse.abandon(plan.ref);
  expect(framesFiles(lab)).toEqual([]);
  expect(
    readdirSync(lab.location, { recursive: true }).filter((path) =>
      /staged\/.+\/./.test(`${path}`),
    ),
  ).toEqual([]);
  for (const ref of [plan.ref, "d", "d@main", "d@../x", "other@1"]) {
    await expect(lab.warehouse.stage(ref, 0)).rejects.toMatchObject({ code: "PLAN_NOT_FOUND" });
    await expect(lab.warehouse.abandon(ref)).rejects.toMatchObject({ code: "PLAN_NOT_FOUND" });
  }
});
