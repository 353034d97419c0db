import { expect, it } from "vitest";
import { parameterSets, withLength } from "../../../testing/clips/h264.ts";
import { labelledMp4, labels } from "../../../testing/clips/mp4.ts";
import { decoderSetups, decodingStarts, indexMp4 } from "../src/index.ts";

it("describes a decoder for each sample entry", async () => {
  const sizes = [
    { width: 48, height: 32 },
    { width: 96, height: 64 },
  ];
  const [first, second] = sizes.map((size) => Buffer.from(labelledMp4(labels(1, 2), { size })));
  const startOf = (mp4: Buffer, type: string) => mp4.indexOf(type, mp4.lastIndexOf("moov")) - 4;
  const endOf = (mp4: Buffer, type: string) =>
    startOf(mp4, type) + mp4.readUInt32BE(startOf(mp4, type));
  const entry = second.subarray(startOf(second, "avc1"), endOf(second, "avc1"));
  const end = endOf(first, "stsd");
  const both = Buffer.concat([first.subarray(0, end), entry, first.subarray(end)]);
  for (const type of ["moov", "trak", "mdia", "minf", "stbl", "stsd"]) {
    both.writeUInt32BE(endOf(both, type) - startOf(both, type) + entry.length, startOf(both, type));
  }
  both.writeUInt32BE(2, startOf(both, "stsd") + 12);

  const setups = decoderSetups(await indexMp4(both));
  expect(setups.map((setup) => Buffer.from(setup.parameterSets))).toEqual(
    sizes.map((size) => Buffer.concat(Object.values(parameterSets(size)).map(withLength))),
  );
});

it.each([
  ["upright", [1, 0, 0, 1], 0],
  ["counter-clockwise", [0, -1, 1, 0], 1],
  ["upside down", [-1, 0, 0, -1], 2],
  ["clockwise and scaled", [0, 2, -3, 0], 3],
  ["mirrored", [-1, 0, 0, 1], 2],
  ["by 30 degrees", [0.866, -0.5, 0.5, 0.866], 0],
  ["by 60 degrees", [0.5, -0.866, 0.866, 0.5], 1],
  ["blank", [0, 0, 0, 0], 0],
])("counts the quarter turns of a display matrix: %s", async (_, matrix, turns) => {
  const mp4 = Buffer.from(labelledMp4(labels(1, 2)));
  const start = mp4.lastIndexOf("tkhd") - 4;
  const matrixAt = start + mp4.readUInt32BE(start) - 44;
  for (const [at, offset] of [0, 4, 12, 16].entries()) {
    mp4.writeInt32BE(Math.round(matrix[at] * 65536), matrixAt + offset);
  }
  expect(decoderSetups(await indexMp4(mp4))[0].quarterTurns).toBe(turns);
});

it("starts a frame that is shown before its keyframe at the keyframe before", async () => {
  const index = await indexMp4(labelledMp4(labels(1, 8), { gop: 4 }));
  expect([...decodingStarts(index)]).toEqual([0, 0, 0, 0, 4, 4, 4, 4]);
  const { times } = index.track.samples;
  [times[4], times[5]] = [times[5], times[4]];
  expect([...decodingStarts(index)]).toEqual([0, 0, 0, 0, 4, 0, 4, 4]);
});
