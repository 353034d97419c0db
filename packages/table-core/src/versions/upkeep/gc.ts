import { CorruptDataError, mapConcurrently, settle } from "@reelhouse/io";
import { planChanges } from "../../commit/changes.ts";
import { commit } from "../../commit/commit.ts";
import { listFiles } from "../../spec/manifest/manifest.ts";
import { snapshotPath } from "../../spec/snapshot/snapshot-files.ts";
import type { TableHandle } from "../../spec/table/handle.ts";
import type { GcOptions, GcReport } from "../group.ts";
import { CHECKSUMS, tableOf, VERSIONS } from "../layout.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { decodeIndex, pagePath } from "../ledger/ledger-index.ts";
import { planChecksumCompaction, readChecksumFile } from "../metadata/checksums.ts";
import { ifSound } from "../metadata/damage.ts";
import { isOvertaken, readLatest } from "../metadata/latest.ts";
import type { GroupTables } from "../tables.ts";
import { requireHistory } from "../verify/history.ts";
import { fenceCompanion, fenceFrames } from "./fence.ts";
import {
  bytesFreed,
  type GroupFile,
  listGroupFiles,
  ownerOfPath,
  type TablesBySuffix,
  tablesOf,
} from "./group-files.ts";
import { renamePins } from "./pins.ts";
import { Reach } from "./reach.ts";
import { tryUpdatingRefTags } from "./ref-tags.ts";
import { DEFAULT_OLDER_THAN, idsOf, retire } from "./retention.ts";
import { isDiskFull, keepBallast, withRoom } from "./room.ts";

/** A temporary file of nobody's version may be a live writer's hint or snapshot in the making. */
const MIN_TEMPORARY_AGE = 60_000;
const CONCURRENT_DELETES = 16;

const isTag = (path: string) => path.split("/")[2] === "tag";

/** The paths in the checksums table. */
function recordedPaths(group: GroupTables): Promise<Set<string>> {
  const table = tableOf(group, CHECKSUMS);
  return readLatest(table, async (latest) => {
    const paths = new Set<string>();
    for (const entry of await listFiles(table, latest)) {
      try {
        for (const row of await readChecksumFile(group, entry)) paths.add(row.path);
      } catch (error) {
        if (!(error instanceof CorruptDataError)) throw error;
      }
    }
    return paths;
  });
}

/**
 * Says whether a file that existed before the call can still be needed. A version that becomes
 * ready later has only its own files, and those of versions that are ready or pending now.
 */
async function findNeeded(
  group: GroupTables,
  tables: TablesBySuffix,
  gone: ReadonlySet<string>,
  dryRun = false,
) {
  const reach = new Reach(group);
  for (const table of tables.values()) await reach.addForeignTags(table);
  let ledger: Ledger;
  for (;;) {
    ledger = await group.versions.durable();
    try {
      await reach.addVersions(ledger, gone);
      break;
    } catch (error) {
      if (!(await isOvertaken(group.versions.table, ledger.snapshot, error))) throw error;
    }
  }
  // After the versions, since a drop may overtake a tag. A real run would have moved them all.
  const frames = tables.get(undefined);
  if (frames && !dryRun) await reach.addRefTags(frames);
  const owns = (id = "") => ledger.pending.has(id) && !gone.has(id);
  return (path: string) => reach.paths.has(path) || owns(ownerOfPath(path));
}

/** What a table's latest snapshot needs. No power cut can bring an earlier one back. */
function reachOfLatest(group: GroupTables, table: TableHandle): Promise<ReadonlySet<string>> {
  return readLatest(table, async (latest) => {
    const reach = new Reach(group);
    if (!latest) return reach.paths;
    const path = snapshotPath(table, latest.id);
    await table.store.sync([path]);
    await reach.addSnapshot(table, latest);
    for (const { name } of decodeIndex(latest, table.store.uri(path))?.pages ?? []) {
      reach.paths.add(pagePath(table, name));
    }
    return reach.paths;
  });
}

async function fence(
  group: GroupTables,
  suffix: string | undefined,
  table: TableHandle,
  unrecord: ReadonlySet<string>,
): Promise<void> {
  if (suffix === undefined) await fenceFrames(group);
  else if (suffix === VERSIONS) await group.versions.change(() => ({}));
  else if (suffix !== CHECKSUMS) await fenceCompanion(group, suffix);
  else {
    await commit(table, (attempt, latest) =>
      unrecord.size > 0
        ? planChecksumCompaction(attempt, latest, (path) => unrecord.has(path))
        : planChanges(attempt, latest, {}),
    );
  }
}

/** Revokes, then lists, then reads the versions, then fences, and deletes only what was listed. */
export async function collectGarbage(group: GroupTables, options: GcOptions): Promise<GcReport> {
  const { olderThan = DEFAULT_OLDER_THAN, dryRun, signal } = options;
  await requireHistory(group, { deletes: true });
  if (options.keepLast !== undefined && !dryRun) {
    // An older version is not given up for a newer one whose metadata is damaged.
    const planned = await retire(group, { ...options, dryRun: true });
    const gone = new Set(idsOf(planned));
    if (planned.dropped.length > 0) await findNeeded(group, await tablesOf(group), gone, true);
  }
  const retired = await withRoom(group, () => retire(group, options));
  if (!dryRun) await settle([tryUpdatingRefTags(group), renamePins(group).catch(() => {})]);
  const tables = await tablesOf(group);
  const listed = await listGroupFiles(tables);
  const recorded = await recordedPaths(group);
  signal?.throwIfAborted();
  const isNeeded = await findNeeded(group, tables, new Set(idsOf(retired)), dryRun);

  const recent = group.environment.now() - Math.max(olderThan, MIN_TEMPORARY_AGE);
  const unneeded = listed.filter(
    ({ path, kind, modified }) => !isNeeded(path) && (kind !== "temporary" || modified < recent),
  );
  const unrecord = new Set([...recorded].filter((path) => !isNeeded(path)));
  const remove = async (files: readonly GroupFile[]) => {
    // Tags go before the files that they lead to.
    for (const data of dryRun ? [] : [false, true]) {
      const turn = files.filter(({ kind }) => (kind === "data") === data);
      const removeFile = async ({ path }: GroupFile) => {
        signal?.throwIfAborted();
        await group.store.delete(path);
      };
      await mapConcurrently(turn, removeFile, CONCURRENT_DELETES);
    }
  };
  const fenceWithRoom = async (suffix: string | undefined, table: TableHandle) => {
    try {
      await fence(group, suffix, table, unrecord);
    } catch (error) {
      if (!isDiskFull(error)) throw error;
      // No version can come to need these. Only a table's latest snapshot may name them, until its fence.
      await remove(unneeded.filter(({ kind, path }) => kind === "data" || isTag(path)));
      await withRoom(group, () => fence(group, suffix, table, unrecord));
    }
  };
  const garbage: GroupFile[] = [];
  for (const [suffix, table] of tables) {
    signal?.throwIfAborted();
    const select = (latest: ReadonlySet<string> | undefined) => {
      const isCurrent = ({ kind, path }: GroupFile) => kind === "metadata" && latest?.has(path);
      return unneeded.filter((file) => file.suffix === suffix && !isCurrent(file));
    };
    // The latest frames may be those of a damaged version that was dropped. A fence replaces them.
    const reading = reachOfLatest(group, table);
    const latest = await (suffix === undefined ? ifSound(reading) : reading);
    let files = select(latest);
    if (!dryRun && (files.length > 0 || !latest || (suffix === CHECKSUMS && unrecord.size > 0))) {
      await fenceWithRoom(suffix, table);
      files = select(await reachOfLatest(group, table));
    }
    for (const file of files) garbage.push(file);
  }
  await remove(garbage);
  if (!dryRun) await keepBallast(group);
  const metadata = garbage.filter(({ kind }) => kind !== "data");
  const data = garbage.filter(({ kind }) => kind === "data");
  const bytes = { bytes: bytesFreed(data), metadataBytes: bytesFreed(metadata) };
  return { ...retired, files: data.length, ...bytes };
}
