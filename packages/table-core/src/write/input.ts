import type { Table as ArrowTable, RecordBatch } from "apache-arrow";
import { castBatch } from "../arrow/index.ts";
import type { Chunk } from "../scan/chunk.ts";
import { arrowSchema } from "../schema/arrow-types.ts";
import type { Column } from "../schema/data-type.ts";

/** Arrow rows. Columns match by name, are cast without loss, and are null where left out. */
export type Batches = RecordBatch | ArrowTable | Iterable<RecordBatch> | AsyncIterable<RecordBatch>;

export function batchesOf(input: Batches): Iterable<RecordBatch> | AsyncIterable<RecordBatch> {
  if ("batches" in input) return input.batches;
  return "numRows" in input ? [input] : input;
}

/** The rows as chunks of exactly these columns. */
export async function* chunksOf(input: Batches, columns: readonly Column[]): AsyncGenerator<Chunk> {
  const schema = arrowSchema(columns);
  for await (const batch of batchesOf(input)) {
    if (batch.numRows === 0) continue;
    yield { length: batch.numRows, columns: castBatch(batch, schema).data.children };
  }
}
