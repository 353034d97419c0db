import { getValues } from "@reelhouse/arrow";
import { compareBytes } from "@reelhouse/io";
import type { FileEntry } from "../../spec/manifest/entry.ts";
import { decodeRow, encodeRow } from "../../spec/row/binary-row.ts";
import type { Column, ColumnType } from "../../spec/schema/data-type.ts";
import type { TableSchema } from "../../spec/schema/schema.ts";
import type { TableHandle, TableLocation } from "../../spec/table/handle.ts";
import { VERSION_ID } from "../layout.ts";
import {
  batchOfRows,
  loadRowFile,
  type RowFile,
  readBatches,
  storedSchema,
  writeSealedFile,
} from "../metadata/row-files.ts";
import type { AbsentVersion } from "../version.ts";
import { decodeDropped, encodeDropped, fieldsOf, isAbsent, type Values } from "./row.ts";

/** Reading one version's row reads its file, so this bounds what that costs. */
export const MERGE_LIMIT = 512 << 10;

const KEY = `_KEY_${VERSION_ID}`;
const SEQUENCE = "_SEQUENCE_NUMBER";
const KIND = "_VALUE_KIND";
const [INSERT, UPDATE_BEFORE, DELETE] = [0, 1, 3];
const KEY_TYPE: ColumnType = { kind: "STRING", nullable: false };

/** A row as a file of the primary-key table holds it. Of one id's, the highest sequence counts. */
export interface StoredRow {
  readonly id: string;
  readonly sequence: number;
  /** Absent if the row was deleted. */
  readonly values: Values | undefined;
  /** What the deletion of a published version carries. No Paimon reader shows it, and it is kept for ever. */
  readonly dropped?: AbsentVersion | undefined;
}

/** Files are read by their columns' names, so the table's own schema is not needed. */
type RowTable = TableLocation & { readonly schema: Pick<TableSchema, "columns"> };

function fileSchema(table: RowTable, columns: readonly Column[]) {
  const keyId = table.schema.columns.find(({ name }) => name === VERSION_ID)?.id ?? 0;
  return storedSchema([
    { id: 1073741823 + keyId, name: KEY, type: KEY_TYPE },
    { id: 2147483646, name: SEQUENCE, type: { kind: "BIGINT", nullable: false } },
    { id: 2147483645, name: KIND, type: { kind: "TINYINT", nullable: false } },
    ...columns,
  ]);
}

/** Writes rows of distinct ids as one file. */
export function writeRows(attempt: TableHandle, rows: readonly StoredRow[]): Promise<FileEntry> {
  const sorted = rows.toSorted((a, b) => (a.id < b.id ? -1 : 1));
  const schema = fileSchema(attempt, attempt.schema.columns);
  const stored = sorted.map(({ id, sequence, values, dropped }) => {
    const cells = values ?? Object.entries(dropped ? encodeDropped(dropped) : {});
    const keys = { [KEY]: id, [VERSION_ID]: id, [SEQUENCE]: sequence };
    return new Map([...cells, ...Object.entries(keys), [KIND, values ? INSERT : DELETE]]);
  });
  const key = (row: StoredRow | undefined) => encodeRow([KEY_TYPE], [row?.id ?? ""]);
  const [minKey, maxKey] = [key(sorted[0]), key(sorted.at(-1))];
  const sequences = rows.map(({ sequence }) => sequence).sort((a, b) => a - b);
  return writeSealedFile(attempt, schema, [batchOfRows(schema, stored)], {
    minKey,
    maxKey,
    keyStats: { min: minKey, max: maxKey, nullCounts: [0] },
    minSequence: sequences[0] ?? 0,
    maxSequence: sequences.at(-1) ?? 0,
    deleteRowCount: rows.filter(({ values }) => !values).length,
  });
}

interface RowQuery {
  /** Default: all. */
  readonly columns?: readonly string[];
  readonly id?: string;
  /** Whether to check each file against its seal. */
  readonly checked: boolean;
}

export async function readRows(table: RowTable, { file }: { file: RowFile }, query: RowQuery) {
  const columns = table.schema.columns.filter(({ name }) => query.columns?.includes(name) ?? true);
  const source = await loadRowFile(table, file, query.checked);
  const rows: StoredRow[] = [];
  for await (const batch of readBatches(source, fileSchema(table, columns))) {
    const [ids = [], sequences = [], kinds = []] = batch.data.children
      .slice(0, 3)
      .map((data) => getValues(data));
    const cells = batch.data.children.slice(3);
    for (const [row, id] of ids.entries()) {
      if (query.id !== undefined && id !== query.id) continue;
      const deleted = kinds[row] === DELETE || kinds[row] === UPDATE_BEFORE;
      const cell = (data: (typeof cells)[number], i: number) =>
        [columns[i]?.name ?? "", getValues(data, row, row + 1)[0]] as const;
      const values = new Map(cells.map(cell));
      rows.push({
        id: String(id),
        sequence: Number(sequences[row]),
        values: deleted ? undefined : values,
        dropped: isAbsent(values.get("status"))
          ? decodeDropped(fieldsOf(values, source.name))
          : undefined,
      });
    }
  }
  return rows;
}

/** Whether a manifest's entry describes these rows. Readers skip and order files by it. */
export function describesRows({ file }: FileEntry, rows: readonly StoredRow[]): boolean {
  const sequences = rows.map(({ sequence }) => sequence).sort((a, b) => a - b);
  const isKey = (key: Uint8Array, row: StoredRow | undefined) =>
    compareBytes(key, encodeRow([KEY_TYPE], [row?.id ?? ""])) === 0;
  return (
    file.rowCount === rows.length &&
    file.maxSequence === sequences.at(-1) &&
    isKey(file.minKey, rows[0]) &&
    isKey(file.maxKey, rows.at(-1))
  );
}

/** The row that counts for each id in these files, deletions included. */
export async function mergeRows(table: TableHandle, files: readonly FileEntry[], query: RowQuery) {
  const merged = new Map<string, StoredRow>();
  for (const file of files) {
    for (const row of await readRows(table, file, query)) {
      if (row.sequence >= (merged.get(row.id)?.sequence ?? -1)) merged.set(row.id, row);
    }
  }
  return merged;
}

/** Finds one row, reading only files that could hold a newer one than found so far. */
export async function findRow(
  table: TableHandle,
  files: readonly FileEntry[],
  id: string,
  checked: boolean,
): Promise<Values | undefined> {
  const key = (row: Uint8Array) => String(decodeRow([KEY_TYPE], row, table.path)[0]);
  const candidates = files
    .filter(({ file }) => key(file.minKey) <= id && id <= key(file.maxKey))
    .sort((a, b) => b.file.maxSequence - a.file.maxSequence);
  let found: StoredRow | undefined;
  for (const entry of candidates) {
    if (found && found.sequence >= entry.file.maxSequence) break;
    const [row] = await readRows(table, entry, { id, checked });
    if (row && row.sequence > (found?.sequence ?? -1)) found = row;
  }
  return found?.values;
}

/** Merges files into one. Bare deletions are kept unless no older file can hold their rows. */
export async function mergeRowFiles(
  attempt: TableHandle,
  files: readonly FileEntry[],
  keepDeletions: boolean,
): Promise<FileEntry[]> {
  const merged = await mergeRows(attempt, files, { checked: true });
  const rows = [...merged.values()].filter(
    ({ values, dropped }) => values || dropped || keepDeletions,
  );
  return rows.length > 0 ? [await writeRows(attempt, rows)] : [];
}
