import { Field, Int32, Int64, List, TimestampMillisecond, Utf8 } from "apache-arrow";
import { Fields } from "../../spec/table/fields.ts";
import { checkLayout, LAYOUT_VERSION, VERSION_ID } from "../layout.ts";
import type { PendingRow } from "../staging.ts";
import { sha256 } from "../storage/sha256.ts";
import type { AbsentVersion, Version, VersionNode } from "../version.ts";

/** A `READY` row, whole. */
export interface VersionRow {
  readonly version: Version;
  readonly contentsJson: string;
  /** The caller's columns that are not null. */
  readonly columns: ReadonlyMap<string, string>;
}

/** A row of the versions table, by column name. */
export type Values = ReadonlyMap<string, unknown>;

const CONTENTS = "contents_json";
export const SECOND_PARENT = "second_parent_version_id";

const text = (name: string) => new Field(name, new Utf8(), true);

const leadingFields = (): Field[] => [
  text(VERSION_ID),
  text("parent_version_id"),
  new Field("version_sequence", new Int64(), true),
  text("status"),
  new Field("published_at", new TimestampMillisecond("UTC"), true),
  new Field("frames_snapshot_id", new Int64(), true),
  text("metadata_checksum"),
  text("branch"),
  new Field("names", new List(text("item")), true),
  text("message"),
  text("operation"),
  text("summary_json"),
  new Field("format_version", new Int32(), true),
];

/** The columns that the ledger repeats. */
export const smallFields = (): Field[] => [...leadingFields(), text(SECOND_PARENT)];

/** The second parent comes last, where a table of layout 1 gains it. */
export const versionFields = (columns: readonly string[]): Field[] => [
  ...leadingFields(),
  ...[CONTENTS, ...columns, SECOND_PARENT].map(text),
];

export function encodeDropped({ id, parentId, secondParentId, skipped }: AbsentVersion) {
  return {
    [VERSION_ID]: id,
    parent_version_id: parentId,
    [SECOND_PARENT]: secondParentId,
    status: skipped ? "SKIPPED" : "DROPPED",
    format_version: LAYOUT_VERSION,
  };
}

export const isAbsent = (status: unknown) => status === "DROPPED" || status === "SKIPPED";

function decodeNode(row: Fields): VersionNode {
  checkLayout(row.count("format_version"), row.file);
  return {
    id: row.fileName(VERSION_ID),
    parentId: row.optional("parent_version_id", row.string),
    secondParentId: row.optional(SECOND_PARENT, row.string),
  };
}

export function decodeDropped(row: Fields): AbsentVersion {
  return { ...decodeNode(row), ...(row.string("status") === "SKIPPED" && { skipped: true }) };
}

export const nodeOf = ({
  id,
  parentId,
  secondParentId,
  skipped,
}: AbsentVersion): AbsentVersion => ({
  id,
  parentId,
  secondParentId,
  ...(skipped && { skipped }),
});

export function encodeReservation({ id, parentId, branch, operation, arrivalId }: PendingRow) {
  return {
    [VERSION_ID]: id,
    parent_version_id: parentId,
    status: "PENDING",
    branch,
    operation,
    message: arrivalId,
    format_version: LAYOUT_VERSION,
  };
}

export function decodeReservation(row: Fields): PendingRow {
  const { id, parentId } = decodeNode(row);
  const [branch, operation] = [row.string("branch"), row.string("operation")];
  const arrivalId = row.optional("message", row.fileName);
  return { id, parentId, branch, operation, ...(arrivalId && { arrivalId }) };
}

export function encodeVersion(version: Version) {
  return {
    ...encodeReservation(version),
    [SECOND_PARENT]: version.secondParentId,
    status: "READY",
    version_sequence: version.sequence,
    published_at: version.publishedAt,
    frames_snapshot_id: version.framesSnapshotId,
    metadata_checksum: version.metadataChecksum,
    names: version.names,
    message: version.message,
    summary_json: version.summaryJson,
  };
}

export function decodeVersion(row: Fields): Version {
  return {
    ...decodeNode(row),
    sequence: row.count("version_sequence"),
    branch: row.string("branch"),
    names: row.strings("names"),
    publishedAt: row.integer("published_at"),
    framesSnapshotId: row.count("frames_snapshot_id"),
    operation: row.string("operation"),
    message: row.optional("message", row.string),
    summaryJson: row.optional("summary_json", row.string),
    metadataChecksum: row.string("metadata_checksum"),
  };
}

/** The row with a checksum that fits what it now says. */
export const withChecksum = (row: VersionRow): VersionRow => ({
  ...row,
  version: { ...row.version, metadataChecksum: metadataChecksum(row) },
});

export const fieldsOf = (values: Values, file: string) =>
  new Fields(Object.fromEntries(values), file, "a version's row");

export function encodeRow({ version, contentsJson, columns }: VersionRow): Values {
  const own = Object.entries(encodeVersion(version));
  return new Map<string, unknown>([...own, [CONTENTS, contentsJson], ...columns]);
}

export function decodeRow(values: Values, file: string): VersionRow {
  const row = fieldsOf(values, file);
  const own = new Set(versionFields([]).map(({ name }) => name));
  const columns = new Map<string, string>();
  for (const [name, value] of values) {
    if (!own.has(name) && !name.startsWith("_") && typeof value === "string") {
      columns.set(name, value);
    }
  }
  return { version: decodeVersion(row), contentsJson: row.string(CONTENTS), columns };
}

/** Covers the whole row but its names, which move, and through the contents all that it reaches. */
export function metadataChecksum({ version, contentsJson, columns }: VersionRow): string {
  const { id, parentId, sequence, branch, publishedAt, framesSnapshotId } = version;
  const identity = [id, parentId, sequence, branch, publishedAt, framesSnapshotId];
  if (version.secondParentId !== undefined) identity.push(version.secondParentId);
  const description = [version.operation, version.message, version.summaryJson];
  const sorted = [...columns].sort(([a], [b]) => (a < b ? -1 : 1));
  return sha256(JSON.stringify([identity, description, contentsJson, sorted]));
}
