import { settle } from "@reelhouse/io";
import { commit } from "../../commit/commit.ts";
import type { TableHandle } from "../../spec/table/handle.ts";
import { partPath } from "../layout.ts";
import { type Contents, objectsOf, type PartRecord } from "../ledger/contents.ts";
import { commitChecksums, planChecksumCompaction, type RowFilter } from "../metadata/checksums.ts";
import { inVersion, partEntry, planPartitions } from "../metadata/partitions.ts";
import type { Written, WrittenPartition } from "../pending.ts";
import { type Attempt, guarded } from "./attempt.ts";
import type { ValidFrames } from "./validate.ts";

async function commitPartition(
  attempt: Attempt,
  table: TableHandle,
  parts: readonly PartRecord[],
  replace: boolean,
): Promise<void> {
  const entries = parts.map((part) => partEntry(table, attempt.versionId, part));
  const earlier = replace ? inVersion(table, attempt.versionId) : undefined;
  await commit(
    table,
    (to, latest) => planPartitions(to, latest, entries, earlier),
    guarded(attempt),
  );
}

/** Commits each partition, and empties those that only a lost attempt had. */
async function commitPartitions(attempt: Attempt, partitions: readonly WrittenPartition[]) {
  const { companions } = attempt.writer.sent;
  const earlier = new Map(companions);
  const commits: Promise<void>[] = [];
  for (const { table, record } of partitions) {
    const replace = earlier.delete(record.companion);
    if (record.parts.length === 0 && !replace) continue;
    companions.set(record.companion, table);
    // Another process may have tried to bring the same version.
    commits.push(commitPartition(attempt, table, record.parts, replace || !!attempt.arrival));
  }
  for (const table of earlier.values()) commits.push(commitPartition(attempt, table, [], true));
  await settle(commits);
}

async function recordChecksums(attempt: Attempt, used: ReadonlySet<string>): Promise<void> {
  const { versionId: id, tables, own } = attempt;
  const recorded = attempt.writer.recordedChecksums;
  const fresh = [...own.checksums].filter(([path]) => used.has(path) && !recorded.has(path));
  // Others look packs and objects up here, and must not find those of a lost attempt.
  const stale = new Set(
    [...recorded].filter((path) => !used.has(path) && !path.endsWith(".parquet")),
  );
  if (fresh.length + stale.size === 0) return;
  const table = await tables.checksumsTable();
  const options = guarded(attempt);
  if (stale.size > 0) {
    const isStale: RowFilter = (path, versionId) => versionId === id && stale.has(path);
    await commit(table, (to, latest) => planChecksumCompaction(to, latest, isStale), options);
    for (const path of stale) recorded.delete(path);
  }
  if (fresh.length > 0) await commitChecksums(table, id, new Map(fresh), options);
  for (const [path] of fresh) recorded.add(path);
}

export interface CommittedMetadata {
  /** What the version's row will list. */
  readonly contents: Contents;
  /** The writer's files that the version uses, all of which are durable. */
  readonly ownPaths: ReadonlySet<string>;
}

/** Commits the partitions and the checksums, side by side, in the place of any lost attempt's. */
export async function commitMetadata(
  attempt: Attempt,
  written: Written,
  frames: ValidFrames,
): Promise<CommittedMetadata> {
  const { versionId: id, tables, own } = attempt;
  const partitions = [...(written.partitions ?? []), ...(written.files ? [written.files] : [])];
  const contents: Contents = {
    writerId: attempt.arrival && attempt.id,
    frames: frames.record,
    partitions: partitions.map(({ record }) => record),
    attachments: [...(written.attachments ?? [])].map(([name, object]) => ({ ...object, name })),
  };
  const objects = objectsOf(contents).flatMap(({ path }) => (own.checksums.has(path) ? path : []));
  const parts = contents.partitions.flatMap(({ companion, parts }) =>
    parts.map(({ name }) => partPath(tables, companion, id, name)),
  );
  const ownPaths = new Set([...frames.ownPaths, ...parts, ...objects]);
  await settle([
    commitPartitions(attempt, partitions),
    objects.length > 0 && tables.store.sync(objects),
    recordChecksums(attempt, ownPaths),
  ]);
  return { contents, ownPaths };
}
