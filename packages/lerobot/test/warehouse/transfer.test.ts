import { cpSync, existsSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { overlay } from "@reelhouse/io";
import { describe, expect, it } from "vitest";
import { codes, type Lab, newLab } from "../../../../testing/datasets/lab.ts";
import {
  addFeature,
  branchesOf,
  divergeInColumns,
  expectSameVersions,
  headOf,
} from "../../../../testing/datasets/transfers.ts";
import { labelledMp4, labels, TOP } from "../../../../testing/recordings/index.ts";
import { THOROUGH } from "../../../../testing/runs.ts";
import { intercepted, recording } from "../../../../testing/versions/stores.ts";
import { openWarehouse } from "../../src/index.ts";

const GOLDEN = fileURLToPath(new URL("../../../../golden/dataset-1/warehouse", import.meta.url));

const append = async (lab: Lab, takes: string, options = {}) =>
  lab.warehouse.append(await lab.record(takes), "d", options);
const push = (from: Lab, to: Lab, options = {}) => from.warehouse.push("d", to.store, options);
const pull = (to: Lab, from: Lab, options = {}) => to.warehouse.pull(from.store, "d", options);
const idsOf = async (lab: Lab) => (await lab.warehouse.log("d")).map(({ id }) => id);
const sequencesOf = async (lab: Lab) => (await lab.warehouse.log("d")).map((one) => one.sequence);
const inodes = (files: string[]) => new Set(files.map((file) => statSync(file).ino));

/** A robot and a bucket that have the same first version. */
async function pair(takes = "1:4,2:5,3:3") {
  const [robot, bucket] = [await newLab(), await newLab()];
  await append(robot, takes);
  await push(robot, bucket);
  return { robot, bucket };
}

describe("a push to an empty place", () => {
  it("copies every version, branch and name, shares no inode, and stores each file once", async () => {
    const [a, b] = [await newLab(), await newLab()];
    const files = {
      "README.md": "# Card",
      "assets/large.bin": new Uint8Array((1 << 20) + 1).fill(7),
    };
    await a.warehouse.append(await a.record({ takes: "1:4,2:5", files }), "d", {
      message: "first",
    });
    await append(a, "3:3", { tag: "paper" });
    await a.warehouse.delete("d", { episodes: [2] });
    await a.warehouse.trim("d", { episodes: [0], keep: { start: 1 }, branch: "short" });
    await a.warehouse.revert("d@2");
    await a.warehouse.drop("d@1");

    const planned = await push(a, b, { dryRun: true });
    expect(existsSync(b.location)).toBe(false);
    const progress: number[][] = [];
    const outcome = await push(a, b, {
      onProgress: ({ done, total }) => progress.push([done, total]),
    });
    expect(outcome.versions.map(({ sequence }) => sequence)).toEqual([2, 3, 4, 5]);
    expect(outcome.branches.map(({ branch, state }) => [branch, state])).toEqual([
      ["main", "created"],
      ["short", "created"],
    ]);
    expect(planned.versions.map(({ id }) => id)).toEqual(outcome.versions.map(({ id }) => id));
    expect(outcome.bytes / planned.bytes).toBeCloseTo(1, 1);
    expect(progress.at(-1)).toEqual([outcome.bytes, planned.bytes]);

    await expectSameVersions(a, b, { exports: 4 });
    expect((await headOf(b, "paper")).sequence).toBe(2);
    expect([...inodes(b.files())].filter((inode) => inodes(a.files()).has(inode))).toEqual([]);
    expect(b.files(".video")).toHaveLength(a.files(".video").length);
    const parts = (lab: Lab) =>
      inodes(lab.files(".parquet").filter((file) => file.includes("version_id=")));
    expect(parts(b).size).toBeLessThanOrEqual(parts(a).size);
    const tags = readdirSync(join(b.location, "default.db/d/tag")).map((name) => name.slice(4));
    expect(tags.sort()).toEqual([...(await idsOf(a)), "main", "paper", "short"].sort());
    expect(await b.warehouse.gc("d", { olderThan: 0 })).toMatchObject({ files: 0 });
    expect(await b.warehouse.repair("d")).toMatchObject({ mended: [], lost: [] });
  });

  it.runIf(THOROUGH)("keeps the order of layers whose own versions have not come", async () => {
    const [a, b, c] = [await newLab(), await newLab(), await newLab()];
    const spec = { takes: "1:4,2:5,3:3", features: { picture: { dtype: "image" } } } as const;
    await a.warehouse.append(await a.record(spec), "d");
    await push(a, b);
    for (const [at, episode] of [1, 0, 1].entries()) {
      const video = `${a.path("new")}.mp4`;
      writeFileSync(video, labelledMp4(labels(500 + at, 4 + episode), { gop: 1 }));
      await a.warehouse.replaceVideo("d", video, { episode, camera: TOP });
      await addFeature(a, "score", (number) => number + at + 0.5);
    }
    await a.warehouse.trim("d", { episodes: [2], keep: { start: 1 } });
    await pull(c, a, { latest: true });
    await a.warehouse.compact("d", { joinPacks: true });
    await pull(b, a, { latest: true });
    await push(c, b);
    expect(await sequencesOf(b)).toEqual([9, 10, 1]);
    for (const copy of [b, c]) await expectSameVersions(a, copy);
  });

  it("links the video that another dataset there has already", async () => {
    const { robot, bucket } = await pair();
    await robot.warehouse.split("d", [{ dataset: "part", episodes: [0, 2] }]);
    const before = bucket.videoBytes();
    await robot.warehouse.push("part", bucket.store);
    expect(bucket.videoBytes()).toBe(before);
    await bucket.warehouse.gc("d", { olderThan: 0 });
    await expectSameVersions(robot, bucket, { dataset: "part" });
  });

  it("takes a warehouse of layout 1 whole, and gives one new versions", async () => {
    const [old, copy] = [await newLab(), await newLab()];
    cpSync(GOLDEN, old.location, { recursive: true });
    await pull(copy, old);
    expect(await idsOf(copy)).toEqual(await idsOf(old));
    await copy.warehouse.delete("d", { episodes: [0] });
    expect((await push(copy, old)).versions).toHaveLength(1);
    await expectSameVersions(old, copy);
    expect(await old.warehouse.verify("d")).toMatchObject({ ok: true });
  });

  it("refuses a dataset or branch that is not there, and the warehouse itself", async () => {
    const { robot, bucket } = await pair();
    await expect(robot.warehouse.push("e", bucket.store)).rejects.toMatchObject({
      code: "DATASET_NOT_FOUND",
    });
    await expect(robot.warehouse.push("d@1", bucket.store)).rejects.toMatchObject({
      code: "VERSION_NOT_FOUND",
    });
    await expect(robot.warehouse.push("d", robot.location)).rejects.toMatchObject({
      code: "SAME_WAREHOUSE",
    });
    const hub = overlay(bucket.store, { uri: (path) => `hf://datasets/a/b/${path}` });
    await expect(robot.warehouse.push("d", hub)).rejects.toMatchObject({
      hint: expect.stringContaining("reelhouse export d"),
    });
  });
});

describe("where both sides have new versions", () => {
  it("push refuses, pull merges, and the bucket's head only ever moves forward", async () => {
    const { robot, bucket } = await pair();
    await append(bucket, "4:3");
    await append(robot, "5:2");
    await append(robot, "6:2");
    const before = bucket.files();
    await expect(push(robot, bucket)).rejects.toMatchObject({
      code: "BRANCH_MOVED",
      hint: expect.stringContaining(`reelhouse pull ${bucket.location} d`),
    });
    expect(bucket.files()).toEqual(before);

    const { branches } = await pull(robot, bucket);
    expect(branches).toMatchObject([{ branch: "main", state: "merged", merge: { sequence: 5 } }]);
    const heads = new Set([(await headOf(bucket)).id]);
    const watched = intercepted(bucket.store, async ({ method, path }, proceed) => {
      const result = await proceed();
      if (method === "putIfAbsent" && path.includes("__versions/snapshot"))
        heads.add((await headOf(bucket)).id);
      return result;
    });
    await robot.warehouse.push("d", watched);
    expect([...heads]).toEqual([(await headOf(bucket, "2")).id, branches[0]?.merge?.id]);
    expect(await bucket.takes("d")).toBe("1:4,2:5,3:3,5:2,6:2,4:3");
    expect(await sequencesOf(bucket)).toEqual([5, 4, 3, 2, 1]);
    expect([await branchesOf(robot), await branchesOf(bucket)]).toEqual([["main"], ["main"]]);
    expect(bucket.files(".video")).toHaveLength(8);
    await expectSameVersions(robot, bucket);
    expect(await pull(robot, bucket)).toMatchObject({
      versions: [],
      branches: [{ state: "equal" }],
    });
  });

  it("three robots that began offline end on one version", async () => {
    const [bucket, ...robots] = [await newLab(), await newLab(), await newLab(), await newLab()];
    for (const [at, robot] of robots.entries()) {
      await append(robot, `${at + 1}:3`);
      if (at > 0) expect(codes(await pull(robot, bucket))).toEqual(["NO_COMMON_VERSION"]);
      await push(robot, bucket);
    }
    for (const robot of robots) {
      await pull(robot, bucket);
      expect((await push(robot, bucket)).versions).toEqual([]);
      expect((await headOf(robot)).id).toBe((await headOf(bucket)).id);
      expect(await branchesOf(robot)).toEqual(["main"]);
    }
    expect(await robots[0].takes("d")).toBe("3:3,2:3,1:3");
  });

  it("two datasets that only share a name are refused before anything is copied", async () => {
    const [a, b] = [await newLab(), await newLab()];
    await append(a, "1:3");
    await b.warehouse.append(await b.record({ takes: "2:3", cameras: { [TOP]: {} } }), "d");
    const before = a.files();
    await expect(pull(a, b)).rejects.toMatchObject({
      code: "DATASETS_UNRELATED",
      details: { length: 1 },
    });
    expect(a.files()).toEqual(before);
  });

  it("a conflict leaves a side branch that does not travel, until the command in its hint", async () => {
    const { robot, bucket } = await pair();
    await bucket.warehouse.label("d", { episodes: [0], set: { success: true } });
    const { version } = await robot.warehouse.label("d", {
      episodes: [0],
      set: { success: false },
    });
    const before = robot.files();
    await expect(pull(robot, bucket, { dryRun: true })).rejects.toMatchObject({
      conflicts: [{ kind: "label", name: "success", episodeIndex: 0 }],
    });
    const settled = await pull(robot, bucket, { dryRun: true, prefer: "current" });
    expect([codes(settled), robot.files()]).toEqual([["CONFLICTS_SETTLED"], before]);
    await expect(append(robot, "9:2", { branch: "own.incoming" })).rejects.toMatchObject({
      code: "REF_NAME_INVALID",
    });
    for (const takes of ["4:2", "5:2"]) {
      await expect(pull(robot, bucket)).rejects.toMatchObject({
        code: "MERGE_CONFLICT",
        hint: expect.stringContaining("`reelhouse merge-branch d@main.incoming --prefer"),
      });
      await append(bucket, takes);
    }
    expect([(await headOf(robot)).id, await branchesOf(robot)]).toEqual([
      version?.id,
      ["main", "main.incoming"],
    ]);
    const backup = await newLab();
    expect(codes(await push(robot, backup))).toEqual(["SIDE_BRANCH_UNMERGED"]);
    expect(codes(await pull(backup, robot))).toEqual(["SIDE_BRANCH_UNMERGED"]);
    expect(await branchesOf(backup)).toEqual(["main"]);

    await bucket.warehouse.drop("d@main", { force: true });
    await robot.warehouse.mergeBranch("d@main.incoming", { prefer: "current" });
    expect(await branchesOf(robot)).toEqual(["main"]);
    expect(existsSync(join(robot.location, "default.db/d/tag/tag-main.incoming"))).toBe(false);
    await push(robot, bucket);
    expect((await headOf(bucket)).id).toBe((await headOf(robot)).id);
  });

  it("merges on a base that only the other side still has", async () => {
    const { robot, bucket } = await pair();
    await bucket.warehouse.label("d", { episodes: [0], set: { success: true } });
    await bucket.warehouse.delete("d", { episodes: [1] });
    await robot.warehouse.label("d", { episodes: [0], set: { success: false } });
    await robot.warehouse.gc("d", { keepLast: 1 });
    await expect(pull(robot, bucket)).rejects.toMatchObject({
      hint: expect.stringContaining(`\`reelhouse pull ${bucket.location} d --branch main --prefer`),
    });
    await pull(robot, bucket, { prefer: "incoming" });
    expect(await robot.takes("d")).toBe("1:4,3:3");
    expect(await idsOf(robot)).not.toContain((await headOf(bucket, "1")).id);
  });

  it("columns of one name and two types arrive under another name, and export the same", async () => {
    const { robot, bucket } = await pair();
    await divergeInColumns(robot, bucket);
    const conflictsOf = (dryRun: boolean) =>
      pull(robot, bucket, { dryRun }).catch(({ conflicts }) =>
        conflicts.map(({ kind, name, episodeId }) => [kind, name, episodeId]),
      );
    const foreseen = await conflictsOf(true);
    expect(foreseen.length).toBeGreaterThan(0);
    expect(await conflictsOf(false)).toEqual(foreseen);
    const columnsOf = async (lab: Lab, ref: string) => {
      const version = await lab.warehouse.opened(ref);
      return [version.columns("frames").get("quality"), version.columns("episodes").get("success")];
    };
    expect(await columnsOf(bucket, "d")).toEqual(["quality", "success"]);
    expect(await columnsOf(robot, "d@main.incoming")).toEqual(["quality__2", "success__2"]);
    await robot.warehouse.mergeBranch("d@main.incoming", { prefer: "incoming" });
    await push(robot, bucket);

    await robot.warehouse.relabel("d", { episodes: [0], task: "later" });
    await push(robot, bucket);
    await bucket.warehouse.delete("d", { episodes: [1] });
    await pull(robot, bucket);
    await expectSameVersions(robot, bucket);
    expect(await robot.warehouse.verify("d")).toMatchObject({ ok: true });
  });
});

describe("neither command", () => {
  it("moves a name that differs without force", async () => {
    const { robot, bucket } = await pair();
    await bucket.warehouse.tag("d", "best");
    await append(robot, "4:2", { tag: "best" });
    await robot.warehouse.tag("d@1", "first");
    const differs = { code: "NAME_DIFFERS", details: ['"best" names another version there'] };
    await expect(push(robot, bucket, { dryRun: true })).rejects.toMatchObject(differs);
    await expect(push(robot, bucket)).rejects.toMatchObject(differs);
    expect(await idsOf(bucket)).toEqual(await idsOf(robot));
    await expect(pull(robot, bucket)).rejects.toMatchObject(differs);
    expect((await headOf(bucket, "best")).names).toEqual(["best", "first"]);
    expect((await push(robot, bucket, { force: true })).names).toMatchObject([{ state: "moved" }]);
    expect((await headOf(bucket, "best")).sequence).toBe(2);
  });

  it("drops a version, or brings a dropped one back", async () => {
    const { robot, bucket } = await pair();
    for (const takes of ["4:2", "5:2"]) await append(robot, takes);
    await push(robot, bucket);
    await robot.warehouse.drop("d@1");
    await bucket.warehouse.drop("d@2");
    await bucket.warehouse.drop("d@3", { force: true });
    await pull(robot, bucket);
    expect(codes(await push(robot, bucket))).toEqual(["HEAD_DROPPED"]);
    expect([await sequencesOf(robot), await sequencesOf(bucket)]).toEqual([[3, 2], [1]]);

    await bucket.warehouse.gc("d");
    await append(robot, "6:2");
    await push(robot, bucket);
    expect(await bucket.takes("d")).toBe("1:4,2:5,3:3,4:2,5:2,6:2");
    expect(await sequencesOf(bucket)).toEqual([4, 1]);

    await robot.warehouse.drop("d@4", { force: true });
    await append(robot, "7:2");
    await expect(push(robot, bucket)).rejects.toMatchObject({
      hint: expect.stringContaining("reelhouse drop"),
    });
  });

  it("writes to the side that sends", async () => {
    const { robot, bucket } = await pair();
    await append(robot, "4:2");
    await append(bucket, "5:2");
    const source = recording(bucket.store);
    await robot.warehouse.pull(source.store, "d");
    const own = recording(robot.store);
    await (await openWarehouse(own.store)).push("d", bucket.store);
    const methods = new Set([...source.calls, ...own.calls].map(({ method }) => method));
    expect([...methods].filter((method) => !/^(open|read|stat|list)/.test(method))).toEqual([]);
  });
});

it("a laptop takes only the head, works on it, and gets the history later", async () => {
  const { robot, bucket } = await pair();
  await append(robot, "4:2");
  await robot.warehouse.delete("d", { episodes: [3] });
  await append(robot, "5:2", { branch: "other" });
  await push(robot, bucket);
  const laptop = await newLab();
  await pull(laptop, bucket, { latest: true });
  expect(await sequencesOf(laptop)).toEqual([3]);
  expect(laptop.files(".video")).toHaveLength(2);
  await expect(laptop.warehouse.open("d@2")).rejects.toMatchObject({ code: "VERSION_NOT_FOUND" });

  await laptop.warehouse.trim("d", { episodes: [0], keep: { start: 1 } });
  await append(bucket, "6:2");
  await append(bucket, "7:2");
  await pull(laptop, bucket, { latest: true });
  await push(laptop, bucket);
  expect(await bucket.takes("d")).toBe("1:3@1,2:5,3:3,6:2,7:2");

  const head = await headOf(laptop);
  await pull(laptop, bucket);
  expect((await idsOf(laptop)).sort()).toEqual((await idsOf(bucket)).sort());
  expect([await headOf(laptop), await branchesOf(laptop)]).toEqual([head, ["main", "other"]]);
  const first = (await laptop.warehouse.log("d@main")).at(-1);
  expect(first).toMatchObject({ parentId: undefined, sequence: head.sequence + 1 });
  await expect(laptop.warehouse.delete(`d@${first?.id}`, { episodes: [0] })).rejects.toMatchObject({
    code: "NOT_A_HEAD",
  });
  await expectSameVersions(bucket, laptop);
  await laptop.warehouse.gc("d", { keepLast: 1 });
  expect(await laptop.takes("d")).toBe("1:3@1,2:5,3:3,6:2,7:2");
});
