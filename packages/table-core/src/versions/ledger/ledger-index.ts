import type { Snapshot } from "../../snapshot/snapshot.ts";
import { Fields } from "../../table/fields.ts";
import { putFile, type TableHandle, type TableLocation } from "../../table/handle.ts";
import { checkLayout, LAYOUT_VERSION, VERSION_ID } from "../layout.ts";
import { mergeStart } from "../metadata/tiers.ts";
import type { PendingRow } from "../staging.ts";
import type { Version } from "../version.ts";
import { records } from "./contents.ts";
import { decodeReservation, decodeVersion, encodeReservation, encodeVersion } from "./row.ts";

export const INDEX_PROPERTY = "reelhouse.ledger";

/** Snapshots are kept for ever, so each holds only a few changes itself. */
const MAX_RECENT = 4;
const MAX_PAGE_CHANGES = 16_384;

/** A version as it now is, or `undefined` once it is dropped. Later changes replace earlier ones. */
export type Change = readonly [id: string, version: Version | undefined];

interface Page {
  readonly name: string;
  readonly changes: readonly Change[];
}

/**
 * A copy of the versions table's small columns that is committed with it, in the snapshot's
 * properties and a few JSON pages. It spares readers every manifest and Parquet file. The table
 * remains the truth: without a readable index, the ledger is read from its rows.
 */
export interface LedgerIndex {
  readonly lastSequence: number;
  readonly pending: readonly PendingRow[];
  /** Oldest first. */
  readonly pages: readonly Page[];
  readonly recent: readonly Change[];
}

export const pagePath = (table: TableLocation, name: string) => `${table.path}/ledger/${name}`;

const encodeChange = ([id, version]: Change) =>
  version ? encodeVersion(version) : { [VERSION_ID]: id, status: "DROPPED" };

const decodeChange = (json: Fields): Change => [
  json.string(VERSION_ID),
  json.string("status") === "DROPPED" ? undefined : decodeVersion(json),
];

export function encodeIndex({ lastSequence, pending, pages, recent }: LedgerIndex): string {
  return JSON.stringify({
    layout: LAYOUT_VERSION,
    lastSequence,
    pending: pending.map(encodeReservation),
    pages: pages.map(({ name }) => ({ name })),
    recent: recent.map(encodeChange),
  });
}

/** The part of the index that the snapshot itself holds; `undefined` if Reelhouse did not write it. */
export function decodeIndex(snapshot: Snapshot, file: string) {
  const text = snapshot.properties?.get(INDEX_PROPERTY);
  if (text === undefined) return undefined;
  const json = Fields.parse(new TextEncoder().encode(text), file, "the ledger");
  checkLayout(json.count("layout"), file);
  return {
    lastSequence: json.count("lastSequence"),
    pending: records(json, "pending").map(decodeReservation),
    pageNames: records(json, "pages").map((page) => page.fileName("name")),
    recent: records(json, "recent").map(decodeChange),
  };
}

export async function readPage(table: TableLocation, name: string): Promise<Page> {
  const path = pagePath(table, name);
  const json = Fields.parse(await table.store.read(path), table.store.uri(path), "the page");
  return { name, changes: records(json, "changes").map(decodeChange) };
}

/** Moves the recent changes to a page once they are many, merging pages in tiers. */
export async function spillIndex(attempt: TableHandle, index: LedgerIndex): Promise<LedgerIndex> {
  if (index.recent.length <= MAX_RECENT) return index;
  const runs = [...index.pages.map((page) => page.changes), index.recent];
  const sizes = runs.map((changes) => changes.length);
  const start = Math.min(mergeStart(sizes, MAX_PAGE_CHANGES), index.pages.length);
  const merged = [...new Map(runs.slice(start).flat())];
  const changes = start === 0 ? merged.filter(([, version]) => version) : merged;
  const name = `page-${attempt.environment.uuid()}.json`;
  const text = JSON.stringify({ changes: changes.map(encodeChange) });
  await putFile(attempt, pagePath(attempt, name), new TextEncoder().encode(text));
  return { ...index, pages: [...index.pages.slice(0, start), { name, changes }], recent: [] };
}

export function readyVersions({ pages, recent }: LedgerIndex): Map<string, Version> {
  const ready = new Map<string, Version>();
  for (const changes of [...pages.map((page) => page.changes), recent]) {
    for (const [id, version] of changes) {
      if (version) ready.set(id, version);
      else ready.delete(id);
    }
  }
  return ready;
}
