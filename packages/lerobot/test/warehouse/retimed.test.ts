import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { codes, expectTrueStats, newLab } from "../../../../testing/datasets/lab.ts";
import { labelledMp4, labels, TOP, WRIST } from "../../../../testing/recordings/index.ts";

const late = (row: number) => (row + 1) / 30;

async function labWith(takes: string) {
  const lab = await newLab();
  const source = await lab.record({ takes, timestamp: late });
  await lab.warehouse.import(source, "d");
  const ids = async (ref: string) =>
    (await (await lab.warehouse.open(ref)).episodes()).map(({ id }) => id);
  return { ...lab, source, ids };
}

describe("an export with encoded clips", () => {
  it.each([undefined, late])("is recognised, and the stored video stays", async (timestamp) => {
    const { warehouse, record, exported, videoBytes } = await newLab();
    await warehouse.import(await record({ takes: "1:5,2:6,3:4", timestamp }), "d");
    await warehouse.trim("d", { episodes: [0, 1], keep: { start: 1 } });
    const bytes = videoBytes();
    const { folder, report } = await exported("d", { format: "v2.1" });
    expect(report.videos.encoded).toBe(4);
    expect((await warehouse.append(folder, "d")).published).toBe(false);

    await warehouse.import(folder, "d");
    const { changed, unchanged } = (await warehouse.diff("d@2", "d")).episodes;
    expect([changed.length + unchanged, videoBytes()]).toEqual([3, bytes]);
    expect(changed.flatMap(({ newVideo }) => newVideo)).toEqual([]);

    writeFileSync(
      join(folder, `videos/chunk-000/${TOP}/episode_000000.mp4`),
      labelledMp4(labels(9, 4)),
    );
    await expect(warehouse.append(folder, "d")).rejects.toMatchObject({ code: "EPISODES_DIFFER" });
  });
});

describe("an export with rewritten timestamps", () => {
  it("is recognised, with its twins and edits, and only its timestamps are stored", async () => {
    const { warehouse, exported, source, videoBytes, ids } = await labWith("1:4,2:5,1:4,3:3");
    await warehouse.delete("d", { episodes: [3] });
    await warehouse.trim("d", { episodes: [1], keep: { end: 4 } });
    const bytes = videoBytes();
    const { folder, report, rows } = await exported("d");
    expect(codes(report)).toContain("TIMESTAMPS_REWRITTEN");
    expect((await warehouse.append(folder, "d")).published).toBe(false);

    expect(codes(await warehouse.import(folder, "d"))).toEqual([]);
    expect([await ids("d"), videoBytes()]).toEqual([await ids("d@3"), bytes]);
    const { changed } = (await warehouse.diff("d@3", "d")).episodes;
    expect(changed).toMatchObject(Array(3).fill({ newValues: ["timestamp"], newVideo: [] }));
    const again = await exported("d");
    expect(again.rows).toEqual(rows);
    expect(codes(again.report)).not.toContain("TIMESTAMPS_REWRITTEN");

    await warehouse.import(folder, "d");
    expect((await warehouse.diff("d@4", "d")).episodes.unchanged).toBe(3);
    expect((await warehouse.append(again.folder, "d")).published).toBe(false);
    expect(codes(await warehouse.append(source, "d"))).toEqual(["EPISODES_WERE_DELETED"]);
  });

  it("does not bring back an episode that was deleted since, unless it is restored", async () => {
    const { warehouse, exported, ids } = await labWith("1:4,2:5");
    const { folder } = await exported("d");
    await warehouse.delete("d", { episodes: [1] });
    await warehouse.renameFeature("d", WRIST, "hand");
    const outcome = await warehouse.append(folder, "d");
    expect([outcome.published, codes(outcome)]).toEqual([false, ["EPISODES_WERE_DELETED"]]);
    await warehouse.append(folder, "d", { restore: true });
    expect(await ids("d")).toEqual(await ids("d@1"));
    expectTrueStats(await exported("d"));
  });

  it("adds nothing to its source in a plan of both", async () => {
    const { warehouse, exported, source } = await labWith("1:4,2:5,1:4");
    const { folder } = await exported("d");
    for (const [name, sources] of Object.entries({ a: [source, folder], b: [folder, source] })) {
      const { ref, missing } = await warehouse.plan(sources, name);
      for (const task of missing) await warehouse.stage(ref, task);
      await warehouse.commit(ref);
      expect(await (await warehouse.open(name)).episodes()).toHaveLength(3);
    }
  });

  it("is changed where its content is, whatever its record says", async () => {
    const { warehouse, exported, ids } = await labWith("1:4,2:5");
    const { folder } = await exported("d", { format: "v2.1" });
    await warehouse.import(folder, "elsewhere");
    expect(await ids("elsewhere")).toEqual(await ids("d"));

    const video = join(folder, `videos/chunk-000/${TOP}/episode_000000.mp4`);
    writeFileSync(video, labelledMp4(labels(9, 4)));
    const refusal = { code: "EPISODES_DIFFER", details: [expect.stringContaining(TOP)] };
    await expect(warehouse.append(folder, "d")).rejects.toMatchObject(refusal);

    const path = join(folder, "meta/reelhouse.json");
    const origin = JSON.parse(readFileSync(path, "utf8"));
    for (const key of Object.keys(origin.rewritten_timestamps)) {
      origin.rewritten_timestamps[key] = "0".repeat(32);
    }
    writeFileSync(path, JSON.stringify(origin));
    await expect(warehouse.append(folder, "d")).rejects.toMatchObject(refusal);
  });
});
