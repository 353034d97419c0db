import { writeFileSync } from "node:fs";
import { batchFromColumns, buildColumn, getColumn, getValues } from "@reelhouse/arrow";
import { Field, Float32, Float64, List, Struct, Utf8 } from "apache-arrow";
import { describe, expect, it } from "vitest";
import { labelledMp4, labels } from "../../../../testing/clips/mp4.ts";
import { codes, newLab } from "../../../../testing/datasets/lab.ts";
import { TASKS, TOP, WRIST } from "../../../../testing/recordings/index.ts";
import { episodeSchemaOf } from "../../src/layout/episode-schema.ts";
import { Vocabulary } from "../../src/layout/vocabulary.ts";

async function labWith(spec) {
  const lab = await newLab();
  await lab.warehouse.import(await lab.record(spec), "d");
  const add = (name: string, content: string, options = {}) => {
    const path = lab.path(name);
    writeFileSync(path, content);
    return lab.warehouse.addFeature("d", path, options);
  };
  return { ...lab, add };
}

async function columnOf(warehouse, ref: string, name: string) {
  const values = [];
  for await (const rows of (await warehouse.open(ref)).rows({ columns: [name] })) {
    values.push(...getValues(getColumn(rows, name)));
  }
  return values;
}

const rowsOf = (length: number, columns = {}) =>
  batchFromColumns([
    ["action", buildColumn(new Float32(), [...Array(length).keys()])],
    ...Object.entries(columns),
  ]);

describe("trim", () => {
  it("leaves each subtask of a language column on the frame where it began", async () => {
    const { warehouse } = await newLab();
    const members = [
      new Field("content", new Utf8(), true),
      new Field("timestamp", new Float32(), true),
    ];
    const type = new List(new Field("item", new Struct(members), true));
    const frames = [0, 3, 7, 8, 11, 13, 17, 19];
    const entries = frames.map(
      (frame) =>
        new Map<string, unknown>([
          ["content", `from ${frame}`],
          ["timestamp", frame / 30],
        ]),
    );
    for (const length of [21, 20, 22]) {
      const rows = rowsOf(length, {
        language_persistent: buildColumn(type, Array(length).fill(entries)),
      });
      await warehouse.appendEpisode("d", { rows, task: "Sort", fps: 30 });
    }
    await warehouse.compact("d");
    const active = async () => {
      const times = await columnOf(warehouse, "d", "timestamp");
      return (await columnOf(warehouse, "d", "language_persistent")).map((own, row) =>
        own.findLast((entry) => entry.get("timestamp") <= times[row]).get("content"),
      );
    };
    const before = await active();
    await warehouse.trim("d", { episodes: [1, 2], keep: { start: 5 } });
    expect(await active()).toEqual(before.toSpliced(41, 5).toSpliced(21, 5));
  });

  it("leaves each subtask on its frame also where an export rewrites the timestamps", async () => {
    const { warehouse, path } = await newLab();
    const type = new List(
      new Field("item", new Struct([new Field("timestamp", new Float32(), true)]), true),
    );
    const rows = rowsOf(4, {
      timestamp: buildColumn(new Float32(), [0, 0.5, 0.75, 2]),
      language_persistent: buildColumn(type, Array(4).fill([new Map([["timestamp", 0.75]])])),
    });
    const videos = { [TOP]: labelledMp4(labels(1, 4), { fps: 8 }) };
    await warehouse.appendEpisode("d", { rows, task: "Sort", fps: 8, videos });
    const { folder } = await warehouse.export("d", path());
    expect((await warehouse.append(folder, "d")).published).toBe(false);
    for (const name of ["d", "elsewhere"]) {
      await warehouse.import(folder, name);
      const [[entry]] = await columnOf(warehouse, name, "language_persistent");
      expect(entry.get("timestamp")).toBe(2 / 8);
    }
  });

  it("keeps the texts that annotations name among an episode's tasks", async () => {
    const features = { "annotation.validity": { dtype: "int64", value: () => 1 } };
    const { warehouse } = await labWith({ takes: "99:3,100:3", features });
    await warehouse.trim("d", { episodes: [0], keep: { start: 1 } });
    expect((await (await warehouse.open("d")).episodes())[0].tasks).toEqual(TASKS.slice(0, 2));
  });
});

describe("merge", () => {
  it.each([false, true])(
    "widens a standard column, with commonFeatures %s",
    async (commonFeatures) => {
      const { warehouse } = await newLab();
      for (const [name, type] of [
        ["a", new Float32()],
        ["b", new Float64()],
      ] as const) {
        const rows = rowsOf(2, { timestamp: buildColumn(type, [0, 0.1]) });
        await warehouse.appendEpisode(name, { rows, task: name, fps: 10 });
      }
      await warehouse.merge("m", ["a", "b"], { commonFeatures });
      expect(await columnOf(warehouse, "m", "timestamp")).toEqual([0, Math.fround(0.1), 0, 0.1]);
      const { features } = await warehouse.open("m");
      expect(features.find(({ name }) => name === "timestamp").dtype).toBe("float64");
    },
  );

  it("widens users' own columns, and refuses those that no type holds", () => {
    const tasks = (task: string, type, value) =>
      new Vocabulary(
        "tasks",
        batchFromColumns([
          ["task", buildColumn(new Utf8(), [task])],
          ["cost", buildColumn(type, [value])],
        ]),
      );
    const [narrow, text] = [tasks("a", new Float32(), 1), tasks("b", new Utf8(), "high")];
    const { table } = narrow.union(tasks("b", new Float64(), 0.1));
    expect(getValues(getColumn(table, "cost"))).toEqual([1, 0.1]);
    expect(() => narrow.union(text)).toThrow(/cost of the tasks table is float32/);
    expect(() =>
      episodeSchemaOf({ features: new Map() }, narrow.table.schema, text.table.schema),
    ).toThrow(/cost of the episodes table/);
  });

  it("does not take a target of another robot_type for its result", async () => {
    const { warehouse } = await labWith("1:2");
    await warehouse.merge("m", ["d"], { robotType: "one" });
    await expect(warehouse.merge("m", ["d"], { robotType: "two" })).rejects.toMatchObject({
      code: "DATASET_EXISTS",
    });
  });
});

describe("feature add", () => {
  it("replaces values by those of any type, and forgets their statistics", async () => {
    const { add, exported, warehouse } = await labWith("1:1,2:1");
    await add("a.csv", "episode_index,x\n0,0.5\n1,1.5\n");
    const outcome = await add("b.csv", "episode_index,x\n0,good\n1,bad\n", { replace: true });
    expect(codes(outcome)).toEqual(["FEATURE_TYPE_CHANGED"]);
    expect((await warehouse.opened("d")).episodeSchema.names).not.toContain("stats/x/mean");
    await add("c.csv", "episode_index,x\n0,3\n1,4\n", { replace: true });
    expect((await exported("d")).rows.map(({ x }) => x)).toEqual([3, 4]);
  });

  it("keeps the joints' names of a feature that it replaces", async () => {
    const { warehouse, path } = await newLab();
    const action = { dtype: "float32", shape: [1], names: ["gripper"] };
    await warehouse.appendEpisode("d", {
      rows: rowsOf(1),
      task: "Sort",
      fps: 30,
      features: { action },
    });
    const file = path("a.csv");
    writeFileSync(file, "episode_index,action\n0,0.5\n");
    const outcome = await warehouse.addFeature("d", file, { replace: true, dtype: "float32" });
    expect(codes(outcome)).toEqual([]);
    expect((await warehouse.open("d")).features).toContainEqual({ name: "action", ...action });
  });

  it("takes 0 and 1 as flags, and leaves pandas' row labels out", async () => {
    const { add, warehouse } = await labWith("1:1,2:1");
    const { change } = await add("a.csv", ",episode_index,ok\n0,0,1\n1,1,0\n", { dtype: "bool" });
    expect([change, await columnOf(warehouse, "d", "ok")]).toEqual(["added ok", [true, false]]);
  });

  it("finds its keys under a spreadsheet's headings", async () => {
    const { add, warehouse } = await labWith("1:2");
    await add("a.csv", "Episode Index,FRAME_INDEX,x\n0,1,0.5\n0,0,1.5\n");
    expect(await columnOf(warehouse, "d", "x")).toEqual([1.5, 0.5]);
  });

  it("warns that an annotation's numbers stand for tasks", async () => {
    const { add } = await labWith("1:1");
    expect(codes(await add("a.csv", "episode_index,annotation.x\n0,0\n"))).toEqual([
      "FEATURE_IS_LABEL",
    ]);
  });

  it("refuses values that it would change or that cannot be trained on, and names the file", async () => {
    const { add } = await labWith("1:1,2:1");
    for (const [values, options, text] of [
      [
        [
          [1, 2],
          [1, null],
        ],
        {},
        /lacks a value in 1 row, first in row 2/,
      ],
      [[[1, 2], [1]], {}, /no one shape/],
      [
        [
          ["a", "b"],
          ["c", "d"],
        ],
        {},
        /lists of text/,
      ],
      [[[], []], {}, /empty lists/],
      [[1, 2], { dtype: "bool" }, /bool/],
      [[1.5, 1e300], { dtype: "float32" }, /too large/],
      [[1, 300], { dtype: "uint8" }, /300/],
      [[0, 5], { name: "annotation.score" }, /none numbered 5/],
    ] as const) {
      const lines = values.map((x, episode_index) => JSON.stringify({ episode_index, x }));
      await expect(add("x.jsonl", lines.join("\n"), options)).rejects.toMatchObject({
        code: "FEATURE_FILE_INVALID",
        message: expect.stringMatching(text),
        file: expect.stringMatching(/x\.jsonl$/),
      });
    }
  });
});

describe("feature rename", () => {
  it("swaps two cameras in the robot's folder, but not again in an export", async () => {
    const { warehouse, record, exported } = await labWith("1:2");
    for (const [from, to] of [
      [TOP, "spare"],
      [WRIST, TOP],
      ["spare", WRIST],
    ]) {
      await warehouse.renameFeature("d", from, to);
    }
    await warehouse.append(await record("2:2"), "d");
    expect((await warehouse.append((await exported("d")).folder, "d")).published).toBe(false);
  });

  it("refuses cameras that differ only in case", async () => {
    const { warehouse } = await labWith("1:1");
    await warehouse.renameFeature("d", TOP, "cam");
    for (const [from, to] of [
      [WRIST, "Cam"],
      ["cam", "Cam"],
      ["cam", TOP.toUpperCase()],
    ]) {
      await expect(warehouse.renameFeature("d", from, to)).rejects.toThrow(/only in case/);
    }
  });
});

it("a name that is taken is refused before anything is written, also in a dry run", async () => {
  const { warehouse, files } = await labWith("1:1,2:1");
  await warehouse.tag("d", "paper");
  const before = files();
  for (const names of [{ tag: "main" }, { branch: "paper" }, { tag: "x", branch: "x" }]) {
    for (const dryRun of [true, false]) {
      await expect(
        warehouse.delete("d", { episodes: [0], ...names, dryRun }),
      ).rejects.toMatchObject({
        code: "REF_NAME_TAKEN",
      });
    }
  }
  expect(files()).toEqual(before);
});
