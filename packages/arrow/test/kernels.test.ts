import * as arrow from "apache-arrow";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { columns, field, runs } from "../../../testing/arrow/arbitraries.ts";
import { batchFromColumns, castBatch, getColumn, projectBatch } from "../src/batch.ts";
import { buildColumn, constantColumn } from "../src/build.ts";
import { cast } from "../src/cast.ts";
import { byteSize } from "../src/layout.ts";
import { halfToNumber, numberToHalf } from "../src/scalars.ts";
import { parseTypeName, schemaFromJson, schemaToJson } from "../src/schema-json.ts";
import { compact, concat, filter, nullColumn, take, takeRanges } from "../src/select.ts";
import { getValues } from "../src/value.ts";

const named = (name: string) => parseTypeName(name) as arrow.DataType;
const list = (name: string) => new arrow.List(field("element", named(name)));
const fixed = (name: string, size: number) =>
  new arrow.FixedSizeList(size, field("item", named(name)));

describe("column kernels", () => {
  it("select the same rows as arrays do, from slices of any type", () => {
    const property = fc.property(columns, fc.nat(9), fc.array(fc.nat()), (column, skip, picks) => {
      const start = Math.min(skip, column.values.length);
      const values = column.values.slice(start);
      const data = buildColumn(column.type, column.values).slice(start, values.length);
      const indices = picks.map((pick) => (pick % (values.length + 1)) - 1);
      const mask = values.map((_, row) => (row + skip) % 3 > 0);
      const other = buildColumn(column.type, values.toReversed());
      const half = values.length >> 1;
      expect(getValues(data)).toEqual(values);
      expect(getValues(compact(data))).toEqual(values);
      expect(getValues(take(data, indices))).toEqual(indices.map((i) => values[i] ?? null));
      expect(getValues(filter(data, mask))).toEqual(values.filter((_, row) => mask[row]));
      expect(getValues(takeRanges(data, [{ start: 0, end: half }]))).toEqual(values.slice(0, half));
      expect(getValues(concat([data, nullColumn(column.type, 1), other]))).toEqual([
        ...values,
        null,
        ...values.toReversed(),
      ]);
      const schema = new arrow.Schema([field("c", column.type)], new Map([["k", "v"]]));
      const copy = schemaFromJson(schemaToJson(schema));
      expect(schemaToJson(copy)).toBe(schemaToJson(schema));
      expect(getValues(cast(data, (copy.fields[0] as arrow.Field).type))).toEqual(values);
    });
    fc.assert(property, runs(150));
  });

  it("give a range of texts, whether or not each byte is a character", () => {
    const texts = [fc.string(), fc.string({ unit: "binary" })];
    const lists = fc.oneof(...texts.map((text) => fc.array(fc.option(text))));
    const property = fc.property(lists, fc.nat(3), fc.nat(3), (values, skip, start) => {
      const rest = values.slice(skip);
      const data = buildColumn(named("string"), values).slice(
        values.length - rest.length,
        rest.length,
      );
      expect(getValues(data, start)).toEqual(rest.slice(start));
    });
    fc.assert(property, runs(150));
  });

  it("take rows of dense and sparse unions", () => {
    const fields = [field("n", named("int32")), field("s", named("string"))];
    const children = [buildColumn(named("int32"), [1, 2, 3]), buildColumn(named("string"), "abc")];
    const typeIds = Int8Array.of(4, 7, 4);
    const sparse = arrow.makeData({
      type: new arrow.SparseUnion([4, 7], fields),
      typeIds,
      children,
    });
    const type = new arrow.DenseUnion([4, 7], fields);
    const dense = arrow.makeData({ type, typeIds, children, valueOffsets: Int32Array.of(0, 1, 2) });
    for (const data of [sparse, dense]) {
      expect(getValues(take(data.slice(1, 2), [1, -1, 0, 1]))).toEqual([3, null, "b", 3]);
    }
  });

  it("count only a slice's own bytes", () => {
    const data = constantColumn(list("float32"), Float32Array.of(1, 2, 3), 100);
    expect(byteSize(data.slice(10, 2))).toBe(2 * (4 + 12));
  });

  it("convert every half-precision value both ways", () => {
    const all = Array.from({ length: 1 << 16 }, (_, bits) => bits);
    const changed = all.filter((bits) => numberToHalf(halfToNumber(bits)) !== bits);
    expect(changed.filter((bits) => !Number.isNaN(halfToNumber(bits)))).toEqual([]);
    expect([2049, 2051, 1e9].map((x) => halfToNumber(numberToHalf(x)))).toEqual([
      2048,
      2052,
      1 / 0,
    ]);
  });

  it("refuse rows and values that do not fit", () => {
    expect(() => take(buildColumn(named("int8"), [1]), [1])).toThrow(/outside/);
    expect(() => buildColumn(named("int8"), [128], "n")).toThrow(/column n is int8/);
    expect(() => buildColumn(named("int64"), [2 ** 53])).toThrow(/cannot hold/);
    expect(() => buildColumn(named("string"), ["\ud800"])).toThrow(/cannot hold/);
    expect(() => buildColumn(fixed("int8", 2), [[1]])).toThrow(/cannot hold/);
  });
});

describe("cast", () => {
  const struct = (...names: string[]) =>
    new arrow.Struct(names.map((n) => field(n, named("int8"))));
  const resolve = (type: string | arrow.DataType) =>
    typeof type === "string" ? named(type) : type;
  type Case = [string | arrow.DataType, unknown, string | arrow.DataType, unknown?];

  it.each<Case>([
    ["uint32", 2 ** 32 - 1, "int64", 2n ** 32n - 1n],
    ["uint64", 2n ** 64n - 1n, "decimal(20, 0)", 2n ** 64n - 1n],
    ["decimal(5, 2)", -120n, "decimal256(50, 3)", -1200n],
    ["float16", 0.333251953125, "float64", 0.333251953125],
    ["float32", Number.NaN, "float16", Number.NaN],
    ["timestamp[s]", -5n, "timestamp[ns, UTC]", -5_000_000_000n],
    ["date32", 2, "date64", 172_800_000n],
    ["duration[ms]", 7n, "int64", 7n],
    ["string", "é", "binary", Uint8Array.of(0xc3, 0xa9)],
    ["large_string", "more than twelve bytes", "string_view", "more than twelve bytes"],
    ["binary[2]", Uint8Array.of(1, 2), "large_binary", Uint8Array.of(1, 2)],
    [fixed("uint8", 2), [255, null], list("int16"), [255, null]],
    [new arrow.Dictionary(named("string"), new arrow.Int8()), "x", "string", "x"],
    [struct("b"), new Map([["b", 1]]), struct("b"), new Map([["b", 1]])],
  ])("takes %s %s to %s and back", (from, value, to, expected) => {
    const data = buildColumn(resolve(from), [value, null, value]).slice(1, 2);
    const there = cast(data, resolve(to));
    expect(getValues(there)).toEqual([null, expected]);
    expect(getValues(cast(there, resolve(from)))).toEqual([null, value]);
  });

  it.each<Case>([
    ["int16", 128, "int8"],
    ["int8", -1, "uint64"],
    ["int64", 2n ** 53n + 1n, "float64"],
    ["float64", 0.1, "float32"],
    ["float32", 70000, "float16"],
    ["float64", 1.5, "int64"],
    ["timestamp[ns]", 1n, "timestamp[us]"],
    ["timestamp[s]", 2n ** 62n, "timestamp[ms]"],
    ["decimal(5, 2)", 99999n, "decimal(4, 2)"],
    ["binary", Uint8Array.of(0xff), "string"],
    ["string", "1", "int8"],
    [list("int8"), [1], fixed("int8", 2)],
    [list("int8"), [null], new arrow.List(new arrow.Field("item", named("int8"), false))],
    [struct("a", "b"), { a: 1, b: 2 }, struct("a")],
  ])("refuses %s %s as %s, naming the column", (from, value, to) => {
    expect(() => cast(buildColumn(resolve(from), [value]), resolve(to), "pose")).toThrow(
      /column pose/,
    );
  });

  it("matches columns by name and fills missing ones with nulls", () => {
    const batch = batchFromColumns([["b", buildColumn(named("int8"), [1])]]);
    const wide = castBatch(
      batch,
      new arrow.Schema([field("a", list("bool")), field("b", named("int64"))]),
    );
    expect(["a", "b"].map((name) => getValues(getColumn(wide, name)))).toEqual([[null], [1n]]);
    expect(projectBatch(wide, []).numRows).toBe(1);
    expect(() => castBatch(wide, batch.schema)).toThrow(/no column a/);
  });
});
