import { crc32 } from "@reelhouse/io";
import type { Snapshot } from "../../spec/snapshot/snapshot.ts";
import { damaged, Fields } from "../../spec/table/fields.ts";
import { putFile, type TableHandle, type TableLocation } from "../../spec/table/handle.ts";
import { mergeStart } from "../../spec/tiers.ts";
import { checkLayout, LAYOUT_VERSION, VERSION_ID } from "../layout.ts";
import type { PendingRow } from "../staging.ts";
import type { AbsentVersion, Version } from "../version.ts";
import { records } from "./contents.ts";
import {
  decodeDropped,
  decodeReservation,
  decodeVersion,
  encodeDropped,
  encodeReservation,
  encodeVersion,
  isAbsent,
} from "./row.ts";

const INDEX_PROPERTY = "reelhouse.ledger";
const CHECKSUM_PROPERTY = "reelhouse.ledger.crc32";

/** Snapshots are kept for ever, so each holds only a few changes itself. */
const MAX_RECENT = 4;
const MAX_PAGE_CHANGES = 16_384;

/**
 * A version as it now is, or what is left of a dropped one, which under layout 1 was nothing. Later
 * changes replace earlier ones.
 */
export type Change = readonly [id: string, version: Version | AbsentVersion | undefined];

export const isReady = (version: Change[1]): version is Version =>
  version !== undefined && "sequence" in version;

interface PageRecord {
  readonly name: string;
  readonly crc32: number | undefined;
}

interface Page extends PageRecord {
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

function encodeChange([id, version]: Change) {
  if (isReady(version)) return encodeVersion(version);
  return version ? encodeDropped(version) : { [VERSION_ID]: id, status: "DROPPED" };
}

function decodeChange(json: Fields): Change {
  const id = json.string(VERSION_ID);
  if (!isAbsent(json.string("status"))) return [id, decodeVersion(json)];
  return [id, json.optional("format_version", json.count) ? decodeDropped(json) : undefined];
}

/** The properties of a snapshot that has this index. */
export function encodeIndex({ lastSequence, pending, pages, recent }: LedgerIndex) {
  const text = JSON.stringify({
    layout: LAYOUT_VERSION,
    lastSequence,
    pending: pending.map(encodeReservation),
    pages: pages.map(({ name, crc32 }) => ({ name, crc32 })),
    recent: recent.map(encodeChange),
  });
  return new Map([
    [INDEX_PROPERTY, text],
    [CHECKSUM_PROPERTY, `${crc32(new TextEncoder().encode(text))}`],
  ]);
}

/** The part of the index that the snapshot itself holds; `undefined` if Reelhouse did not write it. */
export function decodeIndex(snapshot: Snapshot, file: string) {
  const text = snapshot.properties?.get(INDEX_PROPERTY);
  if (text === undefined) return undefined;
  const bytes = new TextEncoder().encode(text);
  const json = Fields.parse(bytes, file, "the ledger");
  checkLayout(json.count("layout"), file);
  const checksum = snapshot.properties?.get(CHECKSUM_PROPERTY);
  if (checksum !== undefined && checksum !== `${crc32(bytes)}`) {
    throw damaged(file, "the ledger no longer matches its checksum");
  }
  return {
    /** Whether it has a checksum, and so has each of its pages. */
    proven: checksum !== undefined,
    lastSequence: json.count("lastSequence"),
    pending: records(json, "pending").map(decodeReservation),
    pages: records(json, "pages").map((page) => ({
      name: page.fileName("name"),
      crc32: page.optional("crc32", page.count),
    })),
    recent: records(json, "recent").map(decodeChange),
  };
}

export async function readPage(table: TableLocation, page: PageRecord): Promise<Page> {
  const path = pagePath(table, page.name);
  const bytes = await table.store.read(path);
  const checksum = crc32(bytes);
  if (checksum !== (page.crc32 ?? checksum)) {
    throw damaged(table.store.uri(path), "the page no longer matches its checksum");
  }
  const json = Fields.parse(bytes, table.store.uri(path), "the page");
  return { name: page.name, crc32: checksum, changes: records(json, "changes").map(decodeChange) };
}

/** Moves the recent changes to a page once they are many, merging pages in tiers. */
export async function spillIndex(attempt: TableHandle, index: LedgerIndex): Promise<LedgerIndex> {
  if (index.recent.length <= MAX_RECENT) return index;
  const runs = [...index.pages.map((page) => page.changes), index.recent];
  const sizes = runs.map((changes) => changes.length);
  const start = Math.min(
    mergeStart(sizes, { fanIn: 4, limit: MAX_PAGE_CHANGES }),
    index.pages.length,
  );
  const merged = [...new Map(runs.slice(start).flat())];
  const changes = start === 0 ? merged.filter(([, version]) => version) : merged;
  const name = `page-${attempt.environment.uuid()}.json`;
  const text = JSON.stringify({ changes: changes.map(encodeChange) });
  const bytes = new TextEncoder().encode(text);
  await putFile(attempt, pagePath(attempt, name), bytes);
  const page = { name, crc32: crc32(bytes), changes };
  return { ...index, pages: [...index.pages.slice(0, start), page], recent: [] };
}

export function versionsIn({ pages, recent }: LedgerIndex) {
  const ready = new Map<string, Version>();
  const dropped = new Map<string, AbsentVersion>();
  for (const changes of [...pages.map((page) => page.changes), recent]) {
    for (const [id, version] of changes) {
      if (isReady(version)) {
        ready.set(id, version);
        dropped.delete(id);
      } else {
        ready.delete(id);
        if (version) dropped.set(id, version);
      }
    }
  }
  return { ready, dropped };
}
