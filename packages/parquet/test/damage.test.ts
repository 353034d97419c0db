import { bytesSource, ReelhouseError } from "@reelhouse/io";
import * as arrow from "apache-arrow";
import { describe, expect, it } from "vitest";
import { Codec } from "../src/format/enums.ts";
import type { Footer } from "../src/format/footer.ts";
import { recoverParquet } from "../src/index.ts";
import {
  batchesOf,
  groupEnds,
  open,
  randomOptions,
  read,
  withFooter,
  withoutChecksums,
  write,
} from "./files.ts";
import { FUZZ_TIMEOUT, forSeeds, pick, type Random } from "./fuzz.ts";
import { randomBatch, randomSchema, rowsOf } from "./tables.ts";

async function randomFile(random: Random) {
  const schema = randomSchema(random);
  const batches = [randomBatch(random, schema, 1 + random(50))];
  const options = {
    ...randomOptions(random, schema),
    rowGroupRows: 30,
    arrowSchema: random(2) > 0,
  };
  return { schema, rows: rowsOf(batches), bytes: await write(schema, batches, options) };
}

/** A copy with a few bytes of `from` to `to` changed, some to the ends of a varint's range. */
function damaged(random: Random, bytes: Uint8Array, from: number, to: number): Uint8Array {
  const copy = bytes.slice();
  for (let left = 1 + random(3); left > 0; left--) {
    const at = from + random(to - from);
    if (random(4)) copy[at] ^= random(2) ? 1 << random(8) : random(256);
    else copy.fill(pick(random, [0, 0x7f, 0xff]), at, Math.min(to, at + 1 + random(5)));
  }
  return copy;
}

function refusal(error: unknown): undefined {
  if (!(error instanceof ReelhouseError)) throw error;
  expect([error.file, typeof error.hint]).toEqual(["test.parquet", "string"]);
}

const table = arrow.tableFromArrays({ x: Int32Array.from({ length: 50 }, (_, i) => i % 7) });
const sound = await write(table.schema, table.batches, { compression: "none" });

describe("a damaged file", { timeout: FUZZ_TIMEOUT }, () => {
  it("is refused wherever it is cut", async () => {
    for (let size = 0; size < sound.length; size++) {
      await expect(open(sound.subarray(0, size))).rejects.toMatchObject({
        code: "PARQUET_NO_FOOTER",
        file: "test.parquet",
      });
    }
  });

  it.each([
    ["PARQUET_BAD_MAGIC", "version https://git-lfs.github.com/spec/v1"],
    ["PARQUET_UNSUPPORTED", "PARE of an encrypted file PARE"],
    ["PARQUET_BAD_FOOTER", "PAR1 too long PAR1"],
  ])("gives %s for %j", async (code, text) => {
    await expect(open(new TextEncoder().encode(text))).rejects.toMatchObject({ code });
  });

  it.each<[string, string, (group: Footer["rowGroups"][0]) => unknown]>([
    ["more rows", "PARQUET_BAD_FOOTER", (group) => group.numRows++],
    ["fewer values", "PARQUET_BAD_PAGE", (group) => group.numRows-- + group.chunks[0].numValues--],
    ["a chunk outside it", "PARQUET_BAD_FOOTER", (group) => group.chunks[0].compressedBytes++],
    ["no chunks", "PARQUET_BAD_FOOTER", (group) => group.chunks.pop()],
    ["LZO", "PARQUET_UNSUPPORTED", ({ chunks }) => Object.assign(chunks[0], { codec: Codec.lzo })],
  ])("whose footer claims %s gives %s", async (_, code, edit) => {
    const bytes = withFooter(sound, (footer) => edit(footer.rowGroups[0]));
    await expect(read(bytes)).rejects.toMatchObject({ code });
  });

  it("never gives another value for a changed byte of a page's body", async () => {
    const bytes = sound.slice();
    bytes[groupEnds(sound)[0] - 3] ^= 1;
    await expect(read(bytes)).rejects.toThrow(/row group 0 .* checksum/);
    const unchecked = withoutChecksums(sound);
    unchecked[groupEnds(unchecked)[0] - 8] ^= 1;
    expect(rowsOf(await read(unchecked))).not.toEqual(rowsOf(table.batches));
  });

  it("fuzz: gives the stated number of rows or a clear error, for damaged pages", async () => {
    await forSeeds(25, async (random) => {
      const file = await randomFile(random);
      const bytes = withoutChecksums(file.bytes);
      for (let round = 0; round < 8; round++) {
        const copy = damaged(random, bytes, 4, groupEnds(bytes).at(-1) ?? 0);
        const batches = await read(copy, { batchBytes: pick(random, [200, undefined]) }).catch(
          refusal,
        );
        if (batches) expect(rowsOf(batches).length).toBe(file.rows.length);
        const { file: found } = await recoverParquet(bytesSource(copy), file.schema);
        expect(rowsOf(await batchesOf(found)).length).toBe(found.numRows);
      }
    });
  });

  it("fuzz: gives the stated number of rows or a clear error, for a damaged footer", async () => {
    await forSeeds(25, async (random) => {
      const { bytes } = await randomFile(random);
      for (let round = 0; round < 16; round++) {
        const copy = damaged(random, bytes, groupEnds(bytes).at(-1) ?? 0, bytes.length);
        const file = await open(copy).catch(refusal);
        if (!file) continue;
        const leaves = file.rowGroups.map((group) => group.columns.length);
        expect(new Set(leaves).size).toBeLessThanOrEqual(1);
        const batches = await batchesOf(file).catch(refusal);
        if (batches) expect(rowsOf(batches).length).toBe(file.numRows);
      }
    });
  });
});
