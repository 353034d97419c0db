import { type ByteSource, bytesSource, StorageError } from "@reelhouse/io";
import * as arrow from "apache-arrow";
import { describe, expect, it } from "vitest";
import { Converted, Physical, Repetition } from "../src/format/enums.ts";
import { openParquet } from "../src/index.ts";
import { batchesOf, open, read, withFooter, write } from "./files.ts";

const ROWS = 60_000;
const counting = (from: number) => Float64Array.from({ length: ROWS }, (_, row) => from + row);
const table = arrow.tableFromArrays({ a: counting(0), "a.b": counting(0.5), ab: counting(-ROWS) });
const bytes = await write(table.schema, table.batches, {
  compression: "none",
  rowGroupRows: 25_000,
});
const columnOf = (batches: arrow.RecordBatch[], at: number) =>
  batches.flatMap((batch) => [...(batch.getChildAt(at) ?? [])]);

function watched(file: Uint8Array, onRead: (length: number) => void): ByteSource {
  const source = bytesSource(file);
  return {
    ...source,
    async read(offset, length) {
      onRead(length);
      return source.read(offset, length);
    },
  };
}

describe("reading", () => {
  it("takes a dotted name as a name, and fetches only that column", async () => {
    let fetched = 0;
    const file = await openParquet(
      watched(bytes, (length) => {
        fetched += length;
      }),
    );
    const batches = await batchesOf(file, { columns: ["a"] });
    expect(batches[0].schema.names).toEqual(["a"]);
    expect(columnOf(batches, 0)).toEqual([...counting(0)]);
    expect(fetched).toBeLessThan(bytes.length / 2);
  });

  it("gives columns and row groups in the order asked for", async () => {
    const batches = await read(bytes, { columns: ["ab", "a.b"], rowGroups: [2, 0] });
    const all = [...counting(0.5)];
    expect(batches[0].schema.names).toEqual(["ab", "a.b"]);
    expect(columnOf(batches, 1)).toEqual([...all.slice(50_000), ...all.slice(0, 25_000)]);
  });

  it("counts rows without columns", async () => {
    const batches = await read(bytes, { columns: [], rowGroups: [1, 2] });
    expect(batches.map((batch) => [batch.numCols, batch.numRows])).toEqual([[0, 35_000]]);
  });

  it("describes row groups", async () => {
    const { rowGroups } = await open(bytes);
    expect(rowGroups.map((group) => group.firstRow)).toEqual([0, 25_000, 50_000]);
    expect(rowGroups[2].columns[1]).toMatchObject({
      path: ["a.b"],
      min: 50_000.5,
      max: 59_999.5,
      nullCount: 0,
      compression: "none",
    });
  });

  it("leaves the statistics out on request, and reads the same rows", async () => {
    const file = await openParquet(bytesSource(bytes), { statistics: false });
    const { path, min, max, nullCount } = file.rowGroups[2].columns[1];
    expect([path, min, max, nullCount]).toEqual([["a.b"], undefined, undefined, undefined]);
    const batches = [];
    for await (const batch of file.read()) batches.push(batch);
    expect(columnOf(batches, 2)).toEqual([...counting(-ROWS)]);
  });

  it("cuts a large row group into batches near the size asked for", async () => {
    const batches = await read(bytes, { batchBytes: 50_000 });
    expect(Math.max(...batches.map((batch) => 24 * batch.numRows))).toBeLessThan(4 * 50_000);
    expect(columnOf(batches, 2)).toEqual([...counting(-ROWS)]);
  });

  it.each([
    [{ columns: ["b"] }, "COLUMN_NOT_FOUND"],
    [{ rowGroups: [3] }, "ROW_GROUP_NOT_FOUND"],
    [{ batchBytes: 0 }, "OPTION_INVALID"],
  ])("refuses %j", async (options, code) => {
    await expect(read(bytes, options)).rejects.toMatchObject({ code });
  });

  it.each([50_000, 900_000])("passes on any failed read, in batches of %i", async (batchBytes) => {
    const failure = new StorageError("READ_FAILED", "the disk is gone");
    const readUntil = async (failing: number) => {
      let reads = 0;
      const source = watched(bytes, () => {
        if (reads++ === failing) throw failure;
      });
      await batchesOf(await openParquet(source), { batchBytes });
      return reads;
    };
    const reads = await readUntil(-1);
    expect(reads).toBeGreaterThan(2);
    for (let failing = 0; failing < reads; failing++) {
      await expect(readUntil(failing)).rejects.toBe(failure);
    }
  });
});

describe("a list in a layout from before the standard one", () => {
  const item = { type: Physical.INT32, repetition: Repetition.REPEATED, children: [] };
  const group = { name: "x", repetition: Repetition.REQUIRED, convertedType: Converted.LIST };

  // All have the levels of a required list of required items, so only the footer differs.
  it.each([
    ["a bare repeated column", { ...item, name: "x" }],
    ["two levels", { ...group, children: [{ ...item, name: "array" }] }],
  ])("is read from %s", async (_, column) => {
    const lists = [[1, 2], [], [3]];
    const type = new arrow.List(new arrow.Field("item", new arrow.Int32(), false));
    const { batches } = new arrow.Table({ x: arrow.vectorFromArray(lists, type) });
    const schema = new arrow.Schema([new arrow.Field("x", type, false)]);
    const standard = await write(schema, batches, { arrowSchema: false });
    const legacy = withFooter(standard, (footer) => footer.columns.splice(0, 1, column));
    expect(columnOf(await read(legacy), 0).map((list) => [...list])).toEqual(lists);
  });
});
