import { createHash } from "node:crypto";
import { cp, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { FileStore } from "@reelhouse/io/node";
import { S3Store } from "@reelhouse/io/s3";
import { expect, it, onTestFinished } from "vitest";
import { startMinio } from "../../testing/peers/minio.ts";
import { askPeer } from "../../testing/peers/peers.ts";
import { simulate, warmUp } from "../../testing/simulation/run.ts";
import {
  append,
  compact,
  encode,
  FRAMES_PER_EPISODE,
  join as joinBranch,
  open,
  pictureOf,
  read,
  remove,
  revert,
  videoOf,
} from "../../testing/versions/episodes.ts";
import { costsAfter } from "../../testing/versions/growth.ts";
import { unfinishedAppend } from "../../testing/versions/unfinished.ts";

const sha256 = (bytes: Uint8Array) => createHash("sha256").update(bytes).digest("hex");

/** Copies of one warehouse: before any upkeep, beside a dead writer, and after upkeep. */
async function writeHistory(root: string): Promise<string[]> {
  const live = join(root, "live");
  const group = open(new FileStore(live));
  const copies: string[] = [];
  const keep = async (name: string) => {
    copies.push(join(root, name));
    await cp(live, join(root, name), { recursive: true });
  };
  await append(group, ["a", "b", "c", "d"], { names: ["first"] });
  await append(group, ["e"]);
  await append(group, ["x"], { branch: "side", startAt: await group.resolve("first") });
  const giveUp = await unfinishedAppend(group.store, "lost");
  await remove(group, "b");
  await keep("busy");
  await giveUp();
  await compact(group);
  await revert(group, await group.open(await group.resolve(4)));
  await joinBranch(group, "side");
  await append(group, ["f"], { names: ["last"] });
  await group.drop(await group.resolve(2));
  await keep("edited");
  await group.compactMetadata();
  await group.gc({ keepLast: 2, olderThan: 0 });
  await keep("cleaned");
  return copies;
}

/** Reads for pypaimon, each with a check of the rows that it gives. */
async function questionsAbout(warehouse: string) {
  const store = new FileStore(warehouse);
  const group = open(store);
  const questions = [];
  const ask = (table: string, options: object, check: (rows) => unknown) =>
    questions.push({ read: { warehouse, table, ...options }, check });
  const [versions, pending] = [await group.versions(), await group.pending()];
  for (const { id, sequence } of versions) {
    const episodes = await read(group, sequence);
    const steps = [...Array(FRAMES_PER_EPISODE).keys()];
    const frames = episodes.flatMap((episode) =>
      steps.map((step) => ({
        episode,
        "robot.step": step,
        camera: { frame: step, sha256: sha256(videoOf(episode)) },
        picture: { sha256: sha256(pictureOf(episode, step)) },
      })),
    );
    ask("robot", { tag: id }, (rows) => expect(rows).toMatchObject(frames));
    const equal = { version_id: id };
    ask("robot__episodes", { equal }, (rows) =>
      expect(rows).toEqual(episodes.map((episode) => ({ ...equal, episode }))),
    );
    const checksum = sha256(encode(episodes.join()));
    ask("robot__files", { equal }, (rows) =>
      expect(rows).toMatchObject([{ path: "README.md", checksum }]),
    );
  }
  ask("robot__versions", {}, (rows) => {
    const ready = rows.filter(({ status }) => status === "READY");
    expect(ready.sort((a, b) => b.version_sequence - a.version_sequence)).toMatchObject(
      versions.map(({ id, sequence, names, branch, framesSnapshotId, secondParentId }) => ({
        version_id: id,
        second_parent_version_id: secondParentId ?? null,
        version_sequence: sequence,
        names,
        branch,
        frames_snapshot_id: framesSnapshotId,
      })),
    );
    expect(rows).toHaveLength(versions.length + pending.length);
  });
  ask("robot__checksums", {}, async (rows) => {
    expect(rows.filter((row) => row.video_offset !== null).length).toBeGreaterThan(5);
    for (const { path, video_offset: offset, size, sha256: recorded } of rows) {
      expect(sha256((await store.read(path)).subarray(offset ?? 0, offset + size))).toBe(recorded);
    }
  });
  if (warehouse.endsWith("cleaned")) {
    const head = await read(group);
    const distinct = (rows, column) => [...new Set(rows.map((row) => row[column]))].sort();
    ask("robot", {}, (rows) => expect(distinct(rows, "episode")).toEqual(head));
    ask("robot__episodes", {}, (rows) =>
      expect(distinct(rows, "version_id")).toEqual(versions.map(({ id }) => id).sort()),
    );
  }
  return questions;
}

it("pypaimon reads every table of a group, through edits, a failed writer and upkeep", async () => {
  const root = await mkdtemp(join(tmpdir(), "reelhouse-group-"));
  onTestFinished(() => rm(root, { recursive: true }));
  const questions = (await Promise.all((await writeHistory(root)).map(questionsAbout))).flat();
  const reads = questions.map(({ read }) => read);
  const replies = await askPeer("paimon", "paimon_read.py", { warehouse: root, reads });
  for (const [i, { read, check }] of questions.entries()) {
    expect(replies[i].error, JSON.stringify(read)).toBeUndefined();
    await check(replies[i].rows);
  }
});

it("racing writers and upkeep lose nothing on MinIO", async () => {
  const minio = await startMinio();
  onTestFinished(() => minio.stop());
  const connect = () => open(new S3Store(`s3://${minio.bucket}/warehouse`, { env: minio.env }));
  await append(connect(), ["a", "b", "c", "d"]);
  await Promise.all([
    ...["e", "f", "g"].map((episode) => append(connect(), [episode])),
    connect().compactMetadata(),
    connect().gc({ keepLast: 1 }),
  ]);
  const group = connect();
  await remove(group, "a");
  expect((await group.gc({ keepLast: 1 })).bytes).toBeGreaterThan(0);
  expect((await read(group)).sort().join("")).toBe("bcdefg");
  expect((await group.verify()).damage).toEqual([]);
});

it("1,000 versions without upkeep at most double the store calls of ten", async () => {
  const [early, late] = await costsAfter(10, 1000);
  for (const work of ["log", "open", "append"]) {
    expect(late[work], work).toBeLessThanOrEqual(2 * early[work]);
  }
});

const SEEDS = Number(process.env.REELHOUSE_SIMULATION_SEEDS ?? 200);

it(`${SEEDS} simulated runs pass their audit`, { timeout: 3000 * SEEDS }, async () => {
  await warmUp();
  let acknowledged = 0;
  for (let seed = 0; seed < SEEDS; seed++) acknowledged += (await simulate(seed)).acknowledged;
  expect(acknowledged).toBeGreaterThan(SEEDS);
});
