import { hasCode } from "@reelhouse/io";
import { type Contents, encodeContents } from "../ledger/contents.ts";
import { checkNamespace, type Ledger, versionNamed } from "../ledger/ledger.ts";
import { metadataChecksum, type VersionRow } from "../ledger/row.ts";
import type { VersionsTable } from "../ledger/versions-table.ts";
import { checkRefName, nameInUse } from "../names.ts";
import type { ReadyRow } from "../pending.ts";
import type { Version } from "../version.ts";
import { type Attempt, misuse } from "./attempt.ts";
import { checkConditions } from "./conditions.ts";
import type { CommittedFrames } from "./frames.ts";

const MAX_SUMMARY_LENGTH = 4 << 10;
const MAX_MESSAGE_LENGTH = 16 << 10;

type Description = Pick<
  Version,
  "operation" | "message" | "summaryJson" | "names" | "secondParentId"
> &
  Pick<VersionRow, "columns"> &
  Pick<ReadyRow, "keepNames">;

/** Checks what the caller wants the row to say. */
export function describe({ writer, tables }: Attempt, row: ReadyRow): Description {
  const { message, summaryJson, keepNames, secondParentId } = row;
  const columns = new Map<string, string>();
  for (const [name, value] of Object.entries(row.columns)) {
    if (!tables.versions.columns.includes(name))
      throw misuse(`the version row has no column "${name}"`);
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
  const names = [...new Set(row.names)].map(checkRefName);
  const { operation } = writer;
  return { operation, message, summaryJson, names, keepNames, secondParentId, columns };
}

export function checkUnused(ledger: Ledger, group: string, names: readonly string[]): void {
  for (const name of names) {
    const holder = versionNamed(ledger, name);
    if (holder) throw nameInUse(group, name, holder);
  }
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
  attempt: Attempt,
  frames: CommittedFrames,
  contents: Contents,
  { columns, keepNames, ...description }: Description,
): Promise<Version> {
  const { tables, id, branch } = attempt;
  const contentsJson = encodeContents(contents);
  let version: Version = {
    ...description,
    id,
    parentId: attempt.parent?.version.id,
    branch,
    framesSnapshotId: frames.snapshot.id,
    sequence: 0,
    publishedAt: 0,
    metadataChecksum: "",
  };
  const decide = async (ledger: Ledger) => {
    checkConditions(ledger, attempt);
    checkNamespace(ledger, version.names, branch);
    if (keepNames) checkUnused(ledger, tables.name, version.names);
    const publishedAt = Math.floor(tables.environment.now());
    version = { ...version, sequence: ledger.lastSequence + 1, publishedAt };
    version = {
      ...version,
      metadataChecksum: metadataChecksum({ version, contentsJson, columns }),
    };
    const unnamed = await rowsWithoutNames(tables.versions, ledger, version.names);
    return {
      ready: [...unnamed, { version, contentsJson, columns }],
      remove: [...attempt.stagings],
    };
  };
  try {
    await tables.versions.change(decide, attempt.signal);
  } catch (error) {
    // It may be published, built upon and dropped before `abort` looks. Its files must then stay.
    attempt.writer.inDoubt = hasCode(error, "COMMIT_OUTCOME_UNKNOWN");
    throw error;
  }
  return version;
}
