import { readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { overlay } from "@reelhouse/io";
import { FileStore } from "@reelhouse/io/node";
import { describe, expect, it } from "vitest";
import { codes, type Lab, newLab } from "../../../../testing/datasets/lab.ts";
import { FakeRecorder, TOP, WRIST } from "../../../../testing/recordings/index.ts";
import { takesOf } from "../../../../testing/recordings/spec.ts";
import { checkFolder } from "../../src/index.ts";

const DATA = "data/chunk-000/file-000.parquet";
const TABLE = "meta/episodes/chunk-000/file-000.parquet";
const VIDEO = `videos/${TOP}/chunk-000/file-000.mp4`;

const idsOf = async (lab: Lab, ref: string) =>
  (await (await lab.warehouse.opened(ref)).entries()).map(({ id }) => id);

const videoBytesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((path) => path.endsWith(".mp4"))
    .reduce((sum, path) => sum + statSync(join(folder, path)).size, 0);

const halve = (file: string) => truncateSync(file, statSync(file).size >> 1);

describe("a folder that is being recorded", () => {
  it.each(["tasks", "rows", "one video", "videos"] as const)(
    "gives its saved episodes, and not the one whose save has got as far as its %s",
    async (step) => {
      const lab = await newLab();
      const recorder = new FakeRecorder(lab.path());
      await recorder.save("100:6,101:6,102:6", step);
      const outcome = await lab.warehouse.append(recorder.folder, "d");
      expect(codes(outcome)).toEqual(["RECORDING_UNFINISHED", "DATASET_CREATED"]);
      expect(await lab.takes("d")).toBe("100:6,101:6");

      await recorder.finish();
      await lab.warehouse.append(recorder.folder, "d");
      await lab.warehouse.import(recorder.folder, "whole");
      expect(await idsOf(lab, "d")).toEqual(await idsOf(lab, "whole"));
    },
  );

  it("gives the saved episodes of pictures in the rows, and of several data files", async () => {
    const lab = await newLab();
    const features = { "observation.image": { dtype: "image" } } as const;
    const recorder = new FakeRecorder(lab.path(), { cameras: {}, features, newDataFileAt: [1] });
    await recorder.save("100:6,101:5,102:6", "rows");
    await lab.warehouse.append(recorder.folder, "d");
    expect(await lab.takes("d")).toBe("100:6,101:5");
    await recorder.finish();
    const { change } = await lab.warehouse.append(recorder.folder, "d");
    expect(change).toBe("added 1 episode, and filled in the camera statistics of 2 episodes");
  });

  it("is refused by import and check, which name append", async () => {
    const lab = await newLab();
    const recorder = new FakeRecorder(lab.path());
    await recorder.save("100:5,101:8");
    const hint = expect.stringMatching(/being recorded.*interrupted.*reelhouse append/);
    await expect(lab.warehouse.import(recorder.folder, "d")).rejects.toMatchObject({
      code: "FOLDER_DAMAGED",
      hint,
    });
    const { ok, findings } = await checkFolder(recorder.folder);
    expect(ok).toBe(false);
    expect(findings.find(({ code }) => code === "PARQUET_NO_FOOTER")).toMatchObject({ hint });
  });

  it.each([
    ["saved rows are cut off", false, (folder: string) => halve(join(folder, DATA))],
    ["a video is cut off", false, (folder: string) => halve(join(folder, VIDEO))],
    ["a video is gone", false, (folder: string) => rmSync(join(folder, VIDEO))],
    ["the tasks are gone", false, (folder: string) => rmSync(join(folder, "meta/tasks.parquet"))],
    [
      "a finished file has lost its end",
      true,
      (folder: string) => truncateSync(join(folder, DATA), statSync(join(folder, DATA)).size - 9),
    ],
    [
      "a finished table has lost its end",
      true,
      (folder: string) => truncateSync(join(folder, TABLE), statSync(join(folder, TABLE)).size - 9),
    ],
    [
      "a finished folder has lost its episodes table",
      true,
      (folder: string) => rmSync(join(folder, "meta/episodes"), { recursive: true }),
    ],
  ])("is still refused if %s", async (_, finished, harm) => {
    const lab = await newLab();
    const recorder = new FakeRecorder(lab.path());
    await recorder.save("100:5,101:8,102:4");
    if (finished) await recorder.finish();
    harm(recorder.folder);
    await expect(lab.warehouse.append(recorder.folder, "d")).rejects.toMatchObject({
      code: "FOLDER_DAMAGED",
    });
  });

  it.each([
    ["has no footer", (file: Buffer) => file.length - 8 - file.readUInt32LE(file.length - 8)],
    ["has only begun", () => 4],
  ])("gives every episode if the rows are closed, and the table %s", async (_, sizeOf) => {
    const lab = await newLab();
    const folder = await lab.record("100:5,101:8");
    truncateSync(join(folder, TABLE), sizeOf(readFileSync(join(folder, TABLE))));
    await expect(lab.warehouse.import(folder, "d")).rejects.toMatchObject({
      hint: expect.stringContaining("reelhouse append"),
    });
    expect(codes(await lab.warehouse.append(folder, "d"))).toContain("RECORDING_UNFINISHED");
    expect(await lab.takes("d")).toBe("100:5,101:8");
  });

  it.each(["100:5", "100:5,101:8"])("gives %s of v2.1 before the last is listed", async (takes) => {
    const lab = await newLab();
    const folder = await lab.record({ takes, format: "v2.1" });
    const dropLine = (name: string) => {
      const file = join(folder, "meta", name);
      const rest = readFileSync(file, "utf8").replace(/.*\n$/, "");
      return rest ? writeFileSync(file, rest) : rmSync(file);
    };
    // The statistics are written later still, so this alone is a loss.
    dropLine("episodes.jsonl");
    const damaged = { code: "FOLDER_DAMAGED" };
    await expect(lab.warehouse.append(folder, "d")).rejects.toMatchObject(damaged);
    dropLine("episodes_stats.jsonl");
    await expect(lab.warehouse.import(folder, "d")).rejects.toMatchObject(damaged);
    expect(codes(await lab.warehouse.append(folder, "d"))).toContain("RECORDING_UNFINISHED");
    expect(await lab.takes("d")).toBe(takes);
  });

  it("has nothing new before its first episode is saved", async () => {
    const lab = await newLab();
    await lab.warehouse.import(await lab.record("1:4"), "d");
    const recorder = new FakeRecorder(lab.path(), { info: { total_episodes: 0, total_frames: 0 } });
    await recorder.save("100:5");
    expect(await lab.warehouse.append(recorder.folder, "d")).toMatchObject({ published: false });
    await expect(lab.warehouse.append(recorder.folder, "new")).rejects.toMatchObject({
      code: "DATASET_EMPTY",
    });
  });

  it("leaves the episodes whose frames wait for a batch of encoding", async () => {
    const lab = await newLab();
    const folder = await lab.record({ takes: "100:5,101:8,102:4", format: "v2.1" });
    rmSync(join(folder, `videos/chunk-000/${WRIST}/episode_000002.mp4`));
    await mkdir(join(folder, `images/${WRIST}/episode_000002`), { recursive: true });
    writeFileSync(join(folder, `images/${WRIST}/episode_000002/frame_000000.png`), "");
    const { warnings } = await lab.warehouse.append(folder, "d");
    expect(warnings[0]?.message).toMatch(/2 saved episodes, and 1 more whose video is not encoded/);
    expect(await lab.takes("d")).toBe("100:5,101:8");
  });

  it("is appended although the recorder saves an episode whenever its video is copied", async () => {
    let [take, saving] = [101, Promise.resolve()];
    const lab = await newLab((store) =>
      overlay(store, {
        async create(path, options) {
          if (path.endsWith(".video")) saving = saving.then(() => recorder.save(`${take++}:5`));
          await saving;
          return store.create(path, options);
        },
      }),
    );
    const recorder: FakeRecorder = new FakeRecorder(lab.path(), { cameras: { [TOP]: {} } });
    await recorder.save("100:5");
    await lab.warehouse.append(recorder.folder, "d");
    expect(await lab.takes("d")).toBe("100:5,101:5");
    expect((await lab.warehouse.verify("d")).ok).toBe(true);
  });

  it("is read again if info.json was caught empty", async () => {
    const lab = await newLab();
    const recorder = new FakeRecorder(lab.path());
    await recorder.save("100:5");
    const [store, empty] = [new FileStore(recorder.folder), [new Uint8Array()]];
    const read = async (path: string) => empty.pop() ?? store.read(path);
    await lab.warehouse.append(overlay(store, { read }), "d");
    expect(await lab.takes("d")).toBe("100:5");
  });
});

describe("a growing MP4", () => {
  const cameras = { [TOP]: { gop: 5, reorder: true }, [WRIST]: { newFileAt: [4] } };

  it("is stored once over ten appends, sessions and an import", async () => {
    const lab = await newLab();
    const recorder = new FakeRecorder(lab.path(), { cameras });
    const takes = Array.from({ length: 10 }, (_, at) => `${100 + at}:${21 + at}`);
    for (const [at, take] of takes.entries()) {
      await recorder.save(take);
      if (at === 6 || at === 9) await recorder.finish();
      await lab.warehouse.append(recorder.folder, "d");
    }
    const stored = lab.videoBytes();
    expect(stored / videoBytesIn(recorder.folder)).toBeLessThan(1.1);
    expect(await lab.takes("d")).toBe(takes.join());
    expect((await lab.exported("d", { link: true })).summary).toBe(takes.join());
    expect((await lab.exported("d", { format: "v2.1" })).report.videos.encoded).toBe(0);

    await lab.warehouse.import(recorder.folder, "d");
    expect(lab.videoBytes()).toBe(stored);
    await lab.warehouse.compact("d", { joinPacks: true });
    expect(await lab.takes("d")).toBe(takes.join());
  });

  it("keeps the frames that an episode between keyframes refers to", async () => {
    const lab = await newLab();
    const continuous = { [TOP]: { gop: 5, continuous: true } };
    for (const takes of ["100:13", "100:13,101:9", "100:13,101:9,102:7"]) {
      await lab.warehouse.append(await lab.record({ takes, cameras: continuous }), "d");
    }
    expect(await lab.takes("d")).toBe("100:13,101:9,102:7");
  });

  it("is not stored again for the same frames under other tasks", async () => {
    const lab = await newLab();
    const recorder = new FakeRecorder(lab.path(), { cameras });
    for (const take of ["100:7", "101:9"]) {
      await recorder.save(take);
      await lab.warehouse.append(recorder.folder, "d");
    }
    const stored = lab.videoBytes();
    const takes = takesOf({ takes: "100:7,101:9" }).map((take) => ({ ...take, task: "Other" }));
    const edited = await lab.record({ takes, cameras });
    await lab.warehouse.append(edited, "d", { changed: "update", branch: "updated" });
    await lab.warehouse.import(edited, "d");
    expect(lab.videoBytes()).toBe(stored);
    for (const ref of ["d", "d@updated"]) expect(await lab.takes(ref)).toBe("100:7,101:9");
  });

  it("is cut by the tasks of a plan", async () => {
    const lab = await newLab();
    const recorder = new FakeRecorder(lab.path());
    await recorder.save("100:25,101:28");
    await lab.warehouse.append(recorder.folder, "d");
    await recorder.save("102:20");
    const plan = await lab.warehouse.plan(recorder.folder, "d", { append: true });
    for (let task = 0; task < plan.tasks; task++) await lab.warehouse.stage(plan.ref, task);
    await lab.warehouse.commit(plan.ref);
    expect(await lab.takes("d")).toBe("100:25,101:28,102:20");
    expect(lab.videoBytes() / videoBytesIn(recorder.folder)).toBeLessThan(1.1);
  });

  it("is repaired from the finished folder, with its rows", async () => {
    const lab = await newLab();
    const recorder = new FakeRecorder(lab.path(), { cameras });
    for (const takes of ["100:7", "101:9,102:6", "103:5,104:8"]) {
      await recorder.save(takes);
      await lab.warehouse.append(recorder.folder, "d");
    }
    await recorder.save("105:4");
    await recorder.finish();
    const lost = [...lab.files(".video"), ...lab.files(".parquet")].filter((file) =>
      file.includes("/d/"),
    );
    const before = lost.map((file) => readFileSync(file));
    for (const file of lost) rmSync(file);
    expect(await lab.warehouse.repair("d", { from: recorder.folder })).toMatchObject({ lost: [] });
    expect(lost.map((file) => readFileSync(file))).toEqual(before);
  });
});
