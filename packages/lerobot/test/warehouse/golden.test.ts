import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";
import { expectTrueStats, newLab } from "../../../../testing/datasets/lab.ts";

const GOLDEN = fileURLToPath(new URL("../../../../golden/dataset-1", import.meta.url));

async function copyOfGolden() {
  const lab = await newLab();
  cpSync(join(GOLDEN, "warehouse"), lab.location, { recursive: true });
  return lab;
}

it("every version of the golden warehouse opens and exports", async () => {
  const { warehouse, exported } = await copyOfGolden();
  const expected = JSON.parse(readFileSync(join(GOLDEN, "expected.json"), "utf8"));
  expect(await warehouse.verify("d")).toMatchObject({
    ok: true,
    versions: { length: Object.keys(expected).length },
  });
  for (const [ref, { takes, tasks, lastRow = {}, ...version }] of Object.entries(expected)) {
    expect((await warehouse.open(ref)).version).toMatchObject(version);
    const result = await exported(ref);
    expect(result.summary, ref).toBe(takes);
    expect(result.rows.at(-1)).toMatchObject(lastRow);
    if (tasks) expect(result.takes.flatMap((take) => take.tasks)).toEqual(tasks);
    expect(readFileSync(join(result.folder, "README.md"), "utf8")).toBe("# Golden\n");
  }
});

it("the golden warehouse takes an append, and still knows its episodes, deletes and renames", async () => {
  const { warehouse, record, exported } = await copyOfGolden();
  await warehouse.append(await record("100:5,101:8,102:4,104:2"), "d");
  const head = await exported("d", { without: ["ok"] });
  expect(head.summary).toBe("101:4@3,102:4,103:3,104:2");
  expectTrueStats(head);
});

it("the golden warehouse's versions table gains the columns of layout 2, and stays sound", async () => {
  const { warehouse, record } = await copyOfGolden();
  const before = await warehouse.log("d@main");
  await warehouse.append(await record("104:2"), "d");
  await warehouse.gc("d", { keepLast: 1 });
  await warehouse.compact("d");
  const named = before.filter(({ names }) => names.length > 0);
  expect(await warehouse.log("d@main")).toEqual(expect.arrayContaining(named));
  expect(await warehouse.verify("d")).toMatchObject({ ok: true });
  expect(await warehouse.repair("d")).toMatchObject({ mended: [], lost: [] });
});
