import { commit } from "../../commit/commit.ts";
import type { FileEntry } from "../../spec/manifest/entry.ts";
import { openTable } from "../../spec/schema/schema-files.ts";
import type { Snapshot } from "../../spec/snapshot/snapshot.ts";
import { snapshotIds } from "../../spec/snapshot/snapshot-files.ts";
import type { TableHandle } from "../../spec/table/handle.ts";
import { privateFolder, tableOf, VERSIONS } from "../layout.ts";
import { confirm, readConfirmation } from "../ledger/confirmation.ts";
import { newestFirst } from "../ledger/ledger.ts";
import { encodeIndex, spillIndex } from "../ledger/ledger-index.ts";
import { encodeReservation, encodeRow, type Values } from "../ledger/row.ts";
import { MERGE_LIMIT, type StoredRow, writeRows } from "../ledger/row-table.ts";
import { lastRows, survivingRows } from "../ledger/surviving-rows.ts";
import { ifSound } from "../metadata/damage.ts";
import { growingFrom, provideSchema } from "../metadata/evolution.ts";
import { planListing } from "../metadata/plans.ts";
import { listGroupFiles, ownerOfPath } from "../upkeep/group-files.ts";
import { Findings } from "../verify/findings.ts";
import { tableSuffixes } from "../verify/history.ts";
import { verifyRows } from "../verify/records.ts";
import { findUnreserved } from "../verify/unreserved.ts";
import type { Mending } from "./mending.ts";
import { type Replayed, replay } from "./replay.ts";
import { mendSchemas } from "./schemas.ts";
import { mendSnapshots } from "./snapshots.ts";

/** The whole rows that the warehouse or its copy still has, and then the reservations. */
async function* rowsOf(mending: Mending, state: Replayed): AsyncGenerator<[string, Values]> {
  const wanted = new Map(state.ready);
  for (const { versions } of [mending.group(), mending.copy ?? []].flat()) {
    for await (const row of survivingRows(versions.table, versions.columns, wanted)) {
      yield [row.version.id, encodeRow(row)];
    }
  }
  for (const row of state.pending.values()) {
    yield [row.id, new Map(Object.entries(encodeReservation(row)))];
  }
}

/** Plans the table anew. A version whose row is lost stays in the log, and so keeps its files. */
async function planTable(mending: Mending, attempt: TableHandle, state: Replayed) {
  let sequence = 0;
  for (const row of (await lastRows(attempt)).values()) sequence = Math.max(sequence, row.sequence);
  const files: FileEntry[] = [];
  let rows: StoredRow[] = [];
  let size = 0;
  for await (const [id, values] of rowsOf(mending, state)) {
    rows.push({ id, values, sequence: ++sequence });
    for (const value of values.values()) size += String(value).length;
    if (size < 4 * MERGE_LIMIT) continue;
    files.push(await writeRows(attempt, rows));
    [rows, size] = [[], 0];
  }
  for (const [id, dropped] of state.dropped) {
    if (!state.pending.has(id)) rows.push({ id, values: undefined, dropped, sequence: ++sequence });
  }
  if (rows.length > 0) files.push(await writeRows(attempt, rows));
  const index = await spillIndex(attempt, {
    lastSequence: state.lastSequence,
    pending: [...state.pending.values()],
    pages: [],
    recent: [...state.dropped, ...state.ready],
  });
  return { ...(await planListing(attempt, files)), properties: encodeIndex(index) };
}

/** Whether writing the table anew would mend anything. */
async function canMend(mending: Mending): Promise<boolean> {
  const group = mending.group();
  const { ledger, damage } = await group.versions.surviving();
  if (damage) return true;
  const findings = new Findings();
  const readers = await verifyRows(group, newestFirst(ledger), findings);
  const state = await replay(mending, ledger, false);
  const { ready } = await group.versions.refresh();
  const found = findings.list(({ id }) => ready.has(id));
  if (state.ready.size > ledger.ready.size) return true;
  const [first] = found;
  if (!first) return false;
  // Damage to the table as a whole is that some rows are missing, and they may stay so.
  const onlyRows = found.length === 1 && first.path === group.versions.table.path;
  if (!onlyRows || first.affects.length > ledger.ready.size - readers.length) return true;
  let rows = 0;
  for await (const _ of rowsOf(mending, state)) rows++;
  return rows > readers.length + state.pending.size;
}

/** `gc` will take such a version for a failed writer's, so its files get a second name. */
async function keepFiles(mending: Mending, id: string): Promise<void> {
  const group = mending.group();
  const suffixes = await tableSuffixes(group);
  const tables = new Map(suffixes.map((suffix) => [suffix, tableOf(group, suffix)]));
  for (const { path } of await listGroupFiles(tables)) {
    if (ownerOfPath(path) === id) await mending.setAside(path);
  }
  const problem = `version ${id} has frames, but no row says that it was published`;
  const kept = privateFolder(group, "damaged");
  mending.noteLoss(group.versions.table.path, `${problem}; its files are kept in ${kept}`);
}

/** Mends the versions table. Returns false if no version is left to say what the files are. */
export async function mendLedger(mending: Mending): Promise<boolean> {
  const { versions } = mending.group();
  const { table } = versions;
  const { ledger, damage } = await versions.surviving();
  if (damage && ledger.ready.size === 0) {
    const { ready, unplaced } = await replay(mending, ledger, true);
    // Writers and `gc` stay stopped.
    if (ready.size === 0 && unplaced.length > 0) return false;
  }
  const reached = (await readConfirmation(mending.group()))?.snapshotId ?? 0;
  const newest = (await snapshotIds(table)).at(-1) ?? 0;
  const frames = (await snapshotIds(tableOf(mending.group()))).at(-1) ?? 0;
  const endLost = damage
    ? damage.code === "HISTORY_MISSING" && newest === (ledger.snapshot?.id ?? 0)
    : (await findUnreserved(mending.group(), ledger, frames)) !== undefined;
  await mendSnapshots(mending, VERSIONS, { reached, endLost });
  await mendSchemas(mending, VERSIONS, []);
  if (!(await canMend(mending))) return true;

  let lastSequence = 0;
  const kept = new Set<string>();
  const planner = async (attempt: TableHandle, latest: Snapshot | undefined) => {
    const group = mending.group();
    const current = await ifSound(group.versions.at(latest));
    const state = await replay(mending, current ?? (await group.versions.lastReadable()), !current);
    for (const id of state.unplaced) {
      if (!kept.has(id)) await keepFiles(mending, id);
      kept.add(id);
    }
    lastSequence = state.lastSequence;
    return planTable(mending, attempt, state);
  };
  const { schema } = await openTable(table);
  const grown = await provideSchema(table, versions.definition, growingFrom(schema));
  const snapshot = await commit(await openTable(table, grown.id), planner, mending.options);
  await confirm(mending.group(), { snapshotId: snapshot.id, lastSequence });
  mending.note(table.path, "rebuilt");
  return true;
}
