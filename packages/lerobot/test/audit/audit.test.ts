import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { encodePng } from "@reelhouse/media";
import { describe, expect, it, vi } from "vitest";
import { labelDecoder } from "../../../../testing/clips/label-decoder.ts";
import { codes, newLab } from "../../../../testing/datasets/lab.ts";
import { idsOf } from "../../../../testing/datasets/labels.ts";
import { writeMotion } from "../../../../testing/motion/folders.ts";
import { newTake, newTask, ROBOTS } from "../../../../testing/motion/robots.ts";
import { Random } from "../../../../testing/random.ts";
import { TOP } from "../../../../testing/recordings/index.ts";
import { ImageMeasurer } from "../../src/audit/image-measures.ts";
import { auditFolder, clearCache, listCache } from "../../src/index.ts";

/** Episode 2 has a jump. */
async function auditLab(spec = {}) {
  const lab = await newLab();
  const cache = lab.path("cache");
  vi.stubEnv("REELHOUSE_CACHE", cache);
  const [robot, random] = [ROBOTS["five frames a second"], new Random(1)];
  const task = newTask(robot, random);
  const takes = random.times(8, () => newTake(robot, task, random));
  takes[2].action[1][20] += 3;
  const record = (count: number) =>
    writeMotion(lab.path(), takes.slice(0, count), { fps: 5, ...spec });
  const folder = await record(6);
  await lab.warehouse.import(folder, "d");
  return { ...lab, cache, folder, record };
}

describe("audit", () => {
  it("measures only new episodes, gives what a cold run does, and writes nothing to the warehouse", async () => {
    const { warehouse, record, files } = await auditLab();
    expect((await warehouse.audit("d")).measured).toBe(6);
    await warehouse.append(await record(8), "d");
    const before = files();
    const warm = await warehouse.audit("d");
    expect(warm.episodes.map(({ flags }) => flags.join())).toEqual([
      "",
      "",
      "ACTION_JUMP",
      "",
      "",
      "",
      "",
      "",
    ]);
    expect(await clearCache()).toMatchObject([{ kind: "measures" }]);
    expect(await warehouse.audit("d")).toEqual({ ...warm, measured: 8 });
    expect([warm.measured, files()]).toEqual([2, before]);
  });

  it("gives the same with a cache that is damaged, or cannot be written", async () => {
    const { warehouse, cache } = await auditLab();
    const cold = await warehouse.audit("d");
    const paths = readdirSync(join(cache, "measures")).map((name) => join(cache, "measures", name));
    const [first, second] = paths.map((path) => readFileSync(path));
    writeFileSync(paths[0], first.with(500, first[500] ^ 1));
    writeFileSync(paths[1], "");
    writeFileSync(paths[2], second);
    expect(await warehouse.audit("d")).toEqual({ ...cold, measured: 3 });
    vi.stubEnv("REELHOUSE_CACHE", join(paths[0], "below a file"));
    expect(await warehouse.audit("d")).toEqual(cold);
  });

  it.each(["v3.0", "v2.1"])(
    "gives a %s folder, and an export, the ids of an import",
    async (format) => {
      const { warehouse, folder, path } = await auditLab({
        format,
        cameras: { [TOP]: { gop: 1 } },
      });
      const options = { decoder: false } as const;
      const ofFolder = await auditFolder(folder, options);
      expect(await warehouse.audit("d", options)).toEqual({
        ...ofFolder,
        name: "d@1",
        measured: 0,
      });
      await warehouse.trim("d", { episodes: [1], keep: { start: 4 } });
      const exported = path();
      await warehouse.export("d", exported);
      const { episodes } = await auditFolder(exported, options);
      expect(episodes.map(({ episodeId }) => episodeId)).toEqual(await idsOf(warehouse, "d"));
    },
  );

  it("says that cameras were not judged, and judges them when it can", async () => {
    const { warehouse } = await auditLab({ cameras: { [TOP]: {} } });
    const without = await warehouse.audit("d", { decoder: false });
    expect([codes(without), without.episodes[0].measures.camerasJudged]).toEqual([
      ["CAMERAS_NOT_JUDGED"],
      false,
    ]);
    const { decoder, counts } = labelDecoder();
    const judged = await warehouse.audit("d", { decoder });
    expect([judged.measured, judged.episodes[0].measures.camerasJudged]).toEqual([6, true]);
    const { packets } = counts;
    expect(await warehouse.audit("d", { decoder })).toEqual({ ...judged, measured: 0 });
    expect(counts.packets).toBe(packets);
  });

  it("is a table, which is computed only for a query that reads it", async () => {
    const { warehouse } = await auditLab();
    await (await warehouse.sql("d", "select * from episodes")).toArray();
    expect(await listCache()).toEqual([]);
    const query = "select episode_index, findings[1].dimension as at from audit where jump > 1";
    expect(await (await warehouse.sql("d", query)).toArray()).toEqual([
      { episode_index: 2n, at: 1n },
    ]);
    const where = "episode_id in (select episode_id from audit where 'ACTION_JUMP' in flags)";
    expect((await warehouse.delete("d", { where })).change).toBe("deleted episode 2");
  });

  it("finds where images repeat, and how bright they are", async () => {
    const measurer = new ImageMeasurer(40);
    for (let row = 0; row < 40; row++) {
      const random = new Random(row >= 10 && row < 20 ? 10 : row);
      const data = new Uint8Array(16 * 16 * 3).map(() =>
        row >= 30 ? row % 2 : 100 + random.below(55),
      );
      await measurer.add(await encodePng({ data, width: 16, height: 16, channels: 3 }));
    }
    const { still, brightness } = measurer.measures();
    expect(still).toEqual([{ start: 10, end: 20, isExact: true }]);
    expect(brightness.filter(([, level]) => level < 0.01).map(([row]) => row)).toEqual([30, 39]);
    expect(brightness[0][1]).toBeCloseTo(0.5, 1);
  });
});
