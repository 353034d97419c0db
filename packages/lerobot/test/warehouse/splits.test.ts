import { createHash } from "node:crypto";
import { describe, expect, it } from "vitest";
import { random } from "../../../../testing/datasets/fixtures.ts";
import { codes, newLab } from "../../../../testing/datasets/lab.ts";
import { idsOf, labelsOf, shortTakes } from "../../../../testing/datasets/labels.ts";
import { dealOut } from "../../src/layout/shares.ts";

const shares = (fractions: Record<string, number>) =>
  Object.entries(fractions).map(([dataset, fraction]) => ({ dataset, fraction }));

/** The documented hash. */
const position = (seed: number, id: string) =>
  Number(createHash("sha256").update(`${seed} ${id}`).digest().readBigUInt64BE()) / 2 ** 64;

describe("a split into datasets", () => {
  it("gives each episode the side of its hash, now and at each append, also in parts of parts", async () => {
    const { warehouse, record } = await newLab();
    const takes = (end: number) => record({ takes: shortTakes(0, end).takes });
    await warehouse.import(await takes(20), "d");
    await warehouse.split("d", shares({ train: 0.6, val: 0.4 }), { seed: 7 });
    await warehouse.split("train", shares({ a: 0.5, b: 0.5 }), { seed: 7 });
    await warehouse.split("val", shares({ x: 0.5, y: 0.5 }), { seed: 9 });
    await warehouse.merge("ax", ["a", "x"]);
    await warehouse.merge("whole", ["val", "b", "a"]);
    const grown = await takes(36);
    const takesOf = {
      d: () => true,
      train: (p) => p < 0.6,
      val: (p) => p >= 0.6,
      b: (p) => p >= 0.3 && p < 0.6,
      y: (p, q) => p >= 0.6 && q >= 0.5,
      ax: (p, q) => p < 0.3 || (p >= 0.6 && q < 0.5),
      whole: () => true,
    };
    for (const [name, has] of Object.entries(takesOf)) {
      await warehouse.append(grown, name, { restore: name === "val" });
      const expected = (await idsOf(warehouse, "d")).filter((id) =>
        has(position(7, id), position(9, id)),
      );
      expect((await idsOf(warehouse, name)).sort(), name).toEqual(expected.sort());
    }
    const again = await warehouse.append(grown, "val");
    expect([again.published, codes(again)]).toEqual([false, ["EPISODES_OF_OTHER_PARTS"]]);
  });

  it("sends new episodes to one part where the parts are lists, and restores only a part's own", async () => {
    const { warehouse, record } = await newLab();
    await warehouse.import(await record(shortTakes(0, 5)), "d");
    await warehouse.split("d", [
      { dataset: "small", episodes: [0, 1] },
      { dataset: "large", episodes: [2, 3, 4] },
    ]);
    await warehouse.delete("small", { episodes: [1] });
    const grown = await record(shortTakes(0, 7));
    for (const name of ["d", "small", "large"])
      await warehouse.append(grown, name, { restore: true });
    const ids = await idsOf(warehouse, "d");
    expect(await idsOf(warehouse, "small")).toEqual(ids.slice(0, 2));
    expect(await idsOf(warehouse, "large")).toEqual(ids.slice(2));
    await expect(warehouse.import(grown, "small")).rejects.toMatchObject({
      code: "SPLIT_OVERLAPS",
    });
  });

  it("knows another part's episode after its task was corrected in the folder", async () => {
    const { warehouse, record } = await newLab();
    const takes = (end: number, task?: string) =>
      record({
        cameras: {},
        takes: shortTakes(0, end).takes.map((take) => ({ ...take, length: 5, task })),
      });
    await warehouse.import(await takes(8), "d");
    await warehouse.split("d", shares({ a: 0.5, b: 0.5 }));
    await warehouse.append(await takes(20), "a");
    const before = await idsOf(warehouse, "a");
    await warehouse.append(await takes(20, "Corrected"), "a", { changed: "keep" });
    expect(await idsOf(warehouse, "a")).toEqual(before);
  });

  it("refuses an empty part, and points to --label", async () => {
    const { warehouse, record } = await newLab();
    await warehouse.import(await record(shortTakes(0, 3)), "d");
    await expect(warehouse.split("d", shares({ a: 0.999, b: 0.001 }))).rejects.toMatchObject({
      code: "RESULT_EMPTY",
      hint: expect.stringContaining("--label"),
    });
    expect(await warehouse.list()).toHaveLength(1);
  });
});

describe("a split in a label", () => {
  it("is exact, grows with each append, and moves no episode", async () => {
    const { warehouse, record } = await newLab();
    const sides = async () => {
      const [ids, labels] = [await idsOf(warehouse, "d"), await labelsOf(warehouse, "d")];
      return Object.fromEntries(ids.map((id, at) => [id, labels[at].side]));
    };
    const count = async (part: string) =>
      Object.values(await sides()).filter((side) => side === part).length;
    const split = () => warehouse.split("d", shares({ train: 0.8, val: 0.2 }), { label: "side" });
    await warehouse.import(await record(shortTakes(0, 6)), "d");
    await warehouse.label("d", { episodes: [0], set: { side: "test" } });
    await split();
    expect([await count("train"), await count("val"), await count("test")]).toEqual([4, 1, 1]);
    const first = await sides();
    const grown = await record(shortTakes(0, 16));
    await warehouse.append(grown, "d");
    const second = await sides();
    expect(second).toMatchObject(first);
    expect([await count("train"), await count("val")]).toEqual([12, 3]);
    expect((await split())[0].published).toBe(false);

    await warehouse.delete("d", { where: "side = 'val'" });
    await warehouse.append(await record(shortTakes(16, 19)), "d");
    expect(await count("val")).toBe(3);
    await warehouse.append(grown, "d", { restore: true });
    expect(await sides()).toMatchObject(second);
    const third = await sides();
    await warehouse.import(await record(shortTakes(0, 30)), "d");
    expect(await sides()).toMatchObject(third);
    expect(await count("val")).toBe(6);

    await warehouse.label("d", { unset: ["side"] });
    await warehouse.append(await record(shortTakes(30, 31)), "d");
    expect((await warehouse.open("d")).labels).toEqual([]);
  });

  it("stays within one episode of two shares, and leaves no part empty that rounding could fill", () => {
    const next = random(2);
    for (let run = 0; run < 200; run++) {
      const fraction = 0.02 + 0.96 * next();
      const held: string[] = [];
      while (held.length < 60) {
        const ids = Array.from({ length: 1 + next() * 9 }, (_, at) => `${run} ${held.length + at}`);
        held.push(
          ...dealOut(
            [
              ["a", fraction],
              ["b", 1 - fraction],
            ],
            0,
            held,
            ids,
          ).values(),
        );
        expect(
          Math.abs(held.filter((part) => part === "a").length - fraction * held.length),
        ).toBeLessThan(1);
        expect(new Set(held).size).toBe(Math.min(2, held.length));
      }
    }
  });
});
