import type { Snapshot } from "../../spec/snapshot/snapshot.ts";
import type { PendingRow } from "../staging.ts";
import type { AbsentVersion } from "../version.ts";
import type { Ledger } from "./ledger.ts";
import { type Change, type LedgerIndex, versionsIn } from "./ledger-index.ts";
import { nodeOf, type VersionRow } from "./row.ts";

/** What one commit does to the table. An empty one still takes the next snapshot. */
export interface LedgerChange {
  /** Each takes the place of any pending row of its id. */
  readonly reserve?: readonly PendingRow[];
  readonly ready?: readonly VersionRow[];
  /** The ids of pending or ready versions. */
  readonly remove?: readonly string[];
  /** Ancestors that this warehouse will not hold. Those that it knows already are passed over. */
  readonly dropped?: readonly AbsentVersion[];
  /** Keeps the sequences up to this one from being given. */
  readonly lastSequence?: number;
}

export type IndexedLedger = Ledger & { readonly index: LedgerIndex };

export function ledgerOf(snapshot: Snapshot | undefined, index: LedgerIndex): IndexedLedger {
  const pending = new Map(index.pending.map((reservation) => [reservation.id, reservation]));
  return {
    snapshot,
    index,
    lastSequence: index.lastSequence,
    ...versionsIn(index),
    pending,
  };
}

/** The versions of which a change leaves only the id and parents. */
export function droppedBy({ ready, dropped }: Ledger, change: LedgerChange) {
  const nodes = [
    ...(change.remove ?? []).flatMap((id) => ready.get(id) ?? []),
    ...(change.dropped ?? []).filter(({ id }) => !ready.has(id) && !dropped.has(id)),
  ];
  return new Map(nodes.map((node) => [node.id, nodeOf(node)]));
}

export function applyChange(ledger: IndexedLedger, change: LedgerChange): LedgerIndex {
  const { index } = ledger;
  const versions = (change.ready ?? []).map(({ version }) => version);
  const removed = change.remove ?? [];
  const reserved = change.reserve ?? [];
  const ended = new Set([...removed, ...[...versions, ...reserved].map(({ id }) => id)]);
  return {
    lastSequence: Math.max(
      index.lastSequence,
      change.lastSequence ?? 0,
      ...versions.map(({ sequence }) => sequence),
    ),
    pending: index.pending.filter(({ id }) => !ended.has(id)).concat(reserved),
    pages: index.pages,
    recent: [
      ...index.recent,
      ...versions.map((version): Change => [version.id, version]),
      ...droppedBy(ledger, change),
    ],
  };
}
