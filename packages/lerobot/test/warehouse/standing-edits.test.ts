import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { batchFromColumns, buildColumn } from "@reelhouse/arrow";
import { Field, Float32, List, Struct, Utf8 } from "apache-arrow";
import { describe, expect, it } from "vitest";
import { codes, expectTrueStats, newLab } from "../../../../testing/datasets/lab.ts";
import { robotLab } from "../../../../testing/datasets/robot.ts";
import { readParquetRows, TASKS, TOP } from "../../../../testing/recordings/index.ts";

const codeOf = (work: Promise<unknown>) =>
  work.then(
    () => "accepted",
    ({ code }) => code,
  );
const frameFiles = (lab) => lab.files(".parquet").filter((path) => path.includes("/d/bucket"));

describe("feature select and feature names", () => {
  it.each([
    [{ motors: [..."abcd"] }, { motors: [..."dac"] }, { motors: [..."xyz"] }],
    [
      { arm: [..."abc"], hand: ["d"] },
      { hand: ["d"], arm: [..."ac"] },
      { hand: ["x"], arm: [..."yz"] },
    ],
    [{ left: [..."ab"], right: [..."cd"] }, [..."dac"], [..."xyz"]],
    [
      { a: 0, b: 1, c: 2, d: 3 },
      { d: 0, a: 1, c: 2 },
      { x: 0, y: 1, z: 2 },
    ],
    [["motors"], ["motors"], [..."xyz"]],
    [null, null, [..."xyz"]],
  ])("keep the form of the names %j", async (names, selected, renamed) => {
    const { warehouse } = await robotLab({ names });
    const now = async () =>
      JSON.stringify((await warehouse.opened("d")).info.features.get("action").names, (_, value) =>
        value instanceof Map
          ? Object.fromEntries(value)
          : typeof value === "bigint"
            ? Number(value)
            : value,
      );
    await warehouse.selectDimensions("d", "action", "3,0,2");
    expect(await now()).toBe(JSON.stringify(selected));
    await warehouse.nameDimensions("d", "action", "x,y,z");
    expect(await now()).toBe(JSON.stringify(renamed));
  });

  it("give true statistics, also of each episode and of a single dimension", async () => {
    const lab = await robotLab({ takes: "1:3,2:2" });
    await lab.warehouse.trim("d", { episodes: [0], keep: { start: 1 } });
    await lab.warehouse.selectDimensions("d", "action", "2");
    const result = await lab.exported("d");
    expect(result.rows.map(({ action }) => action)).toEqual([21.125, 21.25, 22, 22.125]);
    expectTrueStats(result);
    const episodes = await readParquetRows(
      join(result.folder, "meta/episodes/chunk-000/file-000.parquet"),
    );
    expect(episodes.map((row) => row["stats/action/max"])).toEqual([[21.25], [22.125]]);
    const before = frameFiles(lab);
    await lab.warehouse.nameDimensions("d", "action", "roll\\, left");
    expect(before).not.toEqual([]);
    expect(frameFiles(lab)).toEqual(before);
  });

  it("keep relative statistics, whose absolute joint moves along", async () => {
    const { warehouse } = await robotLab({ takes: "1:4" });
    await warehouse.recomputeStats("d", {
      relativeAction: true,
      chunkSize: 2,
      excludeJoints: ["grip"],
    });
    expect(await codeOf(warehouse.selectDimensions("d", "observation.state", "0-2"))).toBe(
      "RELATIVE_ACTION_UNFIT",
    );
    for (const feature of ["action", "observation.state"]) {
      expect(codes(await warehouse.selectDimensions("d", feature, "0,3,1"))).toEqual([]);
    }
    expect((await warehouse.opened("d")).extra.action_stats.relative).toMatchObject({
      excluded: [1],
    });
  });

  it("move GR00T's ranges, or are refused", async () => {
    const action = {
      arm: { start: 0, end: 2 },
      turn: { start: 2, end: 3 },
      hand: { start: 3, end: 4 },
    };
    const state = { pose: { start: 0, end: 4, rotation_type: "quaternion" } };
    const { warehouse, exported } = await robotLab({
      files: { "meta/modality.json": JSON.stringify({ action, state }) },
    });
    expect(await codeOf(warehouse.selectDimensions("d", "action", "0,3,1"))).toBe(
      "MODALITY_CONFLICT",
    );
    expect(await codeOf(warehouse.selectDimensions("d", "observation.state", "0-2"))).toBe(
      "MODALITY_CONFLICT",
    );
    await warehouse.selectDimensions("d", "action", "3,0,1");
    expect((await exported("d")).json("meta/modality.json")).toEqual({
      action: { arm: { start: 1, end: 3 }, hand: { start: 0, end: 1 } },
      state,
    });
  });

  it("refuse what is no vector, and names that do not fit", async () => {
    const { warehouse } = await robotLab({ cameras: { [TOP]: {} } });
    for (const feature of [TOP, "index", "timestamp"]) {
      expect(await codeOf(warehouse.selectDimensions("d", feature, "0"))).toBe(
        "DIMENSIONS_INVALID",
      );
      expect(await codeOf(warehouse.nameDimensions("d", feature, "a"))).toBe("DIMENSIONS_INVALID");
    }
    for (const names of ["a,b,c", "a,b,c,c", "a,b,,d", '["a","b","c",4]']) {
      expect(await codeOf(warehouse.nameDimensions("d", "action", names))).toBe(
        "DIMENSIONS_INVALID",
      );
    }
    expect((await warehouse.selectDimensions("d", "action", "0-3")).published).toBe(false);
    expect((await warehouse.nameDimensions("d", "action", "pan,lift,roll,grip")).published).toBe(
      false,
    );
  });
});

describe("task rename", () => {
  it("writes no frame file, unless it joins two tasks", async () => {
    const lab = await robotLab({ takes: "0:2,1:2,2:2" });
    const tasks = async () => (await lab.exported("d")).takes.map((take) => take.tasks.join());
    const before = frameFiles(lab);
    await lab.warehouse.renameTask("d", TASKS[1], "Wipe");
    expect([frameFiles(lab), await tasks()]).toEqual([before, [TASKS[0], "Wipe", TASKS[2]]]);
    expect((await lab.warehouse.append((await lab.exported("d")).folder, "d")).published).toBe(
      false,
    );
    await lab.warehouse.renameTask("d", TASKS[0], TASKS[2]);
    expect(await tasks()).toEqual([TASKS[2], "Wipe", TASKS[2]]);
    const result = await lab.exported("d");
    expect(result.json("meta/info.json").total_tasks).toBe(2);
    expectTrueStats(result);
    expect(await codeOf(lab.warehouse.renameTask("d", "wipe", "x"))).toBe("TASK_NOT_FOUND");
    expect(await codeOf(lab.warehouse.renameTask("d", "Wipe", " "))).toBe("TASK_INVALID");
  });

  it("reaches annotations, in stored and in appended episodes", async () => {
    const features = { "annotation.goal": { dtype: "int64", value: () => 1 } } as const;
    const { warehouse, robot, column } = await robotLab({ takes: "0:1,1:1,2:1", features });
    await warehouse.renameTask("d", TASKS[0], TASKS[1]);
    await warehouse.append(await robot("3:1,4:1,5:1", { features }), "d");
    expect(await column("d", "annotation.goal")).toEqual(Array(6).fill(0n));
    expect(await column("d", "task_index")).toEqual([0n, 0n, 1n, 0n, 0n, 1n]);
  });

  it("reaches the language entries and text features that repeat it", async () => {
    const { warehouse, column } = await newLab();
    const members = ["role", "content"].map((name) => new Field(name, new Utf8(), true));
    const type = new List(new Field("item", new Struct(members), true));
    const entries = (text: string) =>
      ["user: hurry", text].map((content) => new Map(Object.entries({ role: "user", content })));
    const episode = (first: number) => ({
      rows: batchFromColumns([
        ["action", buildColumn(new Float32(), [first, 9])],
        ["language_events", buildColumn(type, [[], entries("user")])],
        ["prompt", buildColumn(new Utf8(), ["user", "users"])],
      ]),
      task: "user",
      fps: 30,
      features: { language_events: { dtype: "language", shape: [1] } },
    });
    await warehouse.appendEpisode("d", episode(0));
    await warehouse.appendEpisode("d", episode(1));
    await warehouse.compact("d");
    await warehouse.renameTask("d", "user", "Wave");
    await warehouse.appendEpisode("d", episode(2));
    expect(await column("d", "language_events")).toEqual(
      Array(3)
        .fill([[], entries("Wave")])
        .flat(),
    );
    expect(await column("d", "prompt")).toEqual(Array(3).fill(["Wave", "users"]).flat());
  });
});

it("set takes typed values, and no key that follows from the rows", async () => {
  const { warehouse, exported, rules } = await robotLab({ takes: "1:2,2:2" });
  const texts = {
    robot_type: "100",
    lab: "B 2",
    rig: '{"arms":2}',
    gain: "1.0",
    splits: '{"train":"0:1","val":"1:2"}',
  };
  await warehouse.set("d", texts, { parse: true });
  await warehouse.set("d", { serial: "7" }, { unset: ["lab"] });
  const { folder, json } = await exported("d");
  const info = json("meta/info.json");
  expect(info).toMatchObject({
    robot_type: "100",
    rig: { arms: 2 },
    serial: "7",
    splits: { train: "0:1", val: "1:2" },
  });
  expect(info).not.toHaveProperty("lab");
  expect(readFileSync(join(folder, "meta/info.json"), "utf8")).toContain('"gain": 1.0');
  expect(await rules()).toEqual(["robot_type"]);
  for (const pair of [
    "fps=60",
    "total_frames=1",
    "features.action.shape=[1]",
    "data_path=x",
    "chunks_size=0",
    'splits={"train":"0:3"}',
    'splits={"a":"0:2","b":"1:2"}',
    "rig={oops",
    "robot_type=",
  ]) {
    expect(
      await codeOf(warehouse.set("d", Object.fromEntries([pair.split("=")]), { parse: true })),
      pair,
    ).toBe("INFO_KEY_INVALID");
  }
  expect(codes(await warehouse.set("d", { "robot-type": "x" }))).toEqual(["INFO_KEY_NEW"]);
  expect((await warehouse.set("d", { serial: "7" })).published).toBe(false);
});

it("file keeps any bytes, under any path that an export can write", async () => {
  const { warehouse, file, folderOf } = await robotLab({ files: { "README.md": "card" } });
  const bytes = randomBytes(3 << 20);
  await warehouse.putFile("d", "./assets/größe 1.bin", file("local", bytes));
  expect(readFileSync(join(await folderOf("d"), "assets/größe 1.bin")).equals(bytes)).toBe(true);
  const source = await warehouse.openFile("d", "assets/größe 1.bin");
  expect(bytes.equals(await source.read(0, source.size).finally(() => source.close()))).toBe(true);
  expect((await warehouse.putFile("d", "assets/größe 1.bin", bytes)).published).toBe(false);
  for (const path of [
    "../x",
    "/x",
    "a\\b",
    "a//b",
    "",
    "C:x",
    "meta",
    "Meta/INFO.json",
    "meta/tasks.jsonl",
    "meta/stats.json/x",
    "data/x.txt",
    "videos/a.mp4",
    "readme.md",
    "README.md/x",
    "assets",
    ".git/config",
    "a\nb",
  ]) {
    expect(await codeOf(warehouse.putFile("d", path, new Uint8Array(1))), path).toBe(
      "FILE_PATH_INVALID",
    );
  }
  expect(await codeOf(warehouse.removeFile("d", "meta/info.json"))).toBe("FILE_NOT_FOUND");
  expect((await warehouse.verify("d")).damage).toEqual([]);
});
