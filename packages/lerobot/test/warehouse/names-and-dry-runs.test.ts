import { writeFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { newLab } from "../../../../testing/datasets/lab.ts";
import { idsOf, shortTakes } from "../../../../testing/datasets/labels.ts";
import { overtaken } from "../../../../testing/datasets/races.ts";

const IN_USE = { code: "NAME_IN_USE", hint: expect.stringContaining("--force") };

describe("a name", () => {
  it("moves only by force, and is refused before any work", async () => {
    const { warehouse, record, files, path } = await newLab();
    const folder = await record(shortTakes(0, 4));
    await warehouse.import(folder, "d", { tag: "paper" });
    await warehouse.tag("d", "paper");
    await warehouse.append(folder, "d", { tag: "paper" });
    await expect(
      warehouse.delete("d", { episodes: [0], tag: "paper", dryRun: true }),
    ).rejects.toMatchObject(IN_USE);
    await warehouse.delete("d", { episodes: [0] });
    const before = files();
    await expect(warehouse.tag("d", "paper")).rejects.toMatchObject(IN_USE);
    await expect(warehouse.append(path("absent"), "d", { tag: "paper" })).rejects.toMatchObject(
      IN_USE,
    );
    expect(files()).toEqual(before);
    await warehouse.tag("d", "paper", { force: true });
    await warehouse.delete("d", { episodes: [0], tag: "paper", force: true });
    expect((await warehouse.log("d")).map(({ names }) => names)).toEqual([["paper"], [], []]);
  });

  it("stays with the writer that took it first", async () => {
    const { warehouse, record, store } = await newLab();
    await warehouse.import(await record(shortTakes(0, 2)), "d");
    const slow = await overtaken(store, () => warehouse.tag("d@1", "best"));
    await expect(slow.delete("d", { episodes: [0], tag: "best" })).rejects.toMatchObject(IN_USE);
    expect((await warehouse.log("d")).map(({ names }) => names)).toEqual([["best"]]);
  });
});

it("a dry run lists every episode that it would touch", async () => {
  const { warehouse, record } = await newLab();
  await warehouse.import(await record(shortTakes(0, 30)), "d");
  await warehouse.label("d", { episodes: [4], set: { ok: true } });
  const ids = await idsOf(warehouse, "d");
  const listed = (numbers: number[], action: string) =>
    numbers.map((episodeIndex) => ({ episodeIndex, episodeId: ids[episodeIndex], action }));
  const [dryRun, episodes] = [true, [...ids.keys()].slice(3)];
  expect((await warehouse.delete("d", { episodes, dryRun })).episodes).toEqual(
    listed(episodes, "removed"),
  );
  for (const outcome of [
    await warehouse.trim("d", { episodes, keep: { start: 1 }, dryRun }),
    await warehouse.relabel("d", { episodes, task: "Other", dryRun }),
    await warehouse.label("d", { episodes, set: { n: 1 }, dryRun }),
  ]) {
    expect(outcome.episodes).toMatchObject(listed(episodes, "changed"));
  }
  expect((await warehouse.revert("d@1", { dryRun })).episodes).toEqual([
    { ...listed([4], "changed")[0], labels: { ok: null } },
  ]);
  expect((await warehouse.merge("m", ["d"], { dryRun })).episodes).toEqual(
    listed([...ids.keys()], "added"),
  );

  const folder = await record(shortTakes(28, 32));
  const added = (await warehouse.append(folder, "d", { dryRun })).episodes;
  expect(added).toMatchObject(
    [30, 31].map((episodeIndex) => ({
      episodeIndex,
      action: "added",
      source: { episodeIndex: episodeIndex - 28 },
    })),
  );
  const imported = (await warehouse.import(folder, "d", { dryRun })).episodes;
  expect(imported).toMatchObject([
    ...listed([...ids.keys()].slice(0, 28), "removed"),
    { episodeIndex: 2 },
    { episodeIndex: 3 },
  ]);

  const parts = [
    { dataset: "a", fraction: 0.5 },
    { dataset: "b", fraction: 0.5 },
  ];
  const planned = (await warehouse.split("d", parts, { dryRun })).flatMap(
    (outcome) => outcome.episodes,
  );
  const [inLabel] = await warehouse.split("d", parts, { dryRun, label: "side" });
  expect(inLabel.episodes.filter(({ part }) => part === "a")).toHaveLength(15);
  expect(await warehouse.log("d")).toHaveLength(2);
  await warehouse.split("d", parts);
  const inB = await idsOf(warehouse, "b");
  expect(planned.filter(({ part }) => part === "b")).toMatchObject(
    inB.map((episodeId) => ({ episodeId, episodeIndex: ids.indexOf(episodeId) })),
  );
  await warehouse.append(folder, "d");
  expect(added.map(({ episodeId }) => episodeId)).toEqual((await idsOf(warehouse, "d")).slice(30));
});

it.each(["import", "append"] as const)("a dry run of a first %s gives the ids", async (verb) => {
  const { warehouse, record } = await newLab();
  const folder = await record("1:3,2:4,1:3");
  const { episodes } = await warehouse[verb](folder, "d", { dryRun: true });
  await warehouse[verb](folder, "d");
  expect(episodes.map(({ episodeId }) => episodeId)).toEqual(await idsOf(warehouse, "d"));
});

it("diff says what changed in a feature", async () => {
  const { warehouse, record, path } = await newLab();
  await warehouse.import(await record(shortTakes(0, 3)), "d");
  const file = path("values.csv");
  writeFileSync(file, "episode_index,w\n0,1\n1,2\n2,3\n");
  await warehouse.addFeature("d", file);
  writeFileSync(file, "episode_index,w\n0,1\n1,5\n2,3\n");
  await warehouse.addFeature("d", file, { replace: true });
  await warehouse.addFeature("d", file, { replace: true, dtype: "float32" });
  expect((await warehouse.diff("d@2", "d@3")).featureChanges).toEqual([
    { name: "w", properties: [], episodes: [1] },
  ]);
  expect((await warehouse.diff("d@3", "d@4")).featureChanges).toMatchObject([
    { name: "w", properties: [{ key: "dtype", before: "int64", after: "float32" }] },
  ]);
});
