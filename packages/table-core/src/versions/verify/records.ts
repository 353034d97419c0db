import { hasCode } from "@reelhouse/io";
import type { FileEntry } from "../../spec/manifest/entry.ts";
import { listFiles } from "../../spec/manifest/manifest.ts";
import type { Snapshot } from "../../spec/snapshot/snapshot.ts";
import { snapshotPath } from "../../spec/snapshot/snapshot-files.ts";
import type { TableLocation } from "../../spec/table/handle.ts";
import { CHECKSUMS, tableOf } from "../layout.ts";
import { type Change, decodeIndex, isReady, pagePath, readPage } from "../ledger/ledger-index.ts";
import { encodeVersion, metadataChecksum } from "../ledger/row.ts";
import { survivingRows } from "../ledger/surviving-rows.ts";
import { type ChecksumRow, checksumsByPath, readChecksumFile } from "../metadata/checksums.ts";
import { isOvertaken, readLatest } from "../metadata/latest.ts";
import { rowFilePath } from "../metadata/row-files.ts";
import { VersionReader } from "../read/open-version.ts";
import type { GroupTables } from "../tables.ts";
import type { Version } from "../version.ts";
import { effectsOn, type Fault, type Findings, fault, faultOf } from "./findings.ts";

/** The errors met in a table's latest snapshot, with the file that each is likely about. */
type Failures = [error: unknown, path: string][];

/**
 * Reads a table's latest snapshot as far as it can be read, and says what is wrong with the rest.
 * If cleaning takes its files meanwhile, it starts again on a later one.
 */
export function inspectLatest<T>(
  group: GroupTables,
  table: TableLocation,
  inspect: (latest: Snapshot | undefined, failures: Failures) => Promise<T>,
): Promise<{ readonly result: T | undefined; readonly faults: Fault[] }> {
  const attempt = async (latest: Snapshot | undefined) => {
    const failures: Failures = [];
    const result = await inspect(latest, failures).catch((error: unknown) => {
      failures.push([error, table.path]);
      return undefined;
    });
    const missing = failures.find(([error]) => hasCode(error, "FILE_NOT_FOUND"))?.[0];
    if (await isOvertaken(table, latest, missing)) throw missing;
    return { result, faults: failures.map(([error, path]) => faultOf(group, error, path)) };
  };
  return readLatest(table, attempt).catch((error: unknown) => ({
    result: undefined,
    faults: [faultOf(group, error, table.path)],
  }));
}

const sameVersion = (a: Version, b: Change[1]) =>
  isReady(b) && JSON.stringify(encodeVersion(a)) === JSON.stringify(encodeVersion(b));

/** Readers for the versions whose rows are whole, oldest first. */
export async function verifyRows(group: GroupTables, versions: Version[], findings: Findings) {
  const { table } = group.versions;
  const wanted = new Set(versions.map(({ id }) => id));
  const { result, faults } = await inspectLatest(group, table, async (latest, failures) => {
    const ledger = await group.versions.at(latest);
    const snapshotFile = snapshotPath(table, latest?.id ?? 0);
    // Readers fall back on the rows if the index cannot be read, so only this shows the damage.
    const pageOf = new Map<string, string>();
    const logged = new Map<string, Change[1]>();
    let reading = snapshotFile;
    try {
      const index = latest && decodeIndex(latest, group.store.uri(snapshotFile));
      for (const page of index?.pages ?? []) {
        reading = pagePath(table, page.name);
        for (const [id, version] of (await readPage(table, page)).changes) {
          pageOf.set(id, reading);
          logged.set(id, version);
        }
      }
      for (const [id, version] of index?.recent ?? ledger.ready) {
        pageOf.delete(id);
        logged.set(id, version);
      }
    } catch (error) {
      failures.push([error, reading]);
    }
    const readers: VersionReader[] = [];
    const wrong: [Fault, Version][] = [];
    const onDamage = (error: unknown, { file }: FileEntry) => {
      failures.push([error, rowFilePath(table, file)]);
    };
    for await (const row of group.versions.rowsAt(ledger, onDamage)) {
      const { version } = row;
      if (!wanted.has(version.id)) continue;
      if (metadataChecksum(row) !== version.metadataChecksum) continue;
      readers.push(new VersionReader(group, row));
      if (failures.length > 0 || sameVersion(version, logged.get(version.id))) continue;
      const path = pageOf.get(version.id) ?? snapshotFile;
      wrong.push([fault(path, "the log differs from the version's row"), version]);
    }
    return { readers, wrong };
  });
  const { readers = [], wrong = [] } = result ?? {};
  const whole = new Set(readers.map(({ version }) => version.id));
  const unlisted = new Map(versions.flatMap((v) => (whole.has(v.id) ? [] : [[v.id, v]])));
  const lost = [...unlisted.values()];
  // Readers find such rows without the manifests, so what the rows name is checked too.
  for await (const row of survivingRows(table, group.versions.columns, unlisted)) {
    readers.push(new VersionReader(group, row));
  }
  const unexplained = fault(
    table.path,
    "a version's row is missing or does not match its checksum",
  );
  for (const found of faults.length === 0 && lost.length > 0 ? [unexplained] : faults) {
    // Even a file of superseded rows stops a Paimon reader of the table.
    findings.add(found, effectsOn(lost.length > 0 ? lost : versions, "metadata"));
  }
  for (const [found, version] of wrong) findings.add(found, effectsOn([version], "metadata"));
  return readers.sort((a, b) => a.version.sequence - b.version.sequence);
}

/** The recorded checksums of the frames' files. Not `complete` if the table is damaged. */
export async function verifyChecksums(group: GroupTables, versions: Version[], findings: Findings) {
  const table = tableOf(group, CHECKSUMS);
  const frames = `${tableOf(group).path}/`;
  const { result, faults } = await inspectLatest(group, table, async (latest, failures) => {
    const rows: ChecksumRow[][] = [];
    for (const entry of await listFiles(table, latest)) {
      await readChecksumFile(group, entry).then(
        (all) => rows.push(all.filter(({ path }) => path.startsWith(frames))),
        (error: unknown) => failures.push([error, rowFilePath(table, entry.file)]),
      );
    }
    return rows.flat();
  });
  for (const found of faults) findings.add(found, effectsOn(versions, "metadata"));
  return { recorded: checksumsByPath(result ?? []), complete: faults.length === 0 };
}
