import { CorruptDataError, InvalidInputError } from "@reelhouse/io";

/** Marks a null row, in a pack's references and in a blob file's lengths. */
export const NULL_ROW = -1;
/** Marks a row whose value is in an older file of the same table. */
export const PLACEHOLDER_ROW = -2;
/** Java counts a file's rows in an int. */
export const MAX_ROWS = 2 ** 31 - 1;

export type AbsentRow = null | "placeholder";

export interface ByteRange {
  readonly offset: number;
  readonly length: number;
}

export interface OpenOptions {
  /** The rows that a table's manifest promises. A file with another count is refused. */
  readonly rowCount?: number | undefined;
}

export function absentRow(marker: number): AbsentRow {
  return marker === NULL_ROW ? null : "placeholder";
}

export function isCount(value: number): boolean {
  return Number.isSafeInteger(value) && value >= 0;
}

export function checkRows(start: number, end: number, rowCount: number, file: string): void {
  if (isCount(start) && isCount(end) && start <= end && end <= rowCount) return;
  const rows = end === start + 1 ? `row ${start} is` : `rows ${start} to ${end} are`;
  throw new InvalidInputError("ROW_OUT_OF_RANGE", `${rows} outside the file's ${rowCount} rows`, {
    file,
    hint: "rows count from 0, and a range leaves out its end",
  });
}

export function checkRowsAdded(count: number, rowCount: number, file: string): void {
  if (isCount(count) && rowCount + count <= MAX_ROWS) return;
  throw new InvalidInputError("ROW_COUNT_INVALID", `cannot add ${count} rows to ${rowCount}`, {
    file,
    hint: `give a whole count, and start a new file before ${MAX_ROWS} rows`,
  });
}

export function checkRowCount(rowCount: number, options: OpenOptions, file: string): void {
  if (options.rowCount === undefined || options.rowCount === rowCount) return;
  throw new CorruptDataError(
    "ROW_COUNT_MISMATCH",
    `the file has ${rowCount} rows where ${options.rowCount} are expected`,
    { file, hint: "the file was replaced or damaged; restore it from a copy" },
  );
}
