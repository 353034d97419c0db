import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, it } from "vitest";
import { codes, expectTrueStats, newLab } from "../../../../testing/datasets/lab.ts";
import {
  type FeatureSpec,
  type RecordingSpec,
  TOP,
  WRIST,
} from "../../../../testing/recordings/index.ts";

const RECORD = "meta/reelhouse.json";
const FORCE = { force: { dtype: "float32" } } as const;
/** The same frames in other packets. */
const REENCODED = { [TOP]: { gop: 3 }, [WRIST]: {} };
const DIFFER = { code: "EPISODES_DIFFER" };

const takes = (numbers: number[], task?: string) =>
  numbers.map((take) => ({ take, length: 6, ...(task && { task }) }));

/** A dataset `d` of the takes 1, 2 and 3. */
async function labWith(spec: Partial<RecordingSpec> = {}) {
  const lab = await newLab();
  const { warehouse } = lab;
  const record = (more: Partial<RecordingSpec> = {}) =>
    lab.record({ takes: takes([1, 2, 3]), ...spec, ...more });
  const source = await record();
  await warehouse.import(source, "d");
  const episodes = async (ref = "d") => (await warehouse.open(ref)).episodes();
  return {
    ...lab,
    source,
    record,
    episodes,
    ids: async (ref = "d") => (await episodes(ref)).map(({ id }) => id),
    tasks: async () => (await episodes()).flatMap(({ tasks }) => tasks),
    async addFeature(name: string, ref = "d") {
      const file = lab.path("values.csv");
      const rows = (await episodes(ref)).map(({ episode }) => `${episode},${episode + 0.5}`);
      writeFileSync(file, [`episode_index,${name}`, ...rows].join("\n"));
      await warehouse.addFeature(ref, file);
    },
    async expectKnown(...folders: string[]) {
      for (const folder of folders) {
        expect((await warehouse.append(folder, "d")).published, folder).toBe(false);
      }
    },
  };
}

describe("an export", () => {
  it("of any earlier version is known, when that version is gone", async () => {
    const { warehouse, exported, addFeature, expectKnown, source } = await labWith();
    await addFeature("a");
    await warehouse.trim("d", { episodes: [0, 1], keep: { start: 1 } });
    const folders = [
      await exported("d"),
      await exported("d", { format: "v2.1" }),
      await exported("d", { without: ["a", WRIST] }),
    ].map(({ folder }) => folder);
    const [bare, ...others] = folders.map((folder) => {
      cpSync(folder, `${folder}-bare`, { recursive: true });
      rmSync(join(`${folder}-bare`, RECORD));
      return `${folder}-bare`;
    });
    await addFeature("b");
    await warehouse.trim("d", { episodes: [0], keep: { start: 2 } });
    await warehouse.delete("d", { episodes: [1] });
    await warehouse.gc("d", { keepLast: 1 });
    await expectKnown(bare, ...others, ...folders, source);
    await warehouse.append(bare, "d", { restore: true });
    expect((await exported("d", { without: ["b"] })).summary).toBe("1:3@3,3:6,2:5@1");
    await expectKnown(source);
  });

  it("of another branch, a reverted version or an edited part is known", async () => {
    const { warehouse, exported, expectKnown } = await labWith({ cameras: {} });
    const trimmed = async (ref: string, start: number, branch?: string) => {
      const { version } = await warehouse.trim(ref, { episodes: [0], keep: { start }, branch });
      return (await exported(`${version.dataset}@${version.sequence}`)).folder;
    };
    const bare = [await trimmed("d", 1, "other"), await trimmed("d", 2)];
    for (const folder of bare) rmSync(join(folder, RECORD));
    await warehouse.revert("d@1");
    await warehouse.split("d", [{ dataset: "part", episodes: [1] }]);
    await expectKnown(...bare, await trimmed("part", 3));
  });

  it("keeps its ids and deletes when it is imported, in any warehouse", async () => {
    const { warehouse, exported, record, source, ids } = await labWith({ cameras: {} });
    await warehouse.delete("d", { episodes: [0] });
    await warehouse.trim("d", { episodes: [0], keep: { start: 2 } });
    const { folder } = await exported("d");
    const edited = await record({ takes: [{ take: 2, length: 4, firstStep: 2, task: "New" }] });
    cpSync(join(folder, RECORD), join(edited, RECORD));
    const elsewhere = (await newLab()).warehouse;
    for (const one of [elsewhere, warehouse]) {
      await one.import(edited, "d");
      expect((await (await one.open("d")).episodes())[0].id).toBe((await ids("d@1"))[1]);
      const outcome = await one.append(source, "d");
      expect([outcome.change, codes(outcome)]).toEqual([
        "added 1 episode",
        ["EPISODES_WERE_DELETED"],
      ]);
    }
  });

  it("is refused if what it remembers is damaged", async () => {
    const { warehouse, exported } = await labWith({ cameras: {} });
    const { folder, json } = await exported("d");
    const origin = json(RECORD);
    for (const known_episodes of [origin.known_episodes.slice(0, 40), "", 7]) {
      writeFileSync(join(folder, RECORD), JSON.stringify({ ...origin, known_episodes }));
      await expect(warehouse.import(folder, "e")).rejects.toMatchObject({
        code: "EXPORT_RECORD_DAMAGED",
      });
    }
  });
});

describe("a changed folder", () => {
  it("is refused with what differs, and nothing is written", async () => {
    const { warehouse, record, files, ids } = await labWith();
    const [, deleted] = await ids();
    await warehouse.delete("d", { episodes: [1] });
    const changed = [...takes([3], "New"), ...takes([2, 4])];
    const folder = await record({ takes: changed, features: FORCE, cameras: REENCODED });
    const before = files();
    const rest = `other pixels in ${TOP}; adds the feature force`;
    const refusal = await warehouse.append(folder, "d").catch((error) => error);
    expect(refusal).toMatchObject({ ...DIFFER, hint: expect.stringMatching(/keep.*update.*add/) });
    expect(refusal.details).toEqual([
      `episode 0 is like episode 1 of d@2: other task text, "New"; ${rest}`,
      `episode 1 is like the deleted episode ${deleted} of d@2: ${rest}`,
    ]);
    expect(files()).toEqual(before);
    await expect(warehouse.append(folder, "d", { changed: "no" })).rejects.toThrow(/answer/);
  });

  it.each([
    ["keep", "1:6,3:6"],
    ["update", "1:6,3:6"],
    ["add", "1:6,3:6,1:6,2:6,3:6"],
  ])("needs the answer %s only once, and again after a revert", async (changed, result) => {
    const lab = await labWith({ cameras: {} });
    const { warehouse, source } = lab;
    await warehouse.delete("d", { episodes: [1] });
    const folder = await lab.record({ takes: takes([1, 2, 3], "New") });
    expect((await warehouse.append(folder, "d", { changed })).published).toBe(true);
    expect(await lab.takes("d")).toBe(result);
    expect((await lab.tasks())[0] === "New").toBe(changed === "update");
    await lab.expectKnown(folder, source);
    await warehouse.revert("d@2");
    await expect(warehouse.append(folder, "d")).rejects.toMatchObject(DIFFER);

    await warehouse.append(folder, "d", { changed, restore: true });
    const [, deleted] = await lab.ids("d@1");
    expect((await lab.ids()).includes(deleted)).toBe(changed !== "add");
  });

  it.each([
    ["text and features", undefined],
    ["pixels too", REENCODED],
  ])("updates %s in place, and keeps the dataset's own edits", async (_, cameras) => {
    const lab = await labWith({ takes: takes([1, 2]) });
    const { warehouse, record } = lab;
    await warehouse.append(await record({ takes: takes([3, 4]) }), "d");
    await warehouse.trim("d", { episodes: [1], keep: { start: 2, end: 5 } });
    await warehouse.relabel("d", { episodes: [2], task: "Ours" });
    await warehouse.label("d", { episodes: [1], set: { note: "slipped" } });
    await warehouse.renameFeature("d", TOP, "top");
    await lab.addFeature("ours");
    const [ids, bytes, before] = [await lab.ids(), lab.videoBytes(), await lab.exported("d")];

    const task = (step: number) => ["Cut", "Cut", "First"][step] ?? "Second";
    const changed = [...takes([4, 5, 1]), { take: 2, length: 6, task }, ...takes([3])];
    const force: FeatureSpec = { dtype: "float32", value: (take, step) => take * 10 + step };
    const folder = await record({ takes: changed, features: { force }, cameras });
    const { change } = await warehouse.append(folder, "d", { changed: "update" });
    expect(change).toBe("added 1 episode, and updated 4 episodes");
    expect((await lab.ids()).slice(0, 4)).toEqual(ids);
    await lab.expectKnown(folder, lab.source, before.folder);

    await warehouse.delete("d", { episodes: [4] });
    const after = await lab.exported("d");
    expect(after.summary).toBe("1:6,2:3@2,3:6,4:6");
    expect(after.takes.slice(1, 3).map(({ tasks }) => tasks)).toEqual([
      ["First", "Second"],
      ["Ours"],
    ]);
    for (const [at, { force, task_index: _, ...row }] of after.rows.entries()) {
      const [take, step] = row["observation.state"];
      expect(force).toBe(take * 10 + step);
      expect(before.rows[at]).toMatchObject(row);
    }
    expectTrueStats(after);
    expect((await lab.episodes())[1].labels).toEqual({ note: "slipped" });
    const { episodes } = await warehouse.diff(`d@${before.json(RECORD).version_sequence}`, "d");
    expect(episodes.changed.flatMap(({ newVideo }) => newVideo)).toEqual(
      cameras ? Array(4).fill("top") : [],
    );
    expect(lab.videoBytes()).toBeLessThan(bytes * 2.5);
    expect(await warehouse.verify("d")).toMatchObject({ ok: true });
  });

  it("is known under other names for its motion, and without the usual ones", async () => {
    const { warehouse, record } = await labWith({ cameras: {} });
    const wider = await record({ features: { "action.delta": { dtype: "float32" } } });
    await expect(warehouse.append(wider, "d")).rejects.toMatchObject(DIFFER);
    await warehouse.renameFeature("d", "action", "command");
    await warehouse.renameFeature("d", "observation.state", "joints");
    await warehouse.trim("d", { episodes: [0], keep: { start: 1 } });
    const cut = await record({ takes: [{ take: 1, length: 5, firstStep: 1, task: "New" }] });
    await warehouse.append(cut, "d", { changed: "update" });
    expect((await (await warehouse.open("d")).episodes())[0].tasks).toEqual(["New"]);
  });

  it("never guesses between variants, but tells them apart by their pixels", async () => {
    const { warehouse, record, episodes } = await labWith({ takes: takes([1]) });
    await warehouse.append(await record({ cameras: REENCODED }), "d", { changed: "add" });
    const second = await record({ takes: takes([1], "New"), cameras: REENCODED });
    await warehouse.append(second, "d", { changed: "update" });
    expect((await episodes()).map(({ tasks }) => tasks[0] === "New")).toEqual([false, true]);
    const third = await record({ cameras: { [TOP]: { gop: 6 }, [WRIST]: {} } });
    await expect(warehouse.append(third, "d", { changed: "update" })).rejects.toMatchObject({
      code: "EPISODES_AMBIGUOUS",
    });
  });

  it("follows the answer of its plan", async () => {
    const { warehouse, record, source, tasks, takes: summary } = await labWith();
    const folder = await record({ takes: takes([2, 4], "New"), cameras: REENCODED });
    await expect(warehouse.plan([folder], "d", { append: true })).rejects.toMatchObject(DIFFER);
    await expect(warehouse.plan([source, folder], "e")).rejects.toMatchObject(DIFFER);
    expect(await warehouse.plan([source, folder], "e", { changed: "add" })).toMatchObject({
      totalEpisodes: 5,
    });
    const { ref, missing } = await warehouse.plan([folder], "d", {
      append: true,
      changed: "update",
    });
    for (const task of missing) await warehouse.stage(ref, task);
    await warehouse.commit(ref);
    expect([await summary("d"), (await tasks())[1]]).toEqual(["1:6,2:6,3:6,4:6", "New"]);
  });
});

it("episodes that stand still in one pose are the same only by their footage", async () => {
  const still: FeatureSpec = { dtype: "float32", width: 4, value: () => 0 };
  const lab = await labWith({ features: { action: still, "observation.state": still } });
  const append = async (spec: Partial<RecordingSpec>) =>
    lab.warehouse.append(await lab.record(spec), "d");
  expect((await append({ takes: takes([4, 5]) })).change).toBe("added 2 episodes");
  await expect(append({ takes: takes([2], "New") })).rejects.toMatchObject(DIFFER);
});

it("a replay of the same actions is another episode", async () => {
  const action: FeatureSpec = { dtype: "float32", width: 4, value: (_, step) => step };
  const { warehouse, record } = await labWith({ features: { action }, cameras: {} });
  expect((await warehouse.append(await record({ takes: takes([4]) }), "d")).published).toBe(true);
});

it("parts and merges know their sources' deleted episodes, however those are changed", async () => {
  const { warehouse, record, takes: summary } = await labWith({ cameras: {} });
  await warehouse.delete("d", { episodes: [0] });
  const parts = ["a", "b"].map((dataset, episode) => ({ dataset, episodes: [episode] }));
  await warehouse.split("d", parts);
  await warehouse.merge("m", ["a", "b"]);
  const folder = await record({ features: FORCE });
  for (const name of ["a", "m"]) await warehouse.append(folder, name, { changed: "update" });
  expect([await summary("a"), await summary("m")]).toEqual(["2:6", "2:6,3:6"]);
});

it("a lost record refuses an append, until `stats` learns the episodes again", async () => {
  const { warehouse, files, source, expectKnown } = await labWith({ cameras: {} });
  await warehouse.delete("d", { episodes: [0] });
  const isGzip = (file: string) => readFileSync(file).readUInt16BE() === 0x1f8b;
  for (const file of files().filter((name) => name.includes("objects") && isGzip(name)))
    rmSync(file);
  await expect(warehouse.append(source, "d")).rejects.toMatchObject({
    hint: expect.stringContaining("repair"),
  });
  expect(codes(await warehouse.recomputeStats("d"))).toEqual(["EPISODES_RELEARNT"]);
  await expectKnown(source);
});

it("a dataset of layout 1 learns its episodes from its versions, and keeps them", async () => {
  const { warehouse, record, location, takes: summary } = await newLab();
  const golden = fileURLToPath(new URL("../../../../golden/dataset-1", import.meta.url));
  cpSync(join(golden, "warehouse"), location, { recursive: true });
  const refs = Object.keys(JSON.parse(readFileSync(join(golden, "expected.json"), "utf8")));
  const { folder } = await warehouse.export(refs[0], join(location, "..", "export"));
  rmSync(join(folder, RECORD));
  await warehouse.delete("d", { episodes: [1] });
  for (const { id } of (await warehouse.log("d@main")).slice(1)) {
    await warehouse.drop(`d@${id}`, { force: true });
  }
  const before = await summary("d");
  const changed = [5, 8, 4].map((length, at) => ({ take: 100 + at, length, task: "New" }));
  const refusal = await warehouse.append(await record({ takes: changed }), "d").catch((e) => e);
  expect(refusal.details).toEqual(
    ["the deleted", "episode 0", "the deleted"].map((is) => expect.stringContaining(`like ${is}`)),
  );
  await warehouse.append(folder, "d");
  expect(await summary("d")).toBe(before);
});

it("a dataset of layout 1 tells re-encoded episodes by their ids, once their versions are gone", async () => {
  const { warehouse, record, location, takes: summary } = await newLab();
  const golden = fileURLToPath(new URL("../../../../golden/dataset-1/warehouse", import.meta.url));
  cpSync(golden, location, { recursive: true });
  for (const { id, sequence } of await warehouse.log("d")) {
    if (sequence !== 4) await warehouse.drop(`d@${id}`, { force: true });
  }
  const before = await summary("d");
  const folder = await record({ takes: "100:5,101:8,102:4", cameras: REENCODED });
  const refusal = await warehouse.append(folder, "d").catch((error) => error);
  expect(refusal.details).toEqual(
    ["the deleted", "episode 0", "episode 1"].map((is) =>
      expect.stringMatching(`like ${is}.*other pixels`),
    ),
  );
  await warehouse.append(folder, "d", { changed: "update" });
  expect((await warehouse.append(folder, "d")).published).toBe(false);
  expect(await summary("d")).toBe(before);
});
