import { readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { overlay, StorageError } from "@reelhouse/io";
import { describe, expect, it } from "vitest";
import { contentOf } from "../../../../testing/datasets/content.ts";
import { staggered, TAKES } from "../../../../testing/datasets/folders.ts";
import { codes, type Lab, newLab } from "../../../../testing/datasets/lab.ts";
import { TOP } from "../../../../testing/recordings/index.ts";
import { openWarehouse } from "../../src/index.ts";
import { flip } from "../warehouse/harm.ts";

const taskBytes = 1;

/** A handle that calls `then` once `count` tasks are saved, and counts the packs that it writes. */
async function watched({ store }: Lab, count = Number.POSITIVE_INFINITY, then = () => {}) {
  const seen = { packs: 0, saved: 0, commits: 0 };
  const warehouse = await openWarehouse(
    overlay(store, {
      create(path, options) {
        if (path.endsWith(".video")) seen.packs++;
        return store.create(path, options);
      },
      putIfAbsent(path, bytes) {
        if (path.includes("/snapshot/")) seen.commits++;
        if (path.includes("/staged/") && ++seen.saved > count) then();
        return store.putIfAbsent(path, bytes);
      },
    }),
  );
  return { warehouse, seen };
}

async function interrupted(
  lab: Lab,
  source: string,
  operation: "import" | "append",
  count: number,
) {
  const controller = new AbortController();
  const { warehouse } = await watched(lab, count, () => {
    controller.abort();
    controller.signal.throwIfAborted();
  });
  await expect(
    warehouse[operation](source, "d", { taskBytes, signal: controller.signal }),
  ).rejects.toMatchObject({ name: "AbortError" });
}

describe.each(["import", "append"] as const)("%s", (operation) => {
  it("goes on after an interruption, and copies only what was not staged", async () => {
    const lab = await newLab();
    const source = await staggered(lab);
    await interrupted(lab, source, operation, 3);
    expect(await lab.warehouse.list()).toEqual([]);
    const { warehouse, seen } = await watched(lab);
    expect(codes(await warehouse[operation](source, "d", { taskBytes }))).toContain("COPY_RESUMED");
    expect(seen.saved).toBe(3);
    expect(seen.packs).toBeLessThanOrEqual(3);

    await lab.warehouse.import(source, "single");
    expect(await contentOf(lab.warehouse, "d")).toEqual(await contentOf(lab.warehouse, "single"));
    expect(await lab.warehouse.gc("d", { olderThan: 0 })).toMatchObject({ revoked: [] });
    expect(lab.files(".video").filter((file) => file.includes("/d/"))).toHaveLength(5);
    expect([await lab.takes("d"), (await lab.warehouse.verify("d")).ok]).toEqual([TAKES, true]);
  });

  it("copies a staged pack again if it is damaged", async () => {
    const lab = await newLab();
    const source = await staggered(lab);
    await interrupted(lab, source, operation, 3);
    expect(lab.files(".video")).not.toEqual([]);
    for (const pack of lab.files(".video")) flip(pack, 200);
    await lab.warehouse[operation](source, "d", { taskBytes });
    expect([await lab.takes("d"), (await lab.warehouse.verify("d")).ok]).toEqual([TAKES, true]);
  });

  it("of one folder, three times at once, publishes it once", async () => {
    const lab = await newLab();
    const source = await staggered(lab);
    // With a staging to find, they all share it.
    await interrupted(lab, source, operation, 1);
    const handles = await Promise.all([0, 1, 2].map(() => openWarehouse(lab.store)));
    const results = await Promise.all(
      handles.map((handle) =>
        handle[operation](source, "d", { taskBytes }).then(
          ({ published }) => `${published}`,
          ({ code }) => code,
        ),
      ),
    );
    const loser = operation === "import" ? "HEAD_MOVED" : "false";
    expect(results.toSorted()).toEqual([loser, loser, "true"]);
    await lab.warehouse.gc("d", { olderThan: 0 });
    expect([
      await lab.takes("d"),
      lab.files(".video").length,
      (await lab.warehouse.verify("d")).ok,
    ]).toEqual([TAKES, 5, true]);
  });
});

describe("an import", () => {
  it("copies a file again that has changed since it was staged", async () => {
    const lab = await newLab();
    const source = await staggered(lab);
    const controller = new AbortController();
    const onProgress = ({ phase }) => phase === "summarising" && controller.abort();
    await expect(
      lab.warehouse.import(source, "d", { taskBytes, onProgress, signal: controller.signal }),
    ).rejects.toThrow();
    const path = `videos/${TOP}/chunk-000/file-001.mp4`;
    const bytes = readFileSync(join(source, path)).fill(7, statSync(join(source, path)).size - 9);
    writeFileSync(join(source, path), bytes);
    utimesSync(join(source, path), 5, 5);

    const { warehouse, seen } = await watched(lab);
    await warehouse.import(source, "d", { taskBytes });
    expect(seen.packs).toBe(1);
    expect(readFileSync(join((await lab.exported("d")).folder, path)).equals(bytes)).toBe(true);
  });

  it.each([
    ["DISK_FULL", 0],
    ["NETWORK_FAILED", 3],
  ])("that fails with %s publishes nothing, and keeps %i tasks", async (code, kept) => {
    const lab = await newLab();
    const source = await staggered(lab);
    const failing = await watched(lab, 3, () => {
      throw new StorageError(code, "it failed");
    });
    await expect(failing.warehouse.import(source, "d", { taskBytes })).rejects.toBeInstanceOf(
      StorageError,
    );
    expect(await lab.warehouse.list()).toEqual([]);
    expect(lab.files().filter((file) => file.includes("/staged/"))).toHaveLength(kept);
    await lab.warehouse.gc("d");
    if (kept === 0) expect(lab.files(".video")).toEqual([]);
    await lab.warehouse.import(source, "d", { taskBytes });
    expect(await lab.takes("d")).toBe(TAKES);
  });

  it("pays one commit for being resumable, and none if it is small", async () => {
    const [small, large] = [await newLab(), await newLab()];
    const source = await staggered(small);
    const [direct, staged] = [await watched(small), await watched(large)];
    await direct.warehouse.import(source, "d");
    await staged.warehouse.import(source, "d", { taskBytes });
    expect([direct.seen.saved, staged.seen.commits]).toEqual([0, direct.seen.commits + 1]);
  });

  it("links a camera's packs where only another camera's files have changed", async () => {
    const lab = await newLab();
    await lab.warehouse.import(await staggered(lab), "d");
    const cameras = { [TOP]: { newFileAt: [2, 4] }, "observation.images.side": { newFileAt: [1] } };
    const source = await staggered(lab, { cameras });
    // The same size and frames, but other bytes.
    const path = join(source, `videos/${TOP}/chunk-000/file-002.mp4`);
    writeFileSync(path, readFileSync(path).fill(7, statSync(path).size - 9));
    const { warehouse, seen } = await watched(lab);
    await warehouse.import(source, "d");
    expect(seen.packs).toBe(3);
    await lab.warehouse.import(source, "single");
    const [before, single] = await Promise.all(
      ["d@1", "single"].map((ref) => contentOf(lab.warehouse, ref)),
    );
    // Their motion is the same, so the episodes keep their ids.
    const episodes = { ...single.episodes, episode_id: before.episodes.episode_id };
    expect(await contentOf(lab.warehouse, "d")).toEqual({ ...single, episodes });
    await lab.warehouse.gc("d", { keepLast: 1, olderThan: 0 });
    expect([await lab.takes("d"), (await lab.warehouse.verify("d")).ok]).toEqual([TAKES, true]);
  });
});
