import { checkNamespace, type Ledger, versionNamed } from "../ledger/ledger.ts";
import { metadataChecksum, type VersionRow } from "../ledger/row.ts";
import type { VersionsTable } from "../ledger/versions-table.ts";
import { checkRefName } from "../names.ts";
import type { Publication } from "../pending.ts";
import type { Version } from "../version.ts";
import { checkConditions } from "./conditions.ts";
import { type Draft, misuse } from "./draft.ts";

const MAX_SUMMARY_LENGTH = 4 << 10;
const MAX_MESSAGE_LENGTH = 16 << 10;

type Description = Pick<Version, "operation" | "message" | "summaryJson" | "names"> &
  Pick<VersionRow, "columns">;

export function describe(
  operation: string,
  publication: Publication<string>,
  known: readonly string[],
): Description {
  const { message, summaryJson } = publication;
  const columns = new Map<string, string>();
  for (const [name, value] of Object.entries(publication.columns)) {
    if (!known.includes(name)) throw misuse(`the version row has no column "${name}"`);
    if (value !== undefined) columns.set(name, value);
  }
  if ((message?.length ?? 0) > MAX_MESSAGE_LENGTH) {
    throw misuse("the message is too long", `use at most ${MAX_MESSAGE_LENGTH} characters`);
  }
  if ((summaryJson?.length ?? 0) > MAX_SUMMARY_LENGTH) {
    throw misuse("the summary is too long", `use at most ${MAX_SUMMARY_LENGTH} characters`);
  }
  // UTF-8 cannot hold half of a surrogate pair, so the stored text would differ.
  if (
    [message, summaryJson, ...columns.values()].some((text) => /\p{Surrogate}/u.test(text ?? ""))
  ) {
    throw misuse("the version's text is not valid Unicode");
  }
  const names = [...new Set(publication.names)].map(checkRefName);
  return { operation, message, summaryJson, names, columns };
}

/** The rows of the versions that now have any of these names, without them. */
export async function rowsWithoutNames(
  versions: VersionsTable,
  ledger: Ledger,
  names: readonly string[],
): Promise<VersionRow[]> {
  const rows: VersionRow[] = [];
  for (const holder of new Set(names.flatMap((name) => versionNamed(ledger, name) ?? []))) {
    const row = await versions.rowAt(ledger, holder, true);
    const kept = holder.names.filter((name) => !names.includes(name));
    rows.push({ ...row, version: { ...row.version, names: kept } });
  }
  return rows;
}

/** Commits `READY` with the next sequence, if the conditions hold on the snapshot just before. */
export async function markReady(
  draft: Draft,
  framesSnapshotId: number,
  contentsJson: string,
  { columns, ...description }: Description,
): Promise<Version> {
  const { tables, id, branch } = draft;
  let version: Version = {
    ...description,
    id,
    parentId: draft.parent?.version.id,
    branch,
    framesSnapshotId,
    sequence: 0,
    publishedAt: 0,
    metadataChecksum: "",
  };
  await tables.versions.change(async (ledger) => {
    checkConditions(ledger, draft);
    checkNamespace(ledger, version.names, branch);
    const publishedAt = Math.floor(tables.environment.now());
    version = { ...version, sequence: ledger.lastSequence + 1, publishedAt };
    version = {
      ...version,
      metadataChecksum: metadataChecksum({ version, contentsJson, columns }),
    };
    const unnamed = await rowsWithoutNames(tables.versions, ledger, version.names);
    return { ready: [...unnamed, { version, contentsJson, columns }], remove: [...draft.stagings] };
  }, draft.signal);
  return version;
}
