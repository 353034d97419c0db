import { StorageError } from "@reelhouse/io";
import { describe, expect, it } from "vitest";
import { expectTrueStats, newLab } from "../../../../testing/datasets/lab.ts";
import { intercepted, overtaken } from "../../../../testing/datasets/races.ts";
import { openWarehouse } from "../../src/index.ts";

describe("a writer that loses a race", () => {
  it("appends after the winner, without its duplicates and without copying video again", async () => {
    const { warehouse, store, record, exported, files } = await newLab();
    await warehouse.import(await record("1:3"), "d");
    const theirs = await record("3:2,5:2");
    const slow = await overtaken(store, () => warehouse.append(theirs, "d"));
    await slow.append(await record("2:4,3:2,4:5"), "d");
    const head = await exported("d");
    expect(head.summary).toBe("1:3,3:2,5:2,2:4,4:5");
    expectTrueStats(head);
    expect(files(".video")).toHaveLength(6);
  });

  it("deletes its own episode, although the numbers have moved", async () => {
    const { warehouse, store, record, takes } = await newLab();
    await warehouse.import(await record("1:3,2:3,3:3,4:3"), "d");
    const slow = await overtaken(store, () => warehouse.delete("d", { episodes: [0] }));
    await slow.delete("d", { episodes: [2] });
    expect(await takes("d")).toBe("2:3,4:3");
  });

  it("gets a conflict that names an episode which the winner changed", async () => {
    const { warehouse, store, record, takes } = await newLab();
    await warehouse.import(await record("1:3,2:5"), "d");
    const slow = await overtaken(store, () =>
      warehouse.trim("d", { episodes: [1], keep: { start: 1 } }),
    );
    await expect(slow.relabel("d", { episodes: [1], task: "Other" })).rejects.toMatchObject({
      code: "EPISODE_CHANGED",
      message: expect.stringContaining("episode 1 of d@1"),
    });
    expect(await takes("d")).toBe("1:3,2:4@1");
  });

  it("compacts what it planned to, and keeps the winner's episodes", async () => {
    const { warehouse, store, record, takes } = await newLab();
    for (const take of ["1:3", "2:3"]) await warehouse.append(await record(take), "d");
    const theirs = await record("3:3");
    const slow = await overtaken(store, () => warehouse.append(theirs, "d"));
    expect((await slow.compact("d")).change).toBe("compacted 2 segments into 1");
    expect(await takes("d")).toBe("1:3,2:3,3:3");
  });

  it("does not import or revert over a head that the user has not seen", async () => {
    const { warehouse, store, record, takes } = await newLab();
    await warehouse.import(await record("1:3"), "d");
    const [second, third] = [await record("2:3"), await record("3:3")];
    const importer = await overtaken(store, () => warehouse.append(second, "d"));
    await expect(importer.import(await record("9:3"), "d")).rejects.toMatchObject({
      code: "HEAD_MOVED",
    });
    const reverter = await overtaken(store, () => warehouse.append(third, "d"));
    await expect(reverter.revert("d@1")).rejects.toMatchObject({ code: "HEAD_MOVED" });
    expect(await takes("d")).toBe("1:3,2:3,3:3");
  });
});

describe("an append that fails", () => {
  it("at any commit or tag leaves the last version, and its rows reach no later one", async () => {
    const { warehouse, store, record, takes } = await newLab();
    await warehouse.import(await record("1:2"), "d");
    const doomed = await record("900:2");
    const expected = ["1:2"];
    for (let failAt = 1; ; failAt++) {
      let commits = 0;
      // From the failure on nothing works, so the writer cannot clean up either.
      const failing = await openWarehouse(
        intercepted(store, (method) => {
          if (method === "putIfAbsent") commits++;
          if (commits >= failAt) throw new StorageError("DISK_FULL", "no space left");
        }),
      );
      const outcome = await failing.append(doomed, "d").catch((error) => error);
      if (outcome.published) {
        expect(failAt).toBeGreaterThan(6);
        break;
      }
      expect(outcome).toBeInstanceOf(StorageError);
      expect((await warehouse.log("d"))[0].totalEpisodes).toBe(expected.length);
      expected.push(`${failAt + 1}:2`);
      await warehouse.append(await record(`${failAt + 1}:2`), "d");
    }
    expect(await takes("d")).toBe([...expected, "900:2"].join());
    expect((await warehouse.verify("d")).ok).toBe(true);
  });

  it("by cancellation leaves no data file", async () => {
    const { warehouse, record, files } = await newLab();
    await warehouse.import(await record("1:2"), "d");
    const [before, controller] = [files(".video"), new AbortController()];
    const onProgress = ({ phase }) => phase === "summarising" && controller.abort();
    await expect(
      warehouse.append(await record("2:2,3:2"), "d", { signal: controller.signal, onProgress }),
    ).rejects.toMatchObject({ name: "AbortError" });
    await warehouse.gc("d");
    expect([files(".video"), (await warehouse.log("d")).length]).toEqual([before, 1]);
  });
});
