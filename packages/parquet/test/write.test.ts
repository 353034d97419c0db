import { BytesSink, StorageError } from "@reelhouse/io";
import * as arrow from "apache-arrow";
import { describe, expect, it, vi } from "vitest";
import { createParquetWriter, type WriteOptions } from "../src/index.ts";
import { open, read, write } from "./files.ts";
import { rowsOf } from "./tables.ts";

const tableOf = (values: unknown[], type: arrow.DataType) =>
  new arrow.Table({ x: arrow.vectorFromArray(values, type) });
const { schema, batches } = tableOf([3, null, -1, 8, Number.NaN], new arrow.Float64());
const [batch] = batches;

describe("writing", () => {
  it("reports the whole file's statistics, without NaN", async () => {
    const sink = new BytesSink();
    const writer = await createParquetWriter(sink, schema, { rowGroupRows: 2 });
    await writer.write(batch);
    expect(await writer.close()).toMatchObject({
      rows: 5,
      rowGroups: 3,
      bytes: sink.position,
      columns: [{ path: ["x"], min: -1, max: 8, nullCount: 1 }],
    });
  });

  it("ends a row group at its size, even inside a batch", async () => {
    const file = await open(await write(schema, [batch, batch], { rowGroupBytes: 32 }));
    expect(file.rowGroups.map((group) => group.numRows)).toEqual([4, 4, 2]);
  });

  it("keeps the order of calls that were not awaited", async () => {
    const sink = new BytesSink();
    const writer = await createParquetWriter(sink, schema);
    await Promise.all([
      writer.write(batch),
      writer.flush(),
      writer.write(batch.slice(3)),
      writer.close(),
    ]);
    expect(rowsOf(await read(sink.bytes()))).toEqual(rowsOf([batch, batch.slice(3)]));
    await expect(writer.write(batch)).rejects.toMatchObject({ code: "WRITER_CLOSED" });
  });

  it("packs tighter at a higher zstd level", async () => {
    const words = tableOf(
      Array.from({ length: 5000 }, (_, i) => `take ${i ** 2 % 977} of ${i % 31}`),
      new arrow.Utf8(),
    );
    const at = (zstdLevel: number) =>
      write(words.schema, words.batches, { zstdLevel, dictionary: false });
    const tight = await at(19);
    expect(tight.length).toBeLessThan((await at(1)).length);
    expect(rowsOf(await read(tight))).toEqual(rowsOf(words.batches));
  });

  it.each([0, 1, 2])("never completes a file whose write %i failed", async (failing) => {
    const failure = new StorageError("DISK_FULL", "the disk is full");
    const sink = new BytesSink();
    const [close, abort] = [vi.spyOn(sink, "close"), vi.spyOn(sink, "abort")];
    let writes = 0;
    sink.write = async () => {
      if (writes++ === failing) throw failure;
    };
    const writer = await createParquetWriter(sink, schema, { rowGroupRows: 3 });
    await writer.write(batch).catch(() => {});
    await expect(writer.close()).rejects.toBe(failure);
    expect([close.mock.calls.length, abort.mock.calls.length]).toEqual([0, 1]);
  });

  it("does not complete a shorter file after a refused batch", async () => {
    const sink = new BytesSink();
    const writer = await createParquetWriter(sink, schema, { rowGroupRows: 1 });
    await writer.write(batch);
    const [other] = tableOf([1], new arrow.Float32()).batches;
    await expect(writer.write(other)).rejects.toMatchObject({ code: "SCHEMA_MISMATCH" });
    await expect(writer.close()).rejects.toMatchObject({ code: "SCHEMA_MISMATCH" });
    expect(sink.bytes().length).toBe(0);
  });

  it("refuses nulls where the schema allows none, at any depth", async () => {
    const required = (type: arrow.DataType) => new arrow.Field("x", type, false);
    await expect(
      write(new arrow.Schema([required(new arrow.Float64())]), batches),
    ).rejects.toMatchObject({ code: "SCHEMA_MISMATCH" });
    for (const nest of [
      (field: arrow.Field) => new arrow.List(field),
      (field: arrow.Field) => new arrow.LargeList(field),
      (field: arrow.Field) => new arrow.FixedSizeList(2, field),
    ]) {
      const holes = tableOf([[1, null]], nest(new arrow.Field("x", new arrow.Int32(), true)));
      const strict = new arrow.Schema([required(nest(required(new arrow.Int32())))]);
      await expect(write(strict, holes.batches)).rejects.toMatchObject({
        code: "PARQUET_WRITE_FAILED",
      });
    }
  });

  it.each<[string, arrow.DataType, number[]]>([
    ["a date with a time of day", new arrow.DateMillisecond(), [1, 0]],
    ["seconds beyond 64 bits of milliseconds", new arrow.TimestampSecond(), [0, 2 ** 30]],
    ["a decimal beyond its precision", new arrow.Decimal(0, 9, 128), [0, 1, 0, 0]],
    ["a wide decimal beyond its precision", new arrow.Decimal(0, 20, 128), [0, 0, 0, 1]],
  ])("refuses %s", async (_, type, words) => {
    const values = new type.ArrayType(Uint32Array.from(words).buffer);
    const x = new arrow.Vector([new arrow.Data(type, 0, 1, 0, { 1: values })]);
    const table = new arrow.Table({ x });
    await expect(write(table.schema, table.batches)).rejects.toMatchObject({
      code: "VALUE_OUT_OF_RANGE",
    });
  });

  it.each([new arrow.Struct([]), new arrow.IntervalYearMonth(), new arrow.FixedSizeBinary(0)])(
    "refuses a column of %s",
    async (type) => {
      const columns = new arrow.Schema([new arrow.Field("x", type)]);
      await expect(write(columns, [])).rejects.toMatchObject({ code: "TYPE_UNSUPPORTED" });
    },
  );

  it.each<WriteOptions>([
    { zstdLevel: 23 },
    { rowGroupRows: 0.5 },
    { columns: new Map([["y", {}]]) },
    { columns: new Map([["x", { encoding: "DELTA_BINARY_PACKED" }]]) },
  ])("refuses the options %o", async (options) => {
    await expect(write(schema, [], options)).rejects.toMatchObject({ code: "OPTION_INVALID" });
  });
});
