import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import type { Warehouse } from "@reelhouse/lerobot";
import { expect } from "vitest";
import { labelEncoder } from "../recordings/index.ts";
import { seededCount } from "../runs.ts";

interface Side {
  readonly warehouse: Warehouse;
  path(name: string): string;
}

/** The SHA-256 of each file of an export, but for the one that gives the warehouse's own numbers. */
async function exportedFiles({ warehouse, path }: Side, ref: string) {
  const { folder } = await warehouse.export(ref, path("export"), { encoders: [labelEncoder] });
  const files = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name !== "reelhouse.json")
    .map((entry) => join(entry.parentPath, entry.name));
  const digest = (file: string) => createHash("sha256").update(readFileSync(file)).digest("hex");
  return Object.fromEntries(files.map((file) => [relative(folder, file), digest(file)]));
}

/**
 * Every version that `copy` has is whole, and is what `original` has under its id. Only the newest
 * `exports` of them are exported on both sides.
 */
export async function expectSameVersions(
  original: Side,
  copy: Side,
  { dataset = "d", exports = seededCount(Number.POSITIVE_INFINITY, 1) } = {},
) {
  const described = async ({ warehouse }: Side, id: string) => {
    const { sequence, framesSnapshotId, names, ...rest } = (
      await warehouse.open(`${dataset}@${id}`)
    ).version;
    return rest;
  };
  expect(await copy.warehouse.verify(dataset)).toMatchObject({ ok: true, damage: [] });
  for (const [at, { id }] of (await copy.warehouse.log(dataset)).entries()) {
    expect(await described(copy, id)).toEqual(await described(original, id));
    if (at >= exports) continue;
    const ref = `${dataset}@${id}`;
    expect(await exportedFiles(copy, ref), ref).toEqual(await exportedFiles(original, ref));
  }
}

export const headOf = async ({ warehouse }: Pick<Side, "warehouse">, branch = "main") =>
  (await warehouse.open(`d@${branch}`)).version;

export async function branchesOf({ warehouse }: Pick<Side, "warehouse">) {
  return [...new Set((await warehouse.log("d")).map(({ branch }) => branch))].sort();
}

/** Gives each episode of `d` one value of a feature, in the place of any that it has. */
export async function addFeature(side: Side, name: string, value: (episode: number) => unknown) {
  const file = `${side.path("feature")}.jsonl`;
  const { totalEpisodes } = await headOf(side);
  const rows = Array.from({ length: totalEpisodes }, (_, at) => ({
    episode_index: at,
    [name]: value(at),
  }));
  writeFileSync(file, rows.map((row) => JSON.stringify(row)).join("\n"));
  const replace = (await side.warehouse.open("d")).features.some(
    (feature) => feature.name === name,
  );
  return side.warehouse.addFeature("d", file, { replace });
}

/**
 * Gives two copies of `d` features and a label of the same names, in other orders and types, and
 * layers of values and deleted rows whose versions are dropped.
 */
export async function divergeInColumns(a: Side, b: Side) {
  await addFeature(a, "quality", (at) => at + 0.5);
  await addFeature(a, "offset", (at) => [at + 0.25, 1.5]);
  await addFeature(a, "only_a", (at) => at + 7);
  await a.warehouse.label("d", { episodes: [0], set: { success: true } });

  await addFeature(b, "only_b", (at) => at + 9);
  await addFeature(b, "offset", (at) => [at + 0.75, 2.5]);
  await addFeature(b, "quality", (at) => `grade ${at}`);
  await b.warehouse.trim("d", { episodes: [2], keep: { start: 1 } });
  await b.warehouse.delete("d", { episodes: [0] });
  await b.warehouse.label("d", { episodes: [0], set: { success: 0.5 } });
  await b.warehouse.gc("d", { keepLast: 1 });
  await b.warehouse.label("d", { episodes: [1], set: { success: 0.25 } });
}
