import * as arrow from "apache-arrow";
import { describe, expect, it } from "vitest";
import { batchesOf, open, randomOptions, read, write } from "./files.ts";
import { FUZZ_TIMEOUT, forSeeds, pick, seeded } from "./fuzz.ts";
import { describeFields, LEAF_TYPES, randomBatch, randomSchema, rowsOf } from "./tables.ts";

describe("a round trip", { timeout: FUZZ_TIMEOUT }, () => {
  it.each([true, false])(
    "keeps every bit of every flat type, dictionary %s",
    async (dictionary) => {
      const schema = new arrow.Schema(LEAF_TYPES.map((t, at) => new arrow.Field(`${at}`, t, true)));
      const batches = [1, 2, 3].map((seed) => randomBatch(seeded(seed), schema, 100, seed));
      const file = await open(await write(schema, batches, { dictionary }));
      expect(describeFields(file.schema.fields)).toEqual(describeFields(schema.fields));
      expect(rowsOf(await batchesOf(file))).toEqual(rowsOf(batches));
    },
  );

  it("keeps nested types, whatever the slices, row groups and batch size", async () => {
    await forSeeds(80, async (random) => {
      const schema = randomSchema(random);
      const batches = Array.from({ length: random(4) }, () =>
        randomBatch(random, schema, random(40), random(10)),
      );
      const options = { ...randomOptions(random, schema), rowGroupRows: pick(random, [13, 1000]) };
      const file = await open(await write(schema, batches, options));
      expect(describeFields(file.schema.fields)).toEqual(describeFields(schema.fields));
      const got = await batchesOf(file, { batchBytes: pick(random, [60, 2000, undefined]) });
      expect(rowsOf(got), String(schema.fields)).toEqual(rowsOf(batches));
      expect(got.every((batch) => batch.numRows > 0)).toBe(true);
    });
  });

  it.each<[arrow.DataType, unknown[], string]>([
    [new arrow.DateMillisecond(), [-86_400_000, null], "Date32<DAY>"],
    [new arrow.TimestampSecond(), [5000, null], "Timestamp<MILLISECOND>"],
    [new arrow.Utf8View(), ["short", null, "longer than twelve bytes"], "Utf8"],
    [new arrow.Null(), [null, null], "Null"],
  ])("stores %s as a type that Parquet has", async (type, values, stored) => {
    const table = new arrow.Table({ x: arrow.vectorFromArray(values, type) });
    const [batch] = await read(await write(table.schema, table.batches));
    expect(String(batch.schema.fields[0].type)).toBe(stored);
    expect([...(batch.getChild("x") ?? [])]).toEqual(values);
  });

  it("keeps metadata and field ids", async () => {
    const notes = new Map([
      ["PARQUET:field_id", "7"],
      ["unit", "°"],
    ]);
    const field = new arrow.Field("x", new arrow.Int32(), true, notes);
    const schema = new arrow.Schema([field], new Map([["pandas", "{}"]]));
    const file = await open(await write(schema, [], { metadata: new Map([["by", "ü"]]) }));
    expect(file.schema.fields[0].metadata).toEqual(notes);
    expect(Object.fromEntries(file.schema.metadata)).toEqual({ pandas: "{}", by: "ü" });
    expect([file.numRows, await batchesOf(file)]).toEqual([0, []]);
  });
});
