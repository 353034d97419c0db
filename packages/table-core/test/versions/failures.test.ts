import { type ObjectStore, StorageError } from "@reelhouse/io";
import { MemoryStore } from "@reelhouse/io/memory";
import { describe, expect, it } from "vitest";
import {
  append,
  decode,
  encode,
  open,
  read,
  videoOf,
} from "../../../../testing/versions/episodes.ts";
import {
  type Call,
  DATA_FILES,
  failsWith,
  intercepted,
  interrupted,
  pathsIn,
} from "../../../../testing/versions/stores.ts";
import { listGroups } from "../../src/versions/index.ts";

const diskFull = () => new StorageError("DISK_FULL", "the disk is full");
const creates = (pattern: RegExp) => (call: Call) =>
  call.method === "putIfAbsent" && pattern.test(call.path);
/** One version takes snapshots 1 and 2 of the versions table, so the next is published by 4. */
const isReady = creates(/__versions\/snapshot\/snapshot-4$/);

async function withOneVersion() {
  const store = new MemoryStore();
  await append(open(store), ["a"]);
  return store;
}

/** A store that answers nothing more once a call that matches has taken effect. */
function dyingAfter(store: ObjectStore, matches: (call: Call) => boolean) {
  let dead = false;
  return intercepted(store, async (call, proceed) => {
    if (dead) throw diskFull();
    dead = matches(call);
    const result = await proceed();
    if (matches(call)) throw diskFull();
    return result;
  });
}

const impatient = { now: Date.now, uuid: () => crypto.randomUUID(), random: Math.random };
const hurried = (store: ObjectStore) =>
  open(store, {
    ...impatient,
    // Backing off takes no time, and a heartbeat is never due.
    sleep: (milliseconds, signal) =>
      new Promise((resolve, reject) => {
        if (milliseconds < 2000) resolve();
        signal?.addEventListener("abort", reject);
      }),
  });

describe("a writer that dies after", () => {
  it.each([
    ["reserving", /__versions\/snapshot\/snapshot-3/],
    ["committing its frames", /robot\/snapshot/],
    ["pinning them", /robot\/tag/],
    ["committing its episodes", /__episodes\/snapshot/],
    ["committing its checksums", /__checksums\/snapshot/],
  ])("%s leaves the last version, and no trace after gc", async (_, step) => {
    const store = await withOneVersion();
    const before = await pathsIn(store, DATA_FILES);
    await failsWith(append(hurried(dyingAfter(store, creates(step))), ["lost"]), "DISK_FULL");
    const group = open(store);
    expect(await group.pending()).toHaveLength(1);
    expect(await read(group)).toEqual(["a"]);
    const next = await append(group, ["b"]);
    await group.gc({ olderThan: 0 });
    expect(await read(group)).toEqual(["a", "b"]);
    const left = await pathsIn(store, DATA_FILES);
    expect(left.filter((path) => !path.includes(next?.id ?? "-"))).toEqual(before);
    expect(await pathsIn(store, /\/tag\/tag-v/)).toHaveLength(2);
  });
});

describe("the commit that publishes", () => {
  it("succeeds though its reply is lost", async () => {
    const store = await withOneVersion();
    const lossy = intercepted(store, async (call, proceed) => {
      const result = await proceed();
      if (isReady(call)) throw diskFull();
      return result;
    });
    expect(await append(hurried(lossy), ["b"])).toMatchObject({ sequence: 2 });
    expect(await open(store).versions()).toHaveLength(2);
  });

  it("is withdrawn for good if it cannot be confirmed", async () => {
    const store = await withOneVersion();
    const before = await pathsIn(store, DATA_FILES);
    const underWay: (() => Promise<unknown>)[] = [];
    const slow = intercepted(store, (call, proceed) =>
      isReady(call) && underWay.push(proceed) <= 5 ? Promise.reject(diskFull()) : proceed(),
    );
    await failsWith(append(hurried(slow), ["b"]), "DISK_FULL");
    expect(await underWay[0]?.()).toBe(false);
    expect(await read(open(store))).toEqual(["a"]);
    expect(await pathsIn(store, DATA_FILES)).toEqual(before);
  });

  it("deletes nothing, and says so, while its outcome stays unknown", async () => {
    const store = await withOneVersion();
    await failsWith(append(hurried(dyingAfter(store, isReady)), ["b"]), "COMMIT_OUTCOME_UNKNOWN");
    expect(await read(open(store))).toEqual(["a", "b"]);
  });

  it("rebases after a lost race, without writing its video again", async () => {
    const store = await withOneVersion();
    const packs: string[] = [];
    const racing = interrupted(store, isReady, () => append(open(store), ["b"], { names: ["n"] }));
    const counted = intercepted(racing, (call, proceed) => {
      if (call.method === "create" && call.path.endsWith(".video")) packs.push(call.path);
      return proceed();
    });
    await append(hurried(counted), ["c"], { names: ["n"] });
    expect(packs).toHaveLength(1);
    expect(await read(open(store), "n")).toEqual(["a", "b", "c"]);
  });

  it("forgets the pack of a lost attempt, or fails if asked to", async () => {
    const store = await withOneVersion();
    const racing = interrupted(store, isReady, () => append(open(store), ["b"]));
    await append(hurried(racing), ["b", "c"]);
    expect(await open(store).findVideos([videoOf("a").length])).toHaveLength(3);
    const again = interrupted(store, creates(/robot\/tag/), () => append(open(store), ["d"]));
    await failsWith(append(hurried(again), ["e"], { onHeadMoved: "fail" }), "HEAD_MOVED");
    expect(await pathsIn(store, /\.video$/)).toHaveLength(4);
  });
});

it("refuses a dataset of a newer layout, and leaves it untouched", async () => {
  const store = await withOneVersion();
  const path = "default.db/robot__versions/snapshot/snapshot-2";
  await store.put(
    path,
    encode(decode(await store.read(path)).replace('layout\\":2', 'layout\\":3')),
  );
  const [group, before] = [open(store), await pathsIn(store)];
  const calls = [
    group.log,
    group.gc,
    group.verify,
    group.compactMetadata,
    () => append(group, ["b"]),
  ];
  for (const call of calls) await failsWith(call(), "LAYOUT_VERSION_UNSUPPORTED");
  expect(await pathsIn(store)).toEqual(before);
  expect(await listGroups(store)).toEqual(["robot"]);
});
