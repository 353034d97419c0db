import { mapConcurrently } from "@reelhouse/io";
import { datasetBusy } from "../ledger/closure.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { TRUSTED_MILLISECONDS } from "../ledger/versions-reader.ts";
import { lastHeartbeat } from "../publish/heartbeat.ts";
import type { GroupTables } from "../tables.ts";

const POLL_MILLISECONDS = 250;
/** A writer that stood still for this long looks at the versions afresh before it commits. */
const SILENCE_MILLISECONDS = TRUSTED_MILLISECONDS + 1000;

/**
 * Watches the writers that are pending, and rejects with `DATASET_BUSY` if one is at work. It compares
 * no clocks. Returns a check that a later ledger has only those that stayed silent.
 */
export async function awaitIdle(group: GroupTables, signal: AbortSignal | undefined) {
  const ids = [...(await group.versions.read()).pending.keys()];
  const check = ({ pending }: Ledger): void => {
    if ([...pending.keys()].some((id) => !ids.includes(id))) throw datasetBusy(group, "writing to");
  };
  const beats = () => mapConcurrently(ids, (id) => lastHeartbeat(group, id));
  const first = await beats();
  for (let waited = 0; waited < SILENCE_MILLISECONDS; waited += POLL_MILLISECONDS) {
    const ledger = await group.versions.refresh();
    check(ledger);
    if (ledger.pending.size === 0) break;
    await group.environment.sleep(POLL_MILLISECONDS, signal);
    const beaten = (await beats()).some((time, at) => time > (first[at] ?? 0));
    if (beaten) throw datasetBusy(group, "writing to");
  }
  return check;
}
