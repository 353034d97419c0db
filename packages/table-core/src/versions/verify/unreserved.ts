import { findSnapshot } from "../../spec/snapshot/snapshot-files.ts";
import { tagPath } from "../../spec/snapshot/tags.ts";
import { tableOf } from "../layout.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { decodeIndex } from "../ledger/ledger-index.ts";
import { ifSound } from "../metadata/damage.ts";
import { isVersionId, reservedAt, versionIdIn } from "../names.ts";
import { ARRIVAL_PROPERTY } from "../publish/arrival.ts";
import type { GroupTables } from "../tables.ts";

// A versions table that was put back to an earlier state, hints and all, is whole in itself. Only
// the frames show that it went on: they pin a version that it has never reserved.

/** How many of the frames' last snapshots are looked at. Those of `gc` are no version's. */
const RECENT_SNAPSHOTS = 16;

/** The last snapshot of the frames that a version has. */
export const lastPinned = ({ ready }: Ledger) =>
  [...ready.values()].reduce((max, { framesSnapshotId }) => Math.max(max, framesSnapshotId), 0);

const isLive = ({ ready, pending }: Ledger, id: string) => ready.has(id) || pending.has(id);

async function pendingAt({ versions }: GroupTables, id: number) {
  const snapshot = await findSnapshot(versions.table, id);
  const index = snapshot && decodeIndex(snapshot, "");
  return index && { ids: index.pending.map((row) => row.id), time: snapshot.timeMillis };
}

/** Whether a state of the versions table, or one that is lost, may have had the version pending. */
async function wasReserved(group: GroupTables, { snapshot }: Ledger, id: string) {
  let later = Number.POSITIVE_INFINITY;
  for (let at = snapshot?.id ?? 0; at > 0; at--) {
    const state = await ifSound(pendingAt(group, at));
    if (state ? state.ids.includes(id) : reservedAt(id) <= later) return true;
    later = state?.time ?? later;
  }
  return false;
}

/** Such a version, if there is one. `newest` is the frames' last snapshot. */
export async function findUnreserved(group: GroupTables, ledger: Ledger, newest: number) {
  const frames = tableOf(group);
  const known = Math.max(lastPinned(ledger), newest - RECENT_SNAPSHOTS);
  for (let at = newest; at > known; at--) {
    const snapshot = await ifSound(findSnapshot(frames, at));
    const id = versionIdIn(snapshot?.deltaManifestList ?? "");
    if (!id || isLive(ledger, id)) continue;
    const arrivalId = snapshot?.properties?.get(ARRIVAL_PROPERTY);
    const pin = arrivalId && isVersionId(arrivalId) ? arrivalId : id;
    if (!(await group.store.stat(tagPath(frames, pin)))) continue;
    // It may have been reserved since the ledger was read.
    const { ledger: current, damage } = await group.versions.surviving();
    if (!damage && !isLive(current, id) && !(await wasReserved(group, current, id))) return pin;
  }
  return undefined;
}
