import { hash } from "node:crypto";
import { bytesSource } from "@reelhouse/io";
import { expect, it } from "vitest";
import { type ClipOptions, labelledMp4, labels } from "../../../testing/clips/mp4.ts";
import { digestFrames, extractMp4, indexMp4 } from "../src/index.ts";

const OPTIONS = { gop: 5, reorder: true };

async function extracted(takes: number[], first: number, count: number, options: ClipOptions) {
  const frames = takes.flatMap((take) => labels(take, 12));
  const whole = labelledMp4(frames, options);
  const index = await indexMp4(whole);
  const source = async () => bytesSource(whole, "whole.mp4");
  const extract = await extractMp4({ source, index, first, count });
  const opened = await extract?.open();
  return { whole, index, extract, opened, bytes: await opened?.read(0, opened.size) };
}

it("gives the bytes that stored extracts have, however far the MP4 has grown", async () => {
  const early = await extracted([100], 0, 12, OPTIONS);
  const late = await extracted([99, 100, 101], 12, 12, { ...OPTIONS, inBand: true });
  expect(late.bytes).toEqual(early.bytes);
  expect(hash("sha256", late.bytes)).toMatchInlineSnapshot(
    `"6e71c1e95eb9d75a11d7bc47e7814bbc78d9c81ada5ad75e8a6b3375988a84f2"`,
  );
});

it("has the frames of any range, and reads alike in pieces", async () => {
  for (const [first, count] of [
    [0, 1],
    [3, 4],
    [7, 13],
    [23, 1],
  ]) {
    const options = { ...OPTIONS, inBand: true };
    const { whole, index, extract, opened, bytes } = await extracted([1, 2], first, count, options);
    const own = { first: extract.firstFrame, count };
    expect(await digestFrames(bytes, await indexMp4(bytes), own)).toEqual(
      await digestFrames(whole, index, { first, count }),
    );
    const pieces = [];
    for (let at = 0; at < extract.size; at += 97) {
      pieces.push(await opened.read(at, Math.min(97, extract.size - at)));
    }
    expect(Buffer.concat(pieces).equals(bytes)).toBe(true);
  }
});

it("makes none of frames with an uneven clock", async () => {
  const duration = (packet: number) => (packet % 3 === 0 ? 700 : 400);
  expect((await extracted([1], 0, 12, { duration })).extract).toBeUndefined();
});
