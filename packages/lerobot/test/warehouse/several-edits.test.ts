import { describe, expect, it } from "vitest";
import { expectTrueStats, newLab } from "../../../../testing/datasets/lab.ts";
import { idsOf, labelsOf } from "../../../../testing/datasets/labels.ts";
import { overtaken } from "../../../../testing/datasets/races.ts";
import { TOP } from "../../../../testing/recordings/index.ts";

async function start(spec = {}) {
  const lab = await newLab();
  const folder = await lab.record({ takes: "1:6,2:7,3:8,4:9", cameras: {}, ...spec });
  await lab.warehouse.import(folder, "d");
  const ids = await idsOf(lab.warehouse, "d");
  const on = (episode: number, edit: object) => ({ episodeId: ids[episode], ...edit });
  return { ...lab, folder, on };
}

const DELETE = { kind: "delete" };
const TRIM = { kind: "trim", start: 2, end: 5 };
const TASK = { kind: "task", task: "Pour" };
const LABEL = { kind: "label", name: "ok", value: { parse: "true" } };

it.each([
  ["video", { cameras: { [TOP]: {} } }],
  ["annotations", { features: { "annotation.human.step": { dtype: "int64", value: () => 1 } } }],
])("makes one version that equals the same edits one by one, with %s", async (_, spec) => {
  const { warehouse: w, folder, on, exported, column } = await start(spec);
  await w.import(folder, "steps");
  await w.trim("steps", { episodes: [1], keep: { start: 2, end: 5 } });
  await w.relabel("steps", { episodes: [1], task: "Pour" });
  await w.relabel("steps", { episodes: [3], task: "Stir" });
  await w.label("steps", { episodes: [1, 2], set: { ok: true } });
  await w.delete("steps", { episodes: [0] });

  const edits = [
    ...[LABEL, TASK, TRIM].flatMap((edit) => [on(1, edit), on(0, edit)]),
    on(0, DELETE),
    on(2, LABEL),
    on(3, { kind: "task", task: "Stir" }),
  ];
  expect((await w.edit("d", edits, { message: "review" })).version).toMatchObject({
    sequence: 2,
    message: "review",
    change:
      "deleted episode 0; trimmed 4 frames from episode 1; relabelled episodes 1, 3; labelled episodes 1, 2: ok=true",
  });
  expect((await w.diff("steps", "d")).episodes).toMatchObject({ unchanged: 3, added: [] });
  for (const { name, dtype } of (await w.open("d")).features) {
    if (dtype !== "video") expect(await column("d", name)).toEqual(await column("steps", name));
  }
  expect(await (await w.open("d")).tasks()).toEqual(await (await w.open("steps")).tasks());
  if ("cameras" in spec) expectTrueStats(await exported("d"));

  const again = edits.filter(({ episodeId }) => episodeId !== edits[1].episodeId);
  const repeated = [...again, on(0, DELETE)].map((edit) => ({ ...edit, madeOn: 1 }));
  expect((await w.edit("d", repeated)).published).toBe(false);
  expect((await w.append(folder, "d")).published).toBe(false);
  await w.undo("d@2");
  expect((await w.diff("d@1", "d")).episodes.unchanged).toBe(4);
});

describe("on a head that has moved", () => {
  const rivals = {
    deleted: (w) => w.delete("d", { episodes: [2] }),
    trimmed: (w) => w.trim("d", { episodes: [2], keep: { start: 1 } }),
    "given the task": (w) => w.relabel("d", { episodes: [2], task: "Other" }),
    labelled: (w) => w.label("d", { episodes: [2], set: { ok: false } }),
  };

  it.each([
    ["deleted", ["frames", "task", "label"]],
    ["trimmed", ["episode", "frames"]],
    ["given the task", ["episode", "task"]],
    ["labelled", ["episode", "label"]],
  ])("refuses only what no longer fits an episode that was %s", async (what, kinds) => {
    const { warehouse: w, on } = await start();
    await rivals[what](w);
    await w.delete("d", { episodes: [0] });
    const edits = [DELETE, TRIM, TASK, LABEL].map((edit) => on(2, { ...edit, madeOn: 1 }));
    const error = await w.edit("d", [...edits, on(3, TRIM)]).catch((error) => error);
    expect([error.code, error.conflicts.map(({ kind }) => kind)]).toEqual([
      "MERGE_CONFLICT",
      kinds,
    ]);
    for (const line of error.details) expect(line).toContain(`episode 2 of d@1 was ${what}`);
    expect(await w.log("d")).toHaveLength(3);
  });

  it("finds its episodes again after a lost race", async () => {
    const { warehouse: w, store, on } = await start();
    const slow = await overtaken(store, () => w.delete("d", { episodes: [0] }));
    expect((await slow.edit("d", [on(1, DELETE), on(2, TRIM), on(3, LABEL)])).attempts).toBe(2);
    const episodes = await (await w.open("d")).episodes();
    expect(episodes.map(({ length, labels }) => [length, labels])).toEqual([
      [3, {}],
      [9, { ok: true }],
    ]);
  });

  it("does not guess once the version that was looked at is dropped", async () => {
    const { warehouse: w, on } = await start();
    const { id } = (await w.open("d")).version;
    await w.delete("d", { episodes: [0] });
    await w.drop("d@1");
    await expect(w.edit("d", [on(1, { ...TRIM, madeOn: id })])).rejects.toMatchObject({
      details: [expect.stringContaining("dropped")],
    });
  });
});

it("types a new label by all its values", async () => {
  const { warehouse: w, on } = await start();
  const note = (parse) => ({ kind: "label", name: "note", value: { parse } });
  await w.edit("d", [on(0, note("3")), on(1, note("slipped"))]);
  expect(await labelsOf(w, "d")).toEqual([{ note: "3" }, { note: "slipped" }, {}, {}]);
});

it("refuses edits that make no sense, and publishes none of the others", async () => {
  const { warehouse: w, on } = await start();
  for (const [edits, code] of [
    [[0, 1, 2, 3].map((at) => on(at, DELETE)), "RESULT_EMPTY"],
    [[on(0, { ...TRIM, end: 7 })], "FRAME_OUT_OF_RANGE"],
    [[on(0, { ...TASK, task: " " })], "TASK_INVALID"],
    [[on(0, { ...LABEL, name: "length" })], "LABEL_NAME_INVALID"],
    [[on(0, LABEL), on(1, { ...LABEL, value: 3 })], "LABEL_TYPE_MISMATCH"],
    [[on(0, TRIM), on(0, TRIM)], "OPTION_INVALID"],
    [[on(0, { kind: "rename" })], "OPTION_INVALID"],
    [[{ ...DELETE, episodeId: "0" }], "EPISODE_NOT_FOUND"],
  ]) {
    await expect(w.edit("d", [...edits, on(3, TASK)])).rejects.toMatchObject({ code });
  }
  expect(await w.log("d")).toHaveLength(1);
});

it("does not send a stale command to a head that numbers its episodes otherwise", async () => {
  const { warehouse: w } = await start();
  await w.delete("d", { episodes: [0] });
  const { hint } = await w.delete("d@1", { episodes: [1] }).catch((error) => error);
  expect(hint).toContain("reelhouse diff d@1 d@2");
  expect(hint).not.toContain("@main");
});
