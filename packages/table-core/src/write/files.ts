import type { FileEntry } from "../manifest/entry.ts";
import { hasPrimaryKey } from "../schema/options.ts";
import { checkWritable } from "../schema/support.ts";
import { discardFiles, type TableHandle, tracking } from "../table/handle.ts";
import { writeAppendFiles } from "./append-files.ts";
import { type Batches, chunksOf } from "./input.ts";
import { type KeyedOptions, writeKeyedFiles } from "./keyed-files.ts";

/**
 * Writes rows to new files in their partitions and buckets, and commits nothing. A failure leaves
 * no file behind. The options are for primary-key tables, whose `firstSequence` is 0 by default.
 */
export async function writeDataFiles(
  table: TableHandle,
  rows: Batches,
  options: Partial<KeyedOptions> = {},
): Promise<FileEntry[]> {
  checkWritable(table);
  const writer = tracking(table);
  const chunks = chunksOf(rows, table.schema.columns);
  try {
    const entries = await (hasPrimaryKey(table.schema)
      ? writeKeyedFiles(writer, chunks, { firstSequence: 0, ...options })
      : writeAppendFiles(writer, chunks));
    for (const path of writer.written) table.written?.push(path);
    return entries;
  } catch (error) {
    await discardFiles(table, writer.written);
    throw error;
  }
}
