import { bytesSource, concatBytes } from "@reelhouse/io";
import * as arrow from "apache-arrow";
import { describe, expect, it } from "vitest";
import { recoverParquet } from "../src/index.ts";
import {
  batchesOf,
  COMPRESSIONS,
  groupEnds,
  randomOptions,
  withoutChecksums,
  write,
} from "./files.ts";
import { FUZZ_TIMEOUT, forSeeds, pick, seeded } from "./fuzz.ts";
import { randomBatch, randomSchema, rowsOf } from "./tables.ts";

const field = (name: string, type: arrow.DataType) => new arrow.Field(name, type, true);
const schema = new arrow.Schema([
  field("action", new arrow.List(field("element", new arrow.Float32()))),
  field("timestamp", new arrow.Float32()),
  field("index", new arrow.Int64()),
]);
const frames = [randomBatch(seeded(1), schema, 50)];

async function recover(bytes: Uint8Array, columns: arrow.Schema = schema) {
  const { file, stop } = await recoverParquet(bytesSource(bytes), columns);
  return { rows: rowsOf(await batchesOf(file)), ...stop };
}

describe("recovery", { timeout: FUZZ_TIMEOUT }, () => {
  it.each(COMPRESSIONS)(
    "gives each whole row group of %s, and says why it stops",
    async (compression) => {
      const bytes = withoutChecksums(
        await write(schema, frames, { compression, rowGroupRows: 20 }),
      );
      const [first, second, third] = groupEnds(bytes);
      for (const [cut, rows, reason, offset] of [
        [2, 0, "torn", 0],
        [first - 1, 0, "torn", 4],
        [second, 40, "end", second],
        [third - 1, 40, "torn", second],
        [bytes.length - 1, 50, "footer", third],
      ] as const) {
        const wanted = { rows: rowsOf(frames).slice(0, rows), reason, offset };
        expect(await recover(bytes.subarray(0, cut))).toMatchObject(wanted);
      }
    },
  );

  it("stops before a page that fails its checksum", async () => {
    const bytes = await write(schema, frames, { rowGroupRows: 20 });
    bytes[groupEnds(bytes)[1] - 1] ^= 1;
    const wanted = { rows: rowsOf(frames).slice(0, 20), reason: "damaged" };
    expect(await recover(bytes)).toMatchObject(wanted);
  });

  it.each([
    ["lacks a column", schema.fields.slice(0, 2)],
    ["has another order", schema.fields.toReversed()],
    ["has a narrower type", [...schema.fields.slice(0, 2), field("index", new arrow.Int32())]],
  ])("gives nothing for a schema that %s", async (_, fields) => {
    const bytes = await write(schema, frames, { rowGroupRows: 20 });
    expect(await recover(bytes, new arrow.Schema(fields))).toMatchObject({
      rows: [],
      reason: "damaged",
    });
  });

  it.each([true, false])(
    "finds flat columns whose nullable is %s, against the schema",
    async (nullable) => {
      const flat = (is: boolean) =>
        new arrow.Schema(schema.fields.map((f, at) => (at ? f.clone({ nullable: is }) : f)));
      const batches = [randomBatch(seeded(2), flat(nullable), 50)];
      const bytes = await write(flat(nullable), batches, { rowGroupRows: 20 });
      expect((await recover(bytes, flat(!nullable))).rows).toEqual(rowsOf(batches));
    },
  );

  it("fuzz: gives no wrong row for a schema with the wrong nullability", async () => {
    await forSeeds(20, async (random) => {
      const guess = () =>
        new arrow.Schema(schema.fields.slice(1).map((f) => f.clone({ nullable: random(2) > 0 })));
      const written = guess();
      const batches = [randomBatch(random, written, 1 + random(pick(random, [20, 3000])))];
      const bytes = await write(written, batches, randomOptions(random, written));
      const { rows } = await recover(bytes, guess());
      expect(rows).toEqual(rowsOf(batches).slice(0, rows.length));
    });
  });

  it("refuses what is not Parquet", async () => {
    await expect(recover(new Uint8Array(9))).rejects.toMatchObject({ code: "PARQUET_BAD_MAGIC" });
  });

  it("fuzz: never gives a wrong row after a cut, with or without zeros behind it", async () => {
    let [whole, recovered] = [0, 0];
    await forSeeds(40, async (random) => {
      const columns = randomSchema(random);
      const batches = [randomBatch(random, columns, 1 + random(40))];
      const rowGroupRows = 4 + random(12);
      const options = { ...randomOptions(random, columns), rowGroupRows };
      const bytes = withoutChecksums(await write(columns, batches, options));
      const [rows, ends] = [rowsOf(batches), groupEnds(bytes)];
      for (let round = 0; round < 5; round++) {
        const cut = 4 + random((ends.at(-1) ?? 0) + 20);
        const zeros = new Uint8Array(random(3) ? 0 : 4096);
        const found = await recover(concatBytes([bytes.subarray(0, cut), zeros]), columns);
        const label = `${columns.fields} ${JSON.stringify(options)} ${cut}+${zeros.length} of ${ends}`;
        expect(found.rows, label).toEqual(rows.slice(0, found.rows.length));
        whole += Math.min(rows.length, rowGroupRows * ends.filter((end) => end <= cut).length);
        recovered += found.rows.length;
      }
    });
    expect(recovered / whole).toBeGreaterThan(0.8);
  });
});
