import {
  buildColumn,
  columnIndex,
  getValue,
  getValues,
  makeBatch,
  nullColumn,
  type Value,
} from "@reelhouse/arrow";
import { runsOf } from "@reelhouse/io";
import type { RecordBatch } from "apache-arrow";
import type { DetailSource } from "../version/content.ts";
import { detailColumns } from "./details.ts";

/** What a folder says of an episode that was appended before the folder had its entry. */
export interface LateDetails {
  readonly source: DetailSource;
  /** Its number there. */
  readonly episode: number;
  /** Those of the source's columns that may be taken. */
  readonly columns: readonly string[];
}

/**
 * Rows of an episodes table with their nulls filled in, by one `LateDetails` or none for each. `added`
 * has just the cells that were filled.
 */
export async function withLateDetails(
  rows: RecordBatch,
  late: readonly (LateDetails | undefined)[],
) {
  const { schema, numRows } = rows;
  const found = new Map<string, Value[]>();
  const given = late.flatMap((details, row) => (details ? [{ ...details, row }] : []));
  for (const run of runsOf(given, (a, b) => a.source === b.source)) {
    const batch = await run[0].source.read(run.map(({ episode }) => episode));
    const own = detailColumns(batch, schema, []);
    for (const [at, { row, columns }] of run.entries()) {
      for (const name of columns) {
        const [cells, column] = [found.get(name) ?? [], own[columnIndex(schema, name) ?? -1]];
        if (column) cells[row] = getValue(column, at);
        found.set(name, cells);
      }
    }
  }
  const pairs = schema.fields.map(({ name, type }, at) => {
    const [stored, cells] = [rows.data.children[at], found.get(name)];
    const none = nullColumn(type, numRows);
    if (!stored || !cells) return { filled: stored ?? none, added: none };
    const before = getValues(stored);
    const added = before.map((cell, row) => (cell === null ? (cells[row] ?? null) : null));
    const filled = before.map((cell, row) => cell ?? added[row]);
    return { filled: buildColumn(type, filled, name), added: buildColumn(type, added, name) };
  });
  const batchOf = (key: "filled" | "added") =>
    makeBatch(
      schema,
      pairs.map((pair) => pair[key]),
      numRows,
    );
  return { filled: batchOf("filled"), added: batchOf("added") };
}
