import { cast, makeBatch, nullColumn } from "@reelhouse/arrow";
import type { WrittenPartition } from "@reelhouse/table-core/versions";
import { type RecordBatch, Schema } from "apache-arrow";
import { assignColumns, type ColumnMap, tableSchemaOf } from "../layout/column-map.ts";
import { companionSlots } from "../layout/slots.ts";
import type { Vocabulary } from "../layout/vocabulary.ts";
import type { TableName } from "../version/opened.ts";
import type { Draft } from "./draft.ts";
import { type FramesWriter, relativesOf } from "./frames-writer.ts";

/** A version's partition of a companion table, and the table's column for each of its own. */
export interface WrittenCompanion {
  readonly partition: WrittenPartition;
  readonly columns: ColumnMap;
}

export function sameColumns(a: ColumnMap, b: ColumnMap): boolean {
  return a.size === b.size && [...a].every(([name, column]) => b.get(name) === column);
}

/** Finds a column in a companion table for each of `logical`, beside the `fixed` ones. */
export async function companionColumns(
  { dataset, pending }: FramesWriter,
  { lineage }: Draft,
  table: TableName,
  logical: Schema,
  fixed = new Schema([]),
): Promise<{ columns: ColumnMap; schema: Schema }> {
  const slots = companionSlots(logical);
  const previous = lineage.columns[table];
  const partitions = await Promise.all(
    (await relativesOf(dataset, pending, slots, previous)).map((version) =>
      version.partition(table),
    ),
  );
  const columns = assignColumns(slots, {
    previous,
    existing: partitions.flatMap((partition) =>
      partition ? companionSlots(partition.tableSchema) : [],
    ),
    taken: ["version_id", ...fixed.names.map(String)],
    widens: true,
  });
  return { columns, schema: tableSchemaOf(slots, columns) };
}

/** Rows under the names and in the types of `schema`, whose columns are theirs one for one. */
export function storedRows(rows: RecordBatch, schema: Schema): RecordBatch {
  const columns = schema.fields.map(({ name, type }, at) => {
    const data = rows.data.children[at];
    return data ? cast(data, type, name) : nullColumn(type, rows.numRows);
  });
  return makeBatch(schema, columns, rows.numRows);
}

/** Writes the tasks or the subtasks, or links the base's if they are the same. */
export async function writeVocabulary(
  writer: FramesWriter,
  draft: Draft,
  vocabulary: Vocabulary | undefined,
): Promise<WrittenCompanion | undefined> {
  if (!vocabulary) return undefined;
  const { name, table } = vocabulary;
  const { columns, schema } = await companionColumns(writer, draft, name, table.schema);
  const base = draft.base?.version;
  const unchanged =
    base &&
    (await base.vocabularies())[name] === vocabulary &&
    sameColumns(base.columns(name), columns);
  const parts = unchanged ? await base.parts(name) : [[storedRows(table, schema)]];
  return { columns, partition: await writer.pending.writePartition(name, schema, parts) };
}
