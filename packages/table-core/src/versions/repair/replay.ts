import { mapConcurrently } from "@reelhouse/io";
import { findTag, tagNames } from "../../spec/snapshot/tags.ts";
import { tableOf } from "../layout.ts";
import { readConfirmation } from "../ledger/confirmation.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { decodeReservation, decodeVersion, fieldsOf, nodeOf } from "../ledger/row.ts";
import { lastRows } from "../ledger/surviving-rows.ts";
import { ifSound } from "../metadata/damage.ts";
import { DEFAULT_BRANCH, isVersionId } from "../names.ts";
import { ARRIVAL_PROPERTY } from "../publish/arrival.ts";
import type { PendingRow } from "../staging.ts";
import type { GroupTables } from "../tables.ts";
import type { Version, VersionNode } from "../version.ts";
import type { Mending } from "./mending.ts";

/** What the versions table should say. */
export interface Replayed {
  lastSequence: number;
  readonly ready: Map<string, Version>;
  readonly dropped: Map<string, VersionNode>;
  readonly pending: Map<string, PendingRow>;
  /** The ids of versions that have frames and may have been published, but have no such row. */
  readonly unplaced: string[];
}

/** Makes a version ready. Its names move to it. */
function put({ ready, dropped, pending }: Replayed, version: Version): void {
  for (const other of version.names.length > 0 ? ready.values() : []) {
    const names = other.names.filter((name) => !version.names.includes(name));
    if (names.length < other.names.length) ready.set(other.id, { ...other, names });
  }
  ready.set(version.id, version);
  dropped.delete(version.id);
  pending.delete(version.id);
}

function drop(
  { ready, dropped }: Replayed,
  id: string,
  node: VersionNode | undefined = ready.get(id),
): void {
  if (node) dropped.set(id, nodeOf(node));
  ready.delete(id);
}

/** Applies the rows that were written after `base`. Returns the ids that have any row. */
async function applyRows(group: GroupTables, base: Ledger, state: Replayed) {
  const rows = [...(await lastRows(group.versions.table)).values()];
  const later: Version[] = [];
  for (const { id, values, dropped } of rows.sort((a, b) => a.sequence - b.sequence)) {
    const row = values && fieldsOf(values, "");
    if (!row) {
      drop(state, id, dropped);
      state.pending.delete(id);
    } else if (row.string("status") === "READY") {
      const version = decodeVersion(row);
      if (base.ready.has(id) || version.sequence > base.lastSequence) later.push(version);
    } else if (!base.ready.has(id)) state.pending.set(id, decodeReservation(row));
  }
  // A writer that was killed just before its commit leaves a row whose sequence another one took.
  const parents = new Set(later.map(({ parentId }) => parentId));
  const rank = ({ id, publishedAt }: Version) => (parents.has(id) ? 2 ** 53 : publishedAt);
  const winners = new Map(later.toSorted((a, b) => rank(a) - rank(b)).map((v) => [v.sequence, v]));
  for (const version of later) {
    if (winners.get(version.sequence) === version) put(state, version);
    else state.pending.set(version.id, version);
  }
  return new Set(rows.map(({ id }) => id));
}

/** Takes from the copy the versions whose frames are pinned here, and whose fate no row tells. */
async function adoptFromCopy(mending: Mending, state: Replayed, undecided: ReadonlySet<string>) {
  const { copy } = mending;
  if (!copy || undecided.size === 0) return;
  const taken = new Set([...state.ready.values()].map(({ sequence }) => sequence));
  const newest = Math.max(0, ...taken);
  const { ready } = (await copy.versions.surviving()).ledger;
  for (const version of [...ready.values()].sort((a, b) => a.sequence - b.sequence)) {
    if (!undecided.has(version.id) || taken.has(version.sequence)) continue;
    const [ours, theirs] = await mapConcurrently([mending.group(), copy], (side) =>
      ifSound(findTag(tableOf(side), version.id)),
    );
    // The row of a copy that a transfer made describes other files, so ours counts as lost.
    const transferred =
      ours && theirs ? ours.uuid !== theirs.uuid : theirs?.properties?.has(ARRIVAL_PROPERTY);
    const lost = transferred && { framesSnapshotId: ours?.id ?? 0, metadataChecksum: "lost" };
    const used = version.sequence < newest ? [...state.ready.values()].flatMap((v) => v.names) : [];
    put(state, {
      ...version,
      ...lost,
      names: version.names.filter((name) => !used.includes(name)),
    });
  }
}

/** The versions as `base` has them. With `endLost`, the commits after it are found in the files. */
export async function replay(mending: Mending, base: Ledger, endLost: boolean): Promise<Replayed> {
  const group = mending.group();
  const state: Replayed = {
    lastSequence: base.lastSequence,
    ready: new Map(base.ready),
    dropped: new Map(base.dropped),
    pending: new Map(base.pending),
    unplaced: [],
  };
  const pinned = new Set((await tagNames(tableOf(group))).filter(isVersionId));
  const withRow = endLost ? await applyRows(group, base, state) : undefined;
  for (const id of withRow ? base.ready.keys() : []) {
    // It was dropped, and `gc` has taken its tag and every trace of its row.
    if (!withRow?.has(id) && !pinned.has(id)) drop(state, id);
  }
  const isUndecided = (id: string) =>
    !state.ready.has(id) && (state.pending.has(id) || withRow?.has(id) === false);
  await adoptFromCopy(mending, state, new Set([...pinned].filter(isUndecided)));
  for (const { sequence } of state.ready.values()) {
    state.lastSequence = Math.max(state.lastSequence, sequence);
  }
  if (!endLost) return state;

  const confirmed = (await readConfirmation(group))?.lastSequence || undefined;
  const whole = confirmed !== undefined && confirmed <= state.lastSequence;
  for (const id of [...pinned].filter(isUndecided)) {
    if (whole && state.pending.has(id)) continue;
    state.unplaced.push(id);
    // While it is pending, a copy can still bring it back.
    const unknown = { id, parentId: undefined, branch: DEFAULT_BRANCH, operation: "unknown" };
    state.pending.set(id, state.pending.get(id) ?? unknown);
  }
  state.lastSequence = Math.max(state.lastSequence, confirmed ?? 0);
  return state;
}
