import { MemoryStore } from "@reelhouse/io/memory";
import { describe, expect, it } from "vitest";
import { Random } from "../../../../testing/random.ts";
import { append, type Group, join, open } from "../../../../testing/versions/episodes.ts";
import { pathsIn } from "../../../../testing/versions/stores.ts";
import { isAncestor, mergeBases, type Version } from "../../src/versions/index.ts";
import { ancestry, type Ledger } from "../../src/versions/ledger/ledger.ts";
import { metadataChecksum } from "../../src/versions/ledger/row.ts";

const sequences = (versions: readonly Version[]) => versions.map(({ sequence }) => sequence);

describe("merge bases", () => {
  it("are both sides' heads after merges in both directions", () => {
    const graph = new Map(
      Object.entries({ o: [], a: ["o"], b: ["o"], c: ["a", "b"], d: ["b", "a"], z: [] }),
    );
    expect(mergeBases(graph, "a", "b")).toEqual(["o"]);
    expect(mergeBases(graph, "c", "b")).toEqual(["b"]);
    expect(mergeBases(graph, "c", "d")).toEqual(["a", "b"]);
    expect(mergeBases(graph, "c", "z")).toEqual([]);
  });

  it("are the common ancestors that no other descends from, in any graph", () => {
    const random = new Random(1);
    const ids = [..."abcdefghijkl"];
    for (let run = 0; run < 200; run++) {
      const parents = (at: number) =>
        [0, 1].slice(at > 0 ? random.below(2) : 2).map(() => random.pick(ids.slice(0, at)));
      const graph = new Map(ids.map((id, at) => [id, parents(at)]));
      const [a, b] = [random.pick(ids), random.pick(ids)];
      const common = ids.filter((id) => isAncestor(graph, id, a) && isAncestor(graph, id, b));
      const best = common.filter((id) => !common.some((c) => c !== id && isAncestor(graph, id, c)));
      expect(mergeBases(graph, a, b)).toEqual(best);
    }
  });
});

/** `main` has 1, 2, 5 and 6, of which 5 merges the branch of 3 and 4. */
async function withMerge(group: Group) {
  await append(group, ["a"]);
  await append(group, ["b"]);
  await append(group, ["c"], { branch: "side" });
  await append(group, ["d"], { branch: "side" });
  await join(group, "side");
  await append(group, ["e"]);
}

describe("a second parent", () => {
  it("is in the log and the row, and under the checksum", async () => {
    const store = new MemoryStore();
    await withMerge(open(store));
    const group = open(store);
    const version = await group.resolve(5);
    expect(version.secondParentId).toBe((await group.resolve("side")).id);
    expect(sequences(await group.log())).toEqual([6, 5, 4, 3, 2, 1]);
    expect((await group.verify()).damage).toEqual([]);
    const row = { version, contentsJson: "", columns: new Map() };
    const single = { ...row, version: { ...version, secondParentId: undefined } };
    expect(metadataChecksum(row)).not.toBe(metadataChecksum(single));
  });
});

describe("a dropped version", () => {
  it("leaves its id and parents through gc, compaction, lost pages and repair", async () => {
    const store = new MemoryStore();
    const group = open(store);
    await withMerge(group);
    const graph = await group.graph();
    const expectWhole = async () => {
      expect(await open(store).graph()).toEqual(graph);
      expect(sequences(await open(store).versions())).toEqual([6, 4]);
      expect(sequences(await open(store).log())).toEqual([6, 4]);
    };
    await group.drop(await group.resolve(5));
    await group.gc({ keepLast: 1 });
    await expectWhole();
    await group.compactMetadata();
    await group.gc();
    await expectWhole();
    expect((await group.verify()).damage).toEqual([]);
    for (const lost of [
      /__versions\/ledger\//,
      /__versions\/snapshot\//,
      /__versions\/manifest\//,
    ]) {
      const paths = await pathsIn(store, lost);
      expect(paths).not.toEqual([]);
      for (const path of paths) await store.delete(path);
      expect((await open(store).repair()).lost).toEqual([]);
      await open(store).compactMetadata();
      await expectWhole();
    }
  });

  it("does not make its child claim all the bytes", async () => {
    const group = open(new MemoryStore());
    for (const episode of ["a", "b", "c"]) await append(group, [episode]);
    await group.drop(await group.resolve(2));
    const bytes = await (await group.open(await group.resolve(3))).bytes();
    expect(bytes.shared).toBeGreaterThan(0);
  });

  it("that left nothing is crossed by its branch", () => {
    const version = (sequence: number) =>
      [
        `v${sequence}`,
        {
          id: `v${sequence}`,
          parentId: sequence > 1 ? `v${sequence - 1}` : undefined,
          sequence,
          branch: "main",
        } as Version,
      ] as const;
    const ledger: Ledger = {
      snapshot: undefined,
      lastSequence: 5,
      ready: new Map([version(1), version(5)]),
      dropped: new Map([["v4", { id: "v4", parentId: "v3" }]]),
      pending: new Map(),
    };
    expect(sequences(ancestry(ledger, version(5)[1]))).toEqual([5, 1]);
  });
});
