import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { crc32 } from "@reelhouse/io";
import { afterAll, expect, it, vi } from "vitest";
import { decodeFrame } from "../../../testing/clips/h264.ts";
import { TOP, WRIST, writeRecording } from "../../../testing/recordings/index.ts";
import { openWarehouse } from "../src/index.ts";

const root = mkdtempSync(join(tmpdir(), "reelhouse-prepare-"));
afterAll(() => rmSync(root, { recursive: true }));
vi.stubEnv("REELHOUSE_CACHE", join(root, "cache"));

const warehouse = await openWarehouse(join(root, "warehouse"));
const recording = await writeRecording(join(root, "recording"), {
  takes: "1:9,2:12,3:7",
  cameras: { [TOP]: { gop: 6, reorder: true }, [WRIST]: { newFileAt: [2] } },
  features: {
    done: { dtype: "bool", value: (_, step) => Number(step % 3 === 0) },
    picture: { dtype: "image", value: (take, step) => `${take}/${step}` },
  },
});
await warehouse.import(recording, "d");
await warehouse.delete("d", { episodes: [0] });
await warehouse.trim("d", { episodes: [0], keep: { start: 4, end: 11 } });
const STEPS = [4, 5, 6, 7, 8, 9, 10, 0, 1, 2, 3, 4, 5, 6];
const takeOf = (row: number) => (row < 7 ? 2 : 3);

/** Reads a prepared folder as docs/formats/prepared.md says. */
function read(folder: string) {
  const manifest = JSON.parse(readFileSync(join(folder, "reader.json"), "utf8"));
  const bytes = readFileSync(join(folder, "arrays.bin"));
  const word = (place, at: number) => bytes.readUInt32LE(place.offset + 4 * at);
  const named = (list, name: string) => list.find((one) => one.name === name);
  function packetOf(camera: string, row: number) {
    const number = word(named(manifest.cameras, camera).packets, row);
    const [offset, , size, file, , first] = [0, 1, 2, 3, 4, 5].map((at) =>
      word(manifest.packets, 6 * number + at),
    );
    const width = Number(manifest.paths.dtype.slice(2));
    const at = manifest.paths.offset + file * width;
    const path = bytes.toString("utf8", at, at + width).replace(/\0+$/, "");
    const stored = readFileSync(join(manifest.warehouse, path));
    const [blockSize, firstCrc] = [2, 4].map((half) => word(manifest.files, 10 * file + half));
    const block = Math.floor(offset / blockSize);
    const crc = crc32(stored.subarray(block * blockSize, (block + 1) * blockSize));
    expect(word(manifest.crcs, firstCrc + block)).toBe(crc);
    return { bytes: stored.subarray(offset, offset + size), sinceKeyframe: number - first };
  }
  const valuesOf = (name: string, size: number) =>
    STEPS.map((_, row) => bytes.readUIntLE(named(manifest.numbers, name).offset + size * row, 1));
  return { packetOf, valuesOf };
}

it("leads each row of an edited version to its own packet, image and values", async () => {
  const { packetOf, valuesOf } = read((await warehouse.prepare("d")).folder);
  for (const [row, step] of STEPS.entries()) {
    for (const [camera, name] of [TOP, WRIST].entries()) {
      const { bytes, sinceKeyframe } = packetOf(name, row);
      expect(decodeFrame(bytes, { width: 48, height: 32 })).toMatchObject({
        take: takeOf(row),
        step,
        camera,
      });
      if (name === WRIST) expect(sinceKeyframe).toBe(step % 2);
    }
    expect(String(packetOf("picture", row).bytes)).toBe(`${takeOf(row)}/${step}`);
  }
  expect(valuesOf("done", 1)).toEqual(STEPS.map((step) => Number(step % 3 === 0)));
  expect(valuesOf("index", 8)).toEqual([...STEPS.keys()]);
  expect(valuesOf("episode_index", 8)).toEqual(STEPS.map((_, row) => takeOf(row) - 2));
});

it("makes one folder for each version and choice of features, with no video in it", async () => {
  const without = [WRIST, "picture"];
  const all = await Promise.all([0, 1, 2].map(() => warehouse.prepare("d@2", { without })));
  expect(all.filter(({ cached }) => !cached)).toHaveLength(1);
  const [{ folder, version }] = all;
  const again = await warehouse.prepare(`d@${version.id}`, { without: without.toReversed() });
  expect(again).toMatchObject({ folder, cached: true });
  expect((await warehouse.prepare("d@2")).folder).not.toBe(folder);

  expect(readdirSync(folder).sort()).toEqual(["arrays.bin", "meta", "reader.json"]);
  const info = JSON.parse(readFileSync(join(folder, "meta/info.json"), "utf8"));
  expect(info).toMatchObject({ storage_format: "reelhouse", total_frames: 19 });
  expect(Object.keys(info.features)).not.toContain(WRIST);
  await expect(warehouse.prepare("d", { without: ["index"] })).rejects.toThrow("index");
});
