import { cpSync } from "node:fs";
import { StorageError } from "@reelhouse/io";
import { FileStore } from "@reelhouse/io/node";
import { describe, expect, it } from "vitest";
import { contentOf } from "../../../../testing/datasets/content.ts";
import { expectTrueStats, newLab } from "../../../../testing/datasets/lab.ts";
import { intercepted, overtaken } from "../../../../testing/datasets/races.ts";
import { TASKS, WRIST } from "../../../../testing/recordings/index.ts";
import { openWarehouse, type Warehouse } from "../../src/index.ts";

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

describe("curation that races with an append", () => {
  const SPLIT = ["train", "val"].map((dataset) => ({ dataset, fraction: 0.5 }));
  type Command = (warehouse: Warehouse, changed: string) => Promise<unknown>;
  const CASES: [string, "wins" | "loses", Command][] = [
    ["label", "loses", (w) => w.label("d", { episodes: [1], set: { ok: true } })],
    ["split --label", "wins", (w) => w.split("d", SPLIT, { label: "split" })],
    ["split --label", "loses", (w) => w.split("d", SPLIT, { label: "split" })],
    ["set", "wins", (w) => w.set("d", { robot_type: "other" })],
    ["feature names", "wins", (w) => w.nameDimensions("d", "action", "a,b,c,d")],
    ["feature select", "wins", (w) => w.selectDimensions("d", "action", "3,0")],
    ["feature remove", "wins", (w) => w.removeFeature("d", WRIST)],
    ["task rename", "loses", (w) => w.renameTask("d", TASKS[1], "Other")],
    ["file put", "wins", (w) => w.putFile("d", "card.md", Buffer.from("edited"))],
    ["rules --remove", "wins", (w) => w.removeRules("d", 1)],
    ["append --changed", "loses", (w, changed) => w.append(changed, "d", { changed: "update" })],
    ["undo", "loses", (w) => w.undo("d@2")],
    ["merge-branch", "loses", (w) => w.mergeBranch("d@side")],
  ];

  it.each(CASES)("gives what taking turns gives, where %s %s", async (_, luck, edit) => {
    const { warehouse, store, record, location, path } = await newLab();
    const spec = { cameras: { [WRIST]: {} }, files: { "card.md": "as recorded" } };
    await warehouse.import(await record({ ...spec, takes: "1:2,2:2" }), "d");
    await warehouse.removeFile("d", "card.md");
    await warehouse.label("d", { episodes: [0], set: { ok: false }, branch: "side" });
    const robot = await record({ ...spec, takes: "1:2,4:2,5:2" });
    const changed = await record({ ...spec, takes: [{ take: 2, length: 2, task: "Other" }] });
    const commands = [(w: Warehouse) => edit(w, changed), (w: Warehouse) => w.append(robot, "d")];
    const [winner, loser] = luck === "wins" ? commands : commands.toReversed();

    const copy = path("warehouse");
    cpSync(location, copy, { recursive: true });
    const calm = await openWarehouse(Object.assign(new FileStore(copy), { sync: store.sync }));
    await winner(calm);
    await loser(calm);
    let won: Promise<unknown> | undefined;
    // The loser has read the head before it writes anything.
    await loser(await openWarehouse(intercepted(store, () => (won ??= winner(warehouse)))));
    const resultIn = async (w: Warehouse) => [await contentOf(w, "d"), await w.rules("d")];
    expect(await resultIn(warehouse)).toEqual(await resultIn(calm));
  });

  it("does not move a name that the winner has just given", async () => {
    const { warehouse, store, record } = await newLab();
    await warehouse.import(await record("1:2"), "d");
    const slow = await overtaken(store, () => warehouse.tag("d@1", "paper"));
    await expect(slow.append(await record("2:2"), "d", { tag: "paper" })).rejects.toMatchObject({
      code: "NAME_IN_USE",
    });
    expect(await warehouse.log("d")).toMatchObject([{ names: ["paper"] }]);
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
