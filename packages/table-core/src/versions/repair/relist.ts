import { readRecords } from "../../spec/manifest/avro-file.ts";
import { decodeEntry, type FileEntry } from "../../spec/manifest/entry.ts";
import { listIndexFiles } from "../../spec/manifest/index-manifest.ts";
import { readManifestList, writeManifestList } from "../../spec/manifest/manifest-list.ts";
import { readSchema } from "../../spec/schema/schema-files.ts";
import type { Snapshot } from "../../spec/snapshot/snapshot.ts";
import { findSnapshot } from "../../spec/snapshot/snapshot-files.ts";
import { type TableLocation, tableHandle, tracking } from "../../spec/table/handle.ts";
import { listNames } from "../../spec/table/storage.ts";
import { tableOf } from "../layout.ts";
import { ifSound } from "../metadata/damage.ts";
import { sumEntries } from "../metadata/digests.ts";
import { planListing } from "../metadata/plans.ts";
import type { VersionReader } from "../read/open-version.ts";
import type { Mending } from "./mending.ts";
import { placeholder } from "./snapshots.ts";

/** The search takes 2^(n/2) steps. */
const MAX_CANDIDATES = 32;

/** A manifest or an index manifest, and what it adds to a digest. */
interface Candidate {
  readonly sum: bigint;
  readonly files: readonly FileEntry[];
  readonly indexManifest?: string;
}

async function readCandidate(table: TableLocation, name: string): Promise<Candidate> {
  if (name.includes("index-manifest-")) {
    const indexFiles = await listIndexFiles(table, { indexManifest: name });
    return { sum: sumEntries({ files: [], indexFiles }), files: [], indexManifest: name };
  }
  const files = (await readRecords(table, name)).map(decodeEntry);
  return { sum: sumEntries({ files, indexFiles: [] }), files };
}

/** Some of the candidates whose sums add up to `target`, found by meeting in the middle. */
function subsetGiving(candidates: readonly Candidate[], target: bigint): Candidate[] | undefined {
  const sumsOf = (half: readonly Candidate[]) =>
    half.reduce((sums, { sum }) => sums.concat(sums.map((other) => other + sum)), [0n]);
  const chosen = (half: readonly Candidate[], mask: number) =>
    half.filter((_, i) => (mask >> i) & 1);
  const middle = candidates.length >> 1;
  const [left, right] = [candidates.slice(0, middle), candidates.slice(middle)];
  const masks = new Map(sumsOf(left).map((sum, mask) => [BigInt.asUintN(256, sum), mask]));
  for (const [mask, sum] of sumsOf(right).entries()) {
    const other = masks.get(BigInt.asUintN(256, target - sum));
    if (other !== undefined) return [...chosen(left, other), ...chosen(right, mask)];
  }
  return undefined;
}

/** A snapshot's manifests are its version's own, or shared with the snapshots beside it. */
async function likelyManifests(table: TableLocation, id: string, near: readonly Snapshot[]) {
  const own = (await listNames(table, "manifest")).filter((name) => name.startsWith(id));
  const names = new Set(own.filter((name) => !name.includes("manifest-list-")));
  for (const { baseManifestList, deltaManifestList, indexManifest } of near) {
    if (indexManifest) names.add(indexManifest);
    for (const list of [baseManifestList, deltaManifestList]) {
      for (const { name } of (await ifSound(readManifestList(table, list))) ?? []) names.add(name);
    }
  }
  return names;
}

/** A version's entries without its lists. Its digest tells which surviving manifests hold them. */
export async function survivingEntries(
  table: TableLocation,
  { version, contents }: VersionReader,
  remains: readonly Snapshot[] = [],
) {
  const id = version.framesSnapshotId;
  const [before, after] = await Promise.all(
    [id - 1, id + 1].map((other) => ifSound(findSnapshot(table, other))),
  );
  const near = [...remains, before ?? [], after ?? []].flat();
  const candidates = new Map<bigint, Candidate>();
  for (const name of await likelyManifests(table, contents.writerId ?? version.id, near)) {
    const candidate = await ifSound(readCandidate(table, name));
    if (candidate && candidates.size < MAX_CANDIDATES) candidates.set(candidate.sum, candidate);
  }
  const found = subsetGiving([...candidates.values()], BigInt(`0x${contents.frames.digest}`));
  const indexManifest = found?.find((candidate) => candidate.indexManifest)?.indexManifest;
  return found && { files: found.flatMap(({ files }) => files), indexManifest, before };
}

/** A new snapshot of a version's frames, for one whose lists are lost, or which is lost with its tag. */
export async function relistFrames(
  mending: Mending,
  reader: VersionReader,
  remains: readonly Snapshot[],
): Promise<Snapshot | undefined> {
  const location = tableOf(mending.group());
  const { version, contents } = reader;
  const schema = await ifSound(readSchema(location, contents.frames.schemaId));
  const found = schema && (await survivingEntries(location, reader, remains));
  if (!schema || !found) return undefined;
  const { files, indexManifest, before } = found;
  const attempt = tracking({
    ...tableHandle(location, schema),
    namePrefix: contents.writerId ?? version.id,
  });
  const plan = await planListing(attempt, files);
  const [base, delta] = [
    await writeManifestList(attempt, plan.base),
    await writeManifestList(attempt, []),
  ];
  await location.store.sync(attempt.written);
  return {
    ...placeholder(location, version.framesSnapshotId, schema.id, remains[0] ?? before),
    baseManifestList: base.name,
    baseManifestListSize: base.size,
    deltaManifestList: delta.name,
    deltaManifestListSize: delta.size,
    indexManifest,
    totalRecordCount: plan.totalRecordCount,
    nextRowId: files.reduce(
      (next, { file }) => Math.max(next, (file.firstRowId ?? 0) + file.rowCount),
      Math.max(remains[0]?.nextRowId ?? 0, before?.nextRowId ?? 0),
    ),
  };
}
