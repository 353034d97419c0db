import { crc32, deflateSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { Random } from "../../../testing/random.ts";
import { decodePng, encodePng } from "../src/png.ts";

function pictureOf(random: Random) {
  const [width, height, channels] = [1 + random.below(9), 1 + random.below(9), random.pick([1, 3])];
  const data = new Uint8Array(width * height * channels).map(() => random.below(256));
  return { data, width, height, channels };
}

describe("decodePng", () => {
  it("reads what encodePng writes, and gives nothing or a whole picture of damaged bytes", async () => {
    const random = new Random(1);
    for (let run = 0; run < 25; run++) {
      const picture = pictureOf(random);
      const bytes = await encodePng(picture);
      expect(await decodePng(bytes)).toEqual(picture);
      expect(await decodePng(bytes.subarray(0, random.below(bytes.length - 24)))).toBeUndefined();
      const found = await decodePng(bytes.with(random.below(bytes.length), random.below(256)));
      if (found) expect(found.data.length).toBe(found.width * found.height * found.channels);
    }
  });

  it("undoes each filter", async () => {
    const head = await encodePng({ data: new Uint8Array(10), width: 2, height: 5, channels: 1 });
    const rows = [0, 10, 20, 1, 5, 3, 2, 1, 1, 3, 4, 4, 4, 1, 1];
    const body = Buffer.concat([Buffer.from("IDAT"), deflateSync(Uint8Array.from(rows))]);
    const words = Buffer.alloc(8);
    words.writeUInt32BE(body.length - 4);
    words.writeUInt32BE(crc32(body), 4);
    const png = Buffer.concat([
      head.subarray(0, 33),
      words.subarray(0, 4),
      body,
      words.subarray(4),
    ]);
    expect([...((await decodePng(png))?.data ?? [])]).toEqual([10, 20, 5, 8, 6, 9, 7, 12, 8, 13]);
  });
});
