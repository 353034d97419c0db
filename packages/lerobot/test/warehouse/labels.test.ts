import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { Catalog } from "@reelhouse/table-core";
import { describe, expect, it } from "vitest";
import { codes, newLab } from "../../../../testing/datasets/lab.ts";
import { idsOf, labelsOf, shortTakes, typed } from "../../../../testing/datasets/labels.ts";
import { overtaken } from "../../../../testing/datasets/races.ts";
import { TOP } from "../../../../testing/recordings/index.ts";

async function labelled(takes = "1:4,2:5,3:6") {
  const lab = await newLab();
  const folder = await lab.record(takes);
  await lab.warehouse.import(folder, "d");
  await lab.warehouse.label("d", { episodes: [1], set: { success: false, note: "slipped" } });
  await lab.warehouse.label("d", { episodes: [2], set: { quality: 3 } });
  return { ...lab, folder };
}
const LABELS = [{}, { success: false, note: "slipped" }, { quality: 3 }];

describe("a label", () => {
  it("takes the type that gives back all that was typed", async () => {
    const { warehouse, record } = await newLab();
    await warehouse.import(await record(shortTakes(0, 2)), "d");
    const words = {
      a: "FALSE",
      b: "-3",
      c: "3.0",
      d: "007",
      e: "b=c",
      f: "9007199254740993",
      g: "123456789012345678901234567890",
      h: "+4917612345",
      i: "1e999",
      "j k.l": "nan",
    };
    await warehouse.label("d", { episodes: [0], set: typed(words) });
    const expected = { ...words, a: false, b: -3, c: 3, f: 9007199254740993n };
    expect(await labelsOf(warehouse, "d")).toEqual([expected, {}]);
    const types = (await warehouse.open("d")).labels.map(({ type }) => type).join();
    expect(types).toBe("boolean,integer,float,text,text,integer,text,text,text,text");

    const widened = await warehouse.label("d", {
      episodes: [1],
      set: typed({ b: "3.5", c: "2", d: "true" }),
    });
    expect(await labelsOf(warehouse, "d")).toEqual([expected, { b: 3.5, c: 2, d: "true" }]);
    expect(codes(widened)).toEqual([]);
    for (const [set, code] of [
      [typed({ a: "maybe" }), "LABEL_TYPE_MISMATCH"],
      [typed({ b: "true" }), "LABEL_TYPE_MISMATCH"],
      [{ d: 7 }, "LABEL_TYPE_MISMATCH"],
      [typed({ f: "0.5" }), "LABEL_VALUE_INVALID"],
      [typed({ d: "" }), "LABEL_VALUE_INVALID"],
      [{ z: Number.NaN }, "LABEL_VALUE_INVALID"],
      ...[
        "A",
        "Length",
        "episode_id",
        "version_id",
        "stats/x/min",
        "data/file_index",
        "sub_tasks",
        " x",
        "",
      ].map((name) => [{ [name]: 1 }, "LABEL_NAME_INVALID"]),
    ]) {
      await expect(
        warehouse.label("d", { episodes: [1], set }),
        Object.keys(set)[0],
      ).rejects.toMatchObject({ code });
    }
    expect(await warehouse.log("d")).toHaveLength(3);
  });

  it("keeps its column when its last value goes, and none of its values when it is removed", async () => {
    const { warehouse } = await labelled();
    const names = async () => (await warehouse.open("d")).labels.map(({ name }) => name);
    await warehouse.label("d", { episodes: [1], unset: ["note"] });
    expect(await names()).toContain("note");
    await warehouse.label("d", { episodes: [0], set: typed({ note: "5" }) });
    await warehouse.label("d", { unset: ["quality"] });
    expect(await names()).toEqual(["success", "note"]);
    await warehouse.label("d", { episodes: [0], set: { quality: 1 } });
    expect(await labelsOf(warehouse, "d")).toEqual([
      { note: 5, quality: 1 },
      { success: false },
      {},
    ]);
    expect(await labelsOf(warehouse, "d@3")).toEqual(LABELS);
    expect((await warehouse.label("d", { episodes: [0], set: { quality: 1 } })).published).toBe(
      false,
    );
    await expect(warehouse.label("d", { unset: ["qualty"] })).rejects.toMatchObject({
      hint: "did you mean quality?",
    });
  });

  it("keeps its column when it becomes a float, on every branch and in every warehouse", async () => {
    const [{ warehouse, store }, other] = [await labelled(), await newLab()];
    await warehouse.push("d", other.store);
    await warehouse.label("d", { episodes: [0], set: { quality: 3.5 } });
    // A new label gives the table a new schema, from one in which quality is an integer.
    await warehouse.label("d@3", { episodes: [0], set: { ok: true }, branch: "side" });
    await warehouse.label("d@side", { episodes: [1], set: { quality: 4 } });
    await other.warehouse.label("d", { episodes: [1], set: { quality: 5 }, branch: "far" });
    await other.warehouse.pull(store, "d");
    await warehouse.pull(other.store, "d");
    await warehouse.revert("d@3", { branch: "back" });

    for (const { warehouse: side, store: files } of [{ warehouse, store }, other]) {
      for (const [ref, type, values] of [
        ["d", "float", [3.5, undefined, 3]],
        ["d@3", "integer", [undefined, undefined, 3]],
        ["d@side", "integer", [undefined, 4, 3]],
        ["d@far", "integer", [undefined, 5, 3]],
      ] as const) {
        expect((await side.open(ref)).labels).toContainEqual(
          expect.objectContaining({ name: "quality", column: "quality", type }),
        );
        expect((await labelsOf(side, ref)).map(({ quality }) => quality)).toEqual(values);
      }
      const table = await new Catalog(files).openTable("d__episodes");
      const cells = [];
      for await (const rows of await table.scan()) cells.push(...rows.getChild("quality"));
      expect(new Set(cells)).toEqual(new Set([null, 3, 3.5, 4, 5]));
      expect(await side.verify("d")).toMatchObject({ ok: true });
    }
  });

  it("comes back with another type, or in another case, in a column of its own", async () => {
    const { warehouse } = await labelled();
    await warehouse.label("d", { unset: ["note", "quality"] });
    await warehouse.label("d", { episodes: [0], set: { note: 1, Quality: 2 } });
    expect((await warehouse.open("d")).labels.map(({ column }) => column)).toEqual([
      "success",
      "note__2",
      "Quality__2",
    ]);
    expect(await labelsOf(warehouse, "d")).toEqual([
      { note: 1, Quality: 2 },
      { success: false },
      {},
    ]);
    await warehouse.revert("d@3");
    expect(await labelsOf(warehouse, "d")).toEqual(LABELS);
  });

  it("touches no frame file, no statistic, no id, and one file of the episodes table", async () => {
    const opened: string[] = [];
    const { warehouse, record, files } = await newLab((store) => {
      const open = store.open.bind(store);
      return Object.assign(store, {
        open: (path, ...rest) => opened.push(path) && open(path, ...rest),
      });
    });
    for (const first of [0, 2, 4])
      await warehouse.append(await record(shortTakes(first, first + 2)), "d");
    const frames = () => files().filter((file) => /\/d\/bucket-0\//.test(file));
    const tables = () =>
      new Set(
        files(".parquet")
          .filter((file) => file.includes("/d__episodes/"))
          .map((file) => statSync(file).ino),
      );
    const before = { frames: frames(), tables: tables().size };
    opened.length = 0;
    await warehouse.label("d", { episodes: [3], set: { success: true } });
    expect(opened.filter((path) => path.includes("/d__episodes/"))).not.toEqual([]);
    expect(opened.filter((path) => /\/d\/bucket-0\//.test(path))).toEqual([]);
    expect(before.frames).not.toEqual([]);
    expect({ frames: frames(), tables: tables().size - 1 }).toEqual(before);
    expect(await warehouse.diff("d@3", "d")).toMatchObject({
      episodes: {
        added: [],
        unchanged: 5,
        changed: [{ labels: [{ name: "success", before: null, after: true }] }],
      },
      labels: { added: ["success"] },
      statsChanged: false,
    });
    expect((await warehouse.verify("d")).damage).toEqual([]);
  });

  it("follows its episode through edits, appends, splits and merges", async () => {
    const { warehouse, record, exported } = await labelled();
    const older = (await exported("d")).folder;
    await warehouse.label("d", { episodes: [2], set: { quality: 4 } });
    await warehouse.trim("d", { episodes: [1], keep: { start: 1 } });
    await warehouse.delete("d", { episodes: [0] });
    await warehouse.relabel("d", { where: "not success", task: "Other" });
    await warehouse.removeFeature("d", TOP);
    await warehouse.append(await record("4:3"), "d");
    await warehouse.append(older, "d");
    await warehouse.compact("d");
    const expected = [LABELS[1], { quality: 4 }, {}];
    expect(await labelsOf(warehouse, "d")).toEqual(expected);
    await warehouse.split("d", [
      { dataset: "a", episodes: [0] },
      { dataset: "b", episodes: [1, 2] },
    ]);
    await warehouse.label("a", { episodes: [0], set: { quality: 0.5 } });
    await warehouse.label("b", { episodes: [0, 1], unset: ["note"] });
    await warehouse.label("b", { episodes: [1], set: { note: 1 } });
    await expect(warehouse.merge("m", ["b", "a"])).rejects.toMatchObject({
      hint: expect.stringContaining("--unset note"),
    });
    await warehouse.label("b", { episodes: [1], unset: ["note"] });
    await warehouse.merge("m", ["b", "a"]);
    expect(await labelsOf(warehouse, "m")).toEqual([
      { quality: 4 },
      {},
      { ...LABELS[1], quality: 0.5 },
    ]);
  });

  it.each(["v3.0", "v2.1"] as const)(
    "goes into a %s export, beside its rows, and comes back",
    async (format) => {
      const { warehouse, exported } = await labelled();
      const { folder, rows, json } = await exported("d", { format });
      expect([
        ...Object.keys(rows[0]),
        ...Object.keys(json("meta/info.json").features),
      ]).not.toContain("success");
      if (format === "v2.1") {
        const lines = readFileSync(join(folder, "meta/episodes.jsonl"), "utf8").trim().split("\n");
        expect(lines.map((line) => JSON.parse(line))).toMatchObject(LABELS);
      }
      await warehouse.import(folder, "back");
      expect(await labelsOf(warehouse, "back")).toEqual(LABELS);
      expect(await idsOf(warehouse, "back")).toEqual(await idsOf(warehouse, "d@1"));
    },
  );

  it("stays through an import of the robot's folder, and returns with a restored episode", async () => {
    const { warehouse, record, folder } = await labelled();
    await warehouse.import(await record("3:6,9:2,1:4,2:5"), "d");
    expect(await labelsOf(warehouse, "d")).toEqual([LABELS[2], {}, {}, LABELS[1]]);
    await warehouse.delete("d", { episodes: [0, 3] });
    await warehouse.label("d", { unset: ["note"] });
    await warehouse.gc("d", { keepLast: 1 });
    await warehouse.append(folder, "d", { restore: true });
    expect(await labelsOf(warehouse, "d")).toEqual([{}, {}, { success: false }, LABELS[2]]);
  });

  it("finds its episode after a lost race, unless that is gone or the label has another type", async () => {
    const { warehouse, store } = await labelled();
    const after = (rival) => overtaken(store, rival);
    const renumbered = await after(async () => {
      await warehouse.delete("d", { episodes: [0] });
      await warehouse.trim("d", { episodes: [1], keep: { start: 1 } });
    });
    await renumbered.label("d", { episodes: [2], set: { success: true } });
    expect(await labelsOf(warehouse, "d")).toEqual([LABELS[1], { quality: 3, success: true }]);
    const retyped = await after(() => warehouse.label("d", { episodes: [0], set: { by: "Ada" } }));
    await expect(retyped.label("d", { episodes: [1], set: { by: 7 } })).rejects.toMatchObject({
      code: "LABEL_TYPE_MISMATCH",
    });
    const deleted = await after(() => warehouse.delete("d", { episodes: [0] }));
    await expect(deleted.label("d", { episodes: [0], set: { by: "Bo" } })).rejects.toMatchObject({
      code: "EPISODE_CHANGED",
    });
  });
});
