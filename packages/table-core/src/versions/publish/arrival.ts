import { ConflictError } from "@reelhouse/io";
import type { Ledger } from "../ledger/ledger.ts";
import type { PendingRow } from "../staging.ts";
import type { AbsentVersion, Version } from "../version.ts";

// A version from another warehouse has its id already, and several processes may bring it, at once
// or one after the other. `gc` and the fences rely on a reserved id never being reserved again. So
// each process reserves a fresh id for its files, and the version's own appears only with `READY`.

/** The operation of the one `PENDING` row that may publish an arrival. */
export const RECEIVING = "transfer";
/** That of the rows before it, which keep their files for it to adopt. */
const SUPERSEDED = "transfer-superseded";

/** The snapshot property that names the version, for which the manifests' names cannot serve. */
export const ARRIVAL_PROPERTY = "reelhouse.arrival";

export interface Placement {
  readonly version: Omit<Version, "framesSnapshotId" | "metadataChecksum">;
  /** Those that the ledger has yet to hear of. */
  readonly ancestors: readonly AbsentVersion[];
}

/** What makes a writer publish another warehouse's version, in the place of a new one. */
export interface Arrival {
  readonly id: string;
  /** The version here on whose frames it builds. */
  readonly base: Version | undefined;
  /** Takes the place of the check of the branch's head. Throws if it may no longer arrive. */
  check(ledger: Ledger): void;
  /** What its row says, if it is committed on this ledger. */
  place(ledger: Ledger): Placement;
}

export const receiversOf = ({ pending }: Ledger, id: string): PendingRow[] =>
  [...pending.values()].filter(({ arrivalId }) => arrivalId === id);

export const arrivalTaken = (id: string) =>
  new ConflictError("ARRIVAL_TAKEN", `another process is copying version ${id}`);

/** Only one at a time may commit a version's partitions. The newcomer wins, so a resume never waits. */
export function supersede(ledger: Ledger, id: string): PendingRow[] {
  const holders = receiversOf(ledger, id).filter(({ operation }) => operation === RECEIVING);
  return holders.map((row) => ({ ...row, operation: SUPERSEDED }));
}

export function checkArrival(ledger: Ledger, writerId: string, arrival: Arrival): void {
  arrival.check(ledger);
  if (ledger.pending.get(writerId)?.operation === SUPERSEDED) throw arrivalTaken(arrival.id);
}
