import { ConflictError } from "@reelhouse/io";
import { headsOf, type Ledger, requireReady } from "../ledger/ledger.ts";
import type { Version } from "../version.ts";
import { type Arrival, checkArrival } from "./arrival.ts";

/** What must still be true for a pending version to become ready. */
export interface Conditions {
  readonly group: string;
  readonly id: string;
  readonly branch: string;
  /** The id of the branch's head; `undefined` if the version starts the branch. */
  readonly head: string | undefined;
  /** The parent, and every other version whose files it uses. */
  readonly reused: ReadonlyMap<string, Version>;
  /** The ids of the stagings whose files it has adopted. */
  readonly stagings: ReadonlySet<string>;
  readonly arrival?: Arrival | undefined;
}

export function stagingEnded(group: string, id: string): ConflictError {
  const message = `the staged work ${id} of ${group} has been published, aborted or given up by gc`;
  return new ConflictError("STAGING_ENDED", message, {
    hint: "look at the log; if the work is not there, stage it again",
  });
}

export function checkStaging(ledger: Ledger, group: string, id: string): void {
  if (!ledger.pending.has(id)) throw stagingEnded(group, id);
}

function checkPending(ledger: Ledger, { group, id }: Conditions): void {
  if (ledger.pending.has(id)) return;
  const message = `gc gave up on this writer of ${group}, having heard nothing from it for too long`;
  throw new ConflictError("VERSION_REVOKED", message, {
    hint: "nothing was published; run it again, and give gc a longer --older-than",
  });
}

export function checkConditions(ledger: Ledger, conditions: Conditions): void {
  const { group, branch, reused, arrival } = conditions;
  if (arrival) checkArrival(ledger, conditions.id, arrival);
  checkPending(ledger, conditions);
  for (const id of conditions.stagings) checkStaging(ledger, group, id);
  if (!arrival && headsOf(ledger).get(branch)?.id !== conditions.head) {
    throw new ConflictError(
      "HEAD_MOVED",
      `another writer changed the branch ${branch} of ${group}`,
      {
        hint: "nothing was published; look at the log, and run it again if it still applies",
      },
    );
  }
  for (const version of reused.values()) requireReady(ledger, group, version);
}
