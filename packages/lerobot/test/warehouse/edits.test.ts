import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { codes, expectTrueStats, newLab } from "../../../../testing/datasets/lab.ts";
import { writeSurplus } from "../../../../testing/datasets/surplus.ts";
import {
  labelledMp4,
  labels,
  readParquetRows,
  TASKS,
  TOP,
  WRIST,
} from "../../../../testing/recordings/index.ts";
import { bitDepthOf } from "../../src/edits/bit-depth.ts";

const TAKES = "99:6,100:12,101:8,102:4";

async function labWith(spec = TAKES) {
  const lab = await newLab();
  const source = await lab.record(spec);
  await lab.warehouse.import(source, "d");
  const file = (name: string, content: string | Uint8Array) => {
    const path = lab.path(name);
    writeFileSync(path, content);
    return path;
  };
  return { ...lab, source, file };
}

describe("curation", () => {
  it("survives appending the robot's folder again, unless episodes are restored", async () => {
    const { warehouse, source, takes, videoBytes } = await labWith();
    const bytes = videoBytes();
    await warehouse.delete("d", { episodes: [0] });
    await warehouse.trim("d", { episodes: [0], keep: { start: 3, end: -2 } });
    await warehouse.relabel("d", { episodes: [1], task: "Other" });
    await warehouse.renameFeature("d", WRIST, "hand");
    const again = await warehouse.append(source, "d");
    expect([again.published, codes(again)]).toEqual([false, ["EPISODES_WERE_DELETED"]]);
    await warehouse.append(source, "d", { restore: true });
    expect(await takes("d")).toBe("100:7@3,101:8,102:4,99:6");
    expect((await warehouse.append(source, "d")).warnings).toEqual([]);
    expect(videoBytes()).toBeLessThan(2.1 * bytes);
  });

  it("recognises its own edited export, and stores none of it again", async () => {
    const { warehouse, exported, videoBytes } = await labWith();
    await warehouse.delete("d", { episodes: [0] });
    await warehouse.trim("d", { episodes: [0], keep: { start: 5 } });
    const bytes = videoBytes();
    for (const format of ["v3.0", "v2.1"] as const) {
      const { folder } = await exported("d@3", { format });
      expect((await warehouse.append(folder, "d")).published).toBe(false);
      await warehouse.import(folder, "d");
      expect((await warehouse.diff("d@3", "d")).episodes).toMatchObject({
        unchanged: 3,
        added: [],
        changed: [],
      });
    }
    expect(videoBytes()).toBe(bytes);
  });

  it("is described by diff, by identity", async () => {
    const { warehouse, record, file } = await labWith();
    await warehouse.delete("d", { episodes: [0] });
    await warehouse.trim("d", { episodes: [0], keep: { start: 2, end: 9 } });
    await warehouse.relabel("d", { withTask: TASKS[2], task: "Other" });
    await warehouse.replaceVideo("d", file("new.mp4", labelledMp4(labels(500, 4))), {
      episode: 2,
      camera: TOP,
    });
    await warehouse.append(await record({ takes: "103:2", files: { "notes.txt": "x" } }), "d");
    await warehouse.renameFeature("d", "action", "command");
    expect(await warehouse.diff("d@1", "d")).toMatchObject({
      episodes: {
        removed: [{ episode: 0, length: 6 }],
        added: [{ episode: 3, length: 2 }],
        changed: [
          {
            before: { episode: 1 },
            after: { episode: 0 },
            trimmed: { start: 2, end: 9 },
            relabelled: false,
            newVideo: [],
          },
          { trimmed: undefined, relabelled: true, newVideo: [] },
          { trimmed: undefined, relabelled: false, newVideo: [TOP] },
        ],
      },
      features: { added: [], removed: [], renamed: [{ from: "action", to: "command" }] },
      tasks: { added: ["Other"], removed: [TASKS[2]] },
      files: { added: ["notes.txt"] },
    });
  });

  it("shows new values in diff, whatever else has changed", async () => {
    const { warehouse, file } = await labWith("1:4,2:4,3:4");
    const scores = (name: string, ...values: number[]) =>
      file("s.csv", `episode_index,${name}\n${values.map((v, at) => `${at},${v}\n`).join("")}`);
    await warehouse.addFeature("d", scores("score", 1, 2, 3));
    await warehouse.addFeature("d", scores("score", 7, 8, 3), { replace: true });
    await warehouse.addFeature("d", scores("extra", 0, 0, 0));
    await warehouse.renameFeature("d", "score", "grade");
    await warehouse.trim("d", { episodes: [1], keep: { start: 1 } });
    await warehouse.relabel("d", { episodes: [1], task: "Other" });
    expect((await warehouse.diff("d@2", "d")).episodes).toMatchObject({
      changed: [
        { trimmed: undefined, relabelled: false, newValues: ["grade"], otherValues: true },
        { trimmed: { start: 1, end: 4 }, relabelled: true, newValues: ["grade"] },
      ],
      unchanged: 1,
    });
    expect((await warehouse.diff("d", "d@3")).episodes.changed).toMatchObject([
      { trimmed: { start: -1, end: 3 }, newValues: [], otherValues: false },
    ]);
  });

  it("shows other images in a diff", async () => {
    const { warehouse, record } = await newLab();
    const features = {
      depth: { dtype: "image", value: (take, step) => `${take} ${step}` },
      smooth: { dtype: "image", value: (_, step) => `1 ${step}` },
    } as const;
    await warehouse.import(await record({ takes: "1:4,2:5", features }), "d");
    await warehouse.removeFeature("d", "depth");
    await warehouse.renameFeature("d", "smooth", "depth");
    expect((await warehouse.diff("d@1", "d")).episodes).toMatchObject({
      changed: [{ after: { episode: 1 }, newValues: ["depth"], newVideo: [] }],
      unchanged: 1,
    });
  });

  it("warns that pixel statistics stay, after a large trim and after stats", async () => {
    const { warehouse } = await labWith("1:10");
    const trim = (start: number) => warehouse.trim("d", { episodes: [0], keep: { start } });
    expect([await trim(1), await trim(5), await warehouse.recomputeStats("d")].map(codes)).toEqual([
      [],
      ["CAMERA_STATS_KEPT"],
      ["CAMERA_STATS_KEPT"],
    ]);
  });

  it("moves the splits of info.json with the episodes", async () => {
    const lab = await newLab();
    await lab.warehouse.import(
      await lab.record({ takes: TAKES, info: { splits: { test: "0:2", train: "2:4" } } }),
      "d",
    );
    await lab.warehouse.delete("d", { episodes: [0] });
    await lab.warehouse.append(await lab.record("5:2"), "d");
    expect((await lab.exported("d")).json("meta/info.json").splits).toEqual({
      test: "0:1",
      train: "1:4",
    });
  });

  it("renumbers annotations with the task list", async () => {
    const lab = await newLab();
    const features = {
      "annotation.task": { dtype: "int64", value: (take: number) => take - 99 },
      "annotation.validity": { dtype: "int64", value: () => 1 },
    } as const;
    await lab.warehouse.import(await lab.record({ takes: "99:1,100:1,101:1", features }), "d");
    await lab.warehouse.delete("d", { episodes: [0, 1] });
    await lab.warehouse.relabel("d", { episodes: [0], task: "Other" });
    const { folder } = await lab.warehouse.export("d", lab.path());
    const [row] = await readParquetRows(`${folder}/data/chunk-000/file-000.parquet`);
    const tasks = await (await lab.warehouse.open("d")).tasks();
    expect(
      [row.task_index, row["annotation.task"], row["annotation.validity"]].map((at) => tasks[at]),
    ).toEqual(["Other", "Other", TASKS[1]]);
    expect(tasks).toHaveLength(2);

    const listed = async () => (await (await lab.warehouse.open("d")).episodes())[0].tasks;
    const relabel = (task: string) => lab.warehouse.relabel("d", { episodes: [0], task });
    expect(await listed()).toEqual(["Other", TASKS[1]]);
    expect((await relabel("Other")).published).toBe(false);
    await lab.warehouse.removeFeature("d", "annotation.validity");
    expect([await listed(), await (await lab.warehouse.open("d")).tasks()]).toEqual([
      ["Other"],
      ["Other"],
    ]);
  });

  it("lists the texts of an annotation that is added or replaced", async () => {
    const { warehouse, file } = await labWith("99:1,100:1");
    const listedAfter = async (values: string) => {
      const path = file("a.csv", `episode_index,annotation.x\n${values}`);
      await warehouse.addFeature("d", path, { replace: true });
      return (await (await warehouse.open("d")).episodes()).map(({ tasks }) => tasks);
    };
    expect(await listedAfter("0,1\n1,1\n")).toEqual([[TASKS[0], TASKS[1]], [TASKS[1]]]);
    expect(await listedAfter("0,0\n1,0\n")).toEqual([[TASKS[0]], [TASKS[1], TASKS[0]]]);
  });
});

describe("trim --idle", () => {
  it("cuts the still ends, ignores noise, and leaves an episode that never moves", async () => {
    const lab = await newLab();
    const value = (take: number, step: number, axis: number) =>
      take === 2 ? 0 : axis === 0 ? Math.min(Math.max(step, 5), 12) : (step % 2) * 1e-3;
    await lab.warehouse.import(
      await lab.record({
        takes: "1:20,2:6",
        features: { arm: { dtype: "float32", width: 2, value } },
      }),
      "d",
    );
    const outcome = await lab.warehouse.trim("d", { idle: { features: ["arm"], margin: 1 } });
    expect(codes(outcome)).toEqual(["EPISODE_STILL", "CAMERA_STATS_KEPT"]);
    expect(await lab.takes("d")).toBe("1:10@4,2:6");
  });

  it("keeps a few more still frames where v2.1 then needs no encoder", async () => {
    const { warehouse, record, exported } = await newLab();
    const value = (take: number, step: number) => Math.min(Math.max(step, take), 21);
    const source = await record({
      takes: "10:26,15:26",
      cameras: { [TOP]: { gop: 8, reorder: true }, [WRIST]: {} },
      features: { arm: { dtype: "float32", value } },
    });
    await warehouse.import(source, "d");
    await warehouse.trim("d", { idle: { features: ["arm"] } });
    expect(await exported("d", { format: "v2.1", episodes: [0], encoders: [] })).toMatchObject({
      summary: "10:15@8",
    });
    expect((await exported("d", { episodes: [1] })).summary).toBe("15:7@15");
  });
});

describe("features", () => {
  it("are added by frame or by episode, removed, and added again as new values", async () => {
    const { warehouse, exported, file } = await labWith("1:2,2:1");
    const perFrame =
      '{"episode_index":1,"frame_index":0,"force":[5,6.5]}\n{"episode_index":0,"frame_index":1,"force":[3,4]}\n{"episode_index":0,"frame_index":0,"force":[1,2]}\n';
    await warehouse.addFeature("d", file("force.jsonl", perFrame), { dtype: "float32" });
    await warehouse.addFeature(
      "d",
      file("review.csv", "\uFEFFepisode_index;ok;note\r\n0;true;=1+1\r\n1;false;slow\r\n"),
    );
    const added = await exported("d");
    expect(added.rows.map(({ force, ok, note }) => [force, ok, note])).toEqual([
      [[1, 2], true, "=1+1"],
      [[3, 4], true, "=1+1"],
      [[5, 6.5], false, "slow"],
    ]);
    expect(added.json("meta/stats.json").force.mean).toEqual(
      [3, 12.5 / 3].map((mean) => expect.closeTo(mean)),
    );

    await warehouse.removeFeature("d", ["force", WRIST]);
    expect(Object.keys((await exported("d")).json("meta/stats.json"))).not.toContain("force");
    await warehouse.addFeature("d", file("again.csv", "episode_index,force\n0,7\n1,8\n"));
    expect((await exported("d")).rows.map(({ force }) => force)).toEqual([7, 7, 8]);
    await warehouse.addFeature("d", file("third.csv", "episode_index,force\n0,0.5\n1,9\n"), {
      replace: true,
    });
    expect((await exported("d")).rows.map(({ force }) => force)).toEqual([0.5, 0.5, 9]);
    expect((await exported("d@2")).rows[0].force).toEqual([1, 2]);
  });

  it("do not show their old values when an append brings the name back", async () => {
    const lab = await newLab();
    const record = (takes: string) =>
      lab.record({ takes, features: { force: { dtype: "int64", value: (take: number) => take } } });
    await lab.warehouse.import(await record("1:1"), "d");
    await lab.warehouse.removeFeature("d", "force");
    await lab.warehouse.removeRules("d", 1);
    await lab.warehouse.append(await record("2:1"), "d");
    expect(await lab.column("d", "force")).toEqual([null, 2n]);
    await lab.warehouse.import(await record("1:1,2:1"), "d");
    expect((await lab.exported("d")).rows.map(({ force }) => force)).toEqual([1, 2]);
  });
});

describe("replaceVideo", () => {
  it("gives one episode other frames, which a split keeps", async () => {
    const { warehouse, file, exported } = await labWith("1:3,2:4,3:2");
    const mp4 = labelledMp4(labels(2, 4), { gop: 1 });
    const outcome = await warehouse.replaceVideo("d", file("new.mp4", mp4), {
      episode: 1,
      camera: TOP,
    });
    expect(codes(outcome)).toEqual(["CAMERA_STATS_KEPT"]);
    await warehouse.split("d", [{ dataset: "part", episodes: [0, 1, 2] }]);
    for (const ref of ["d", "part"]) {
      const folder = (await exported(ref, { format: "v2.1" })).folder;
      expect(readFileSync(`${folder}/videos/chunk-000/${TOP}/episode_000001.mp4`).equals(mp4)).toBe(
        true,
      );
    }
  });

  it("exports rightly beside a camera whose frames are taken at uneven steps", async () => {
    const { warehouse, path, exported } = await newLab();
    const source = path();
    const cameras = { [TOP]: { fps: 60 }, [WRIST]: { fps: 60 } };
    await writeSurplus(source, { timestamps: [0, 2 / 60, 5 / 60], cameras });
    await warehouse.import(source, "d");
    const video = path("new.mp4");
    writeFileSync(video, labelledMp4(labels(1, 3), { gop: 1 }));
    await warehouse.replaceVideo("d", video, { episode: 0, camera: TOP });
    const { summary, report } = await exported("d");
    expect([summary, report.videos.encoded]).toEqual(["1:3", 1]);
  });

  it("takes only the camera's bit depth for depth", async () => {
    const { warehouse, source, file } = await labWith("1:3");
    const path = `${source}/meta/info.json`;
    const info = JSON.parse(readFileSync(path, "utf8"));
    Object.assign(info.features[TOP].info, { is_depth_map: true, "video.pix_fmt": "gray12le" });
    writeFileSync(path, JSON.stringify(info));
    await warehouse.import(source, "depth");
    const video = file("new.mp4", labelledMp4(labels(2, 3)));
    await expect(
      warehouse.replaceVideo("depth", video, { episode: 0, camera: TOP }),
    ).rejects.toMatchObject({
      code: "VIDEO_MISMATCH",
      details: ["its samples have 8 bits, and the depth camera's 12"],
    });
  });

  it.each([
    ["av1", "81000c00", 8],
    ["av1", "81407c00", 12],
    ["hevc", "01040800000099c8000000001ef000fcfcfcfc00000f00", 12],
    ["h264", "016e000affe10002676e01000168fdfafa00", 10],
    ["h264", "016e000affe10002676e01000168", undefined],
    ["ffv1", "", undefined],
  ])("reads the bit depth of %s from %s", (codec, record, bits) => {
    expect(bitDepthOf({ codec, configuration: Buffer.from(record, "hex") })).toBe(bits);
  });
});

describe("split and merge", () => {
  it("share out seeded fractions, and the parts outlive their source", async () => {
    const { warehouse, takes, videoBytes, source } = await labWith("1:2,2:2,3:2,4:2,5:2,6:2");
    const bytes = videoBytes();
    const parts = [
      { dataset: "held", episodes: [0] },
      { dataset: "train", fraction: 0.5 },
      { dataset: "test", fraction: 0.5 },
    ];
    expect(
      (await warehouse.split("d", parts, { seed: 3 })).map((part) => part.totalEpisodes),
    ).toEqual([1, 4, 1]);
    expect((await warehouse.split("d", parts, { seed: 3 })).map((part) => part.published)).toEqual([
      false,
      false,
      false,
    ]);
    expect(videoBytes()).toBe(bytes);

    await warehouse.drop("d", { force: true });
    await warehouse.gc("d", { olderThan: 0 });
    const all = [await takes("held"), await takes("train"), await takes("test")];
    expect(all.join().split(",").sort().join()).toBe("1:2,2:2,3:2,4:2,5:2,6:2");
    expect((await warehouse.append(source, "train")).published).toBe(false);
  });

  it("merge unites tasks by text, across harmless differences", async () => {
    const lab = await labWith("99:3,100:2");
    await lab.warehouse.import(
      await lab.record({ takes: "101:2,102:4", format: "v2.1", plainLists: true }),
      "e",
    );
    const bytes = lab.videoBytes();
    await lab.warehouse.merge("m", ["e", "d"]);
    const merged = await lab.exported("m");
    expect(merged.takes.map(({ take, tasks }) => [take, tasks])).toEqual(
      [101, 102, 99, 100].map((take) => [take, [TASKS[take % 3]]]),
    );
    expect(merged.json("meta/info.json").total_tasks).toBe(3);
    expectTrueStats(merged);
    expect(lab.videoBytes()).toBe(bytes);
  });

  it("merge lists each real difference with the option that resolves it", async () => {
    const { warehouse, record, takes } = await labWith("1:3");
    const cameras = { [TOP]: {}, hand: {} };
    await warehouse.import(
      await record({
        takes: "2:2",
        cameras,
        features: { force: { dtype: "int64" } },
        info: { robot_type: "other" },
      }),
      "e",
    );
    const refusal = await warehouse.merge("m", ["d", "e"]).catch((error) => error);
    expect(refusal.code).toBe("FEATURES_INCOMPATIBLE");
    for (const option of [
      `--rename hand=${WRIST}`,
      "force is in e@1, but not in d@1; --common-features",
      "--robot-type",
    ]) {
      expect(refusal.details.join("\n")).toContain(option);
    }
    await warehouse.merge("m", ["d", "e"], {
      rename: { hand: WRIST },
      commonFeatures: true,
      robotType: "any",
    });
    expect(await takes("m")).toBe("1:3,2:2");
    expect((await warehouse.open("m")).features.map(({ name }) => name)).toContain(WRIST);
  });
});

describe("upkeep", () => {
  it("frees every pack of which no frame is used, and keeps a partly used one whole", async () => {
    const { warehouse, record, files, takes } = await labWith("1:3,2:3");
    const shared = files(".video");
    await warehouse.append(await record("3:3"), "d");
    const doomed = files(".video").filter((file) => !shared.includes(file));
    await warehouse.append(await record("4:3"), "d");
    const kept = files(".video").filter((file) => !doomed.includes(file));
    await warehouse.delete("d", { episodes: [0, 2] });
    expect((await warehouse.compact("d")).published).toBe(true);
    expect((await warehouse.compact("d")).published).toBe(false);
    await warehouse.gc("d", { keepLast: 1, olderThan: 0 });
    expect(files(".video")).toEqual(kept);
    expect(await takes("d")).toBe("2:3,4:3");
    expect((await warehouse.verify("d")).ok).toBe(true);
  });

  it("joins small packs only when asked", async () => {
    const { warehouse, record, files, takes } = await labWith("1:3");
    for (const take of ["2:3", "3:4"]) await warehouse.append(await record(take), "d");
    await warehouse.compact("d");
    expect(files(".video")).toHaveLength(6);
    await warehouse.compact("d", { joinPacks: true });
    await warehouse.gc("d", { keepLast: 1, olderThan: 0 });
    expect(files(".video")).toHaveLength(2);
    expect(await takes("d")).toBe("1:3,2:3,3:4");
    expect((await warehouse.verify("d")).ok).toBe(true);
  });

  it("verify names the versions and episodes that a flipped byte affects", async () => {
    const { warehouse, record, files } = await labWith("1:3,2:3");
    const before = files(".video");
    await warehouse.append(await record("3:3"), "d");
    await warehouse.delete("d", { episodes: [0] });
    const pack = files(".video").find((file) => !before.includes(file));
    const bytes = readFileSync(pack);
    bytes[100] ^= 1;
    chmodSync(pack, 0o644);
    writeFileSync(pack, bytes);
    const { ok, damage } = await warehouse.verify("d");
    expect([ok, damage.map(({ file }) => file)]).toEqual([false, [pack]]);
    expect(damage[0].affects.map(({ ref, episodes }) => [ref, episodes]).sort()).toEqual([
      ["d@2", [2]],
      ["d@3", [1]],
    ]);
    expect((await warehouse.verify("d@1")).ok).toBe(true);
  });
});

describe("a change that cannot be made", () => {
  it("writes nothing, and says what was wrong", async () => {
    const { warehouse: w, files, file } = await labWith();
    await w.delete("d", { episodes: [3] });
    await w.split("d", [{ dataset: "taken", episodes: [0] }]);
    const before = files();
    const short = file("short.mp4", labelledMp4(labels(1, 5)));
    const cases = [
      [() => w.delete("d", { episodes: [3] }), "EPISODE_NOT_FOUND", /no episode 3/],
      [() => w.delete("d", { episodes: [0, 1, 2] }), "RESULT_EMPTY", /every episode/],
      [() => w.delete("d", {}), "NOTHING_SELECTED", /which episodes/],
      [
        () => w.delete("d", { withTask: "Wipe the tabel" }),
        "TASK_NOT_FOUND",
        /did you mean "Wipe the table"/,
      ],
      [() => w.delete("d@1", { episodes: [0] }), "NOT_A_HEAD", /--branch/],
      [
        () => w.trim("d", { episodes: [0], keep: { start: 2, end: 7 } }),
        "FRAME_OUT_OF_RANGE",
        /has 6 frames/,
      ],
      [
        () => w.trim("d", { episodes: [0], keep: { start: 4, end: 4 } }),
        "RESULT_EMPTY",
        /keeps none/,
      ],
      [() => w.relabel("d", { episodes: [0], task: " " }), "TASK_INVALID", /empty/],
      [
        () =>
          w.split("d", [
            { dataset: "a", episodes: [0, 1] },
            { dataset: "b", episodes: [1] },
          ]),
        "SPLIT_OVERLAPS",
        /episode 1/,
      ],
      [
        () =>
          w.split("d", [
            { dataset: "a", fraction: 0.7 },
            { dataset: "b", fraction: 0.7 },
          ]),
        "SPLIT_OVERLAPS",
        /140%/,
      ],
      [
        () =>
          w.split("d", [
            { dataset: "a", episodes: [0] },
            { dataset: "taken", episodes: [1] },
          ]),
        "DATASET_EXISTS",
        /taken/,
      ],
      [
        () => w.addFeature("d", file("a.csv", "episode_index,x\n0,1\n2,1\n")),
        "FEATURE_ROWS_MISMATCH",
        /episode 1 has no row/,
      ],
      [
        () => w.addFeature("d", file("b.csv", "episode_index,action\n0,1\n1,1\n2,1\n")),
        "FEATURE_EXISTS",
        /action/,
      ],
      [() => w.removeFeature("d", "index"), "FEATURE_NAME_INVALID", /needs index/],
      [() => w.renameFeature("d", TOP, "../up"), "FEATURE_NAME_INVALID", /slashes/],
      [
        () => w.replaceVideo("d", short, { episode: 0, camera: TOP }),
        "VIDEO_MISMATCH",
        /5 frames, and the episode 6 rows/,
      ],
      [
        () => w.split("d", [{ dataset: "taken", episodes: [0] }], { tag: "main", dryRun: true }),
        "REF_NAME_TAKEN",
        /is a branch/,
      ],
      [() => w.delete("d", { episodes: [0], tag: "7" }), "REF_NAME_INVALID", /numbers/],
    ] as const;
    for (const [attempt, code, text] of cases) {
      const error = await attempt().catch((failure) => failure);
      expect([error.code, [error.message, ...error.details, error.hint].join("\n")]).toEqual([
        code,
        expect.stringMatching(text),
      ]);
    }
    expect(files()).toEqual(before);
  });
});
