import { createCipheriv } from "node:crypto";
import { expect, it } from "vitest";
import { inPlaceDecoder, loadZstd } from "../src/zstd.ts";

const zstd = await loadZstd();
const MIB = 1 << 20;
const noise = createCipheriv("aes-128-ctr", Buffer.alloc(16), Buffer.alloc(16)).update(
  Buffer.alloc(5 * MIB),
);
const zeros = Buffer.alloc(5 * MIB);
const decompressInPlace = inPlaceDecoder();
const decode = (stored, size) =>
  decompressInPlace((at, length) => stored.subarray(at, at + length), stored.length, size);

it.each([
  ["noise", noise],
  ["zeros", zeros],
  // The output comes closest to the input where the part that does not shrink is last.
  ["zeros, then noise", Buffer.concat([zeros, noise])],
  ["zeros, then literals that barely shrink", Buffer.concat([zeros, noise.map((x) => x % 200)])],
  ["noise, then zeros", Buffer.concat([noise, zeros])],
])("decodes %s in place", async (_, content) => {
  expect(Buffer.compare(await decode(zstd.compress(content, 1), content.length), content)).toBe(0);
});

it("decodes several frames", async () => {
  const stored = Buffer.concat([zstd.compress(zeros), zstd.compress(noise)]);
  expect(Buffer.compare(await decode(stored, 10 * MIB), Buffer.concat([zeros, noise]))).toBe(0);
});

it("refuses a cut frame, and a size that is not the content's", async () => {
  const frame = zstd.compress(zeros);
  for (const [stored, size] of [
    [frame.subarray(0, -1), zeros.length],
    [frame, zeros.length - 1],
    [frame, zeros.length + 1],
    [frame, 2 ** 30],
  ]) {
    await expect(decode(stored, size)).rejects.toMatchObject({ code: "ZSTD_CORRUPT" });
  }
});

it("puts each result in the place of the last", async () => {
  const first = await decode(zstd.compress(noise), noise.length);
  await decode(zstd.compress(zeros), zeros.length);
  expect(Buffer.compare(first, zeros)).toBe(0);
});
