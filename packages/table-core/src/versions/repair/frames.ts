import { compareBytes } from "@reelhouse/io";
import { readManifestList } from "../../spec/manifest/manifest-list.ts";
import { decodeSnapshot, encodeSnapshot, type Snapshot } from "../../spec/snapshot/snapshot.ts";
import { snapshotPath } from "../../spec/snapshot/snapshot-files.ts";
import { tagPath } from "../../spec/snapshot/tags.ts";
import { manifestPath } from "../../spec/table/paths.ts";
import { tableOf } from "../layout.ts";
import { ifSound } from "../metadata/damage.ts";
import type { VersionReader } from "../read/open-version.ts";
import { Findings } from "../verify/findings.ts";
import { snapshotsOf } from "../verify/history.ts";
import { FramesCheck } from "../verify/manifests.ts";
import type { Mending } from "./mending.ts";
import { rehearsal } from "./rehearsal.ts";
import { relistFrames } from "./relist.ts";

type Files = readonly (readonly [path: string, bytes: Uint8Array])[];

/** Whether the version's frames would be whole with these files. */
async function wouldMend(mending: Mending, reader: VersionReader, files: Files) {
  const store = rehearsal(mending.store);
  for (const [path, bytes] of files) await store.put(path, bytes);
  return new FramesCheck(mending.groupIn(store), new Findings()).add(reader);
}

/** What the snapshot and its tag hold, here and in the copy. What more of them agree on is first. */
async function twinsOf(mending: Mending, reader: VersionReader, paths: readonly string[]) {
  const { version, contents } = reader;
  const found: { bytes: Uint8Array; snapshot: Snapshot }[] = [];
  const reads = [
    (path: string) => ifSound(mending.store.read(path)),
    (path: string) => mending.fromCopy(path),
  ];
  for (const [side, read] of reads.entries()) {
    for (const path of paths) {
      const bytes = await read(path);
      const snapshot = bytes && (await ifSound((async () => decodeSnapshot(bytes, path))()));
      // A copy that went its own way has another version's snapshot under this number.
      const ours =
        side === 0 || snapshot?.deltaManifestList.startsWith(contents.writerId ?? version.id);
      if (bytes && snapshot?.id === version.framesSnapshotId && ours)
        found.push({ bytes, snapshot });
    }
  }
  const votes = (bytes: Uint8Array) =>
    found.filter((o) => compareBytes(o.bytes, bytes) === 0).length;
  return found.toSorted((a, b) => votes(b.bytes) - votes(a.bytes));
}

/** The snapshot's manifests and lists that the copy has in other bytes, and those that only it has. */
async function differences(mending: Mending, snapshot: Snapshot) {
  const [missing, differing]: [Files[number][], Files[number][]] = [[], []];
  if (!mending.copy) return { missing, differing };
  const lists = [snapshot.baseManifestList, snapshot.deltaManifestList];
  const names = new Set([...lists, snapshot.indexManifest ?? []].flat());
  for (const group of [mending.group(), mending.copy]) {
    for (const list of lists) {
      const manifests = await ifSound(readManifestList(tableOf(group), list));
      for (const { name } of manifests ?? []) names.add(name);
    }
  }
  for (const name of names) {
    const path = manifestPath(tableOf(mending.copy), name);
    const [ours, theirs] = [await ifSound(mending.store.read(path)), await mending.fromCopy(path)];
    if (theirs && !ours) missing.push([path, theirs]);
    else if (theirs && ours && compareBytes(ours, theirs) !== 0) differing.push([path, theirs]);
  }
  return { missing, differing };
}

/** The copy may be damaged too, so only files that give the version's digest are taken. */
async function mendVersion(mending: Mending, reader: VersionReader): Promise<void> {
  const table = tableOf(mending.group());
  const { id, framesSnapshotId } = reader.version;
  const paths = [snapshotPath(table, framesSnapshotId), tagPath(table, id)];
  const pinned = (bytes: Uint8Array): Files => paths.map((path) => [path, bytes]);
  const twins = await twinsOf(mending, reader, paths);
  for (const { bytes, snapshot } of twins) {
    const { missing, differing } = await differences(mending, snapshot);
    for (const taken of [[], ...differing.map((file) => [file]), differing]) {
      const files = [...missing, ...taken, ...pinned(bytes)];
      if (!(await wouldMend(mending, reader, files))) continue;
      for (const [path, content] of files) await mending.replace(path, content, "restored");
      return;
    }
  }
  const relisted = await relistFrames(
    mending,
    reader,
    twins.map(({ snapshot }) => snapshot),
  );
  const files = relisted && pinned(encodeSnapshot(relisted));
  if (!files || !(await wouldMend(mending, reader, files))) return;
  for (const [path, content] of files) await mending.replace(path, content, "rebuilt");
}

/** Mends each version's snapshot, tag and manifests. Returns the data files that they name. */
export async function mendFrames(mending: Mending, readers: readonly VersionReader[]) {
  const group = mending.group();
  const findings = new Findings();
  const check = new FramesCheck(group, findings);
  const { gaps, newest } = await snapshotsOf(tableOf(group));
  const missing = new Set(gaps);
  for (const reader of readers) {
    mending.options.signal?.throwIfAborted();
    const { framesSnapshotId } = reader.version;
    // Its tag alone passes the check.
    const present = framesSnapshotId <= newest && !missing.has(framesSnapshotId);
    const whole = present && (await check.add(reader));
    if (whole && findings.list(({ id }) => id === reader.version.id).length === 0) continue;
    // The files of a version that was dropped meanwhile may be gone by right.
    if (!(await group.versions.refresh()).ready.has(reader.version.id)) continue;
    await mendVersion(mending, reader);
    await check.add(reader);
  }
  return check.paths;
}
