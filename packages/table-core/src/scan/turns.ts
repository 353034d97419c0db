import { compact } from "../arrow/index.ts";
import type { FileEntry } from "../manifest/entry.ts";
import type { Column } from "../schema/data-type.ts";
import { POSITION } from "../schema/system-columns.ts";
import type { TableState } from "../table/state.ts";
import { type Chunk, chunkBytes, columnAt, sliceChunk } from "./chunk.ts";
import { DataFileReader } from "./data-file.ts";
import { type FileRequest, readLiveRows } from "./file-rows.ts";

/** How far a turn may go beyond its bytes to end with a row group, which is then decoded once. */
const SLACK = 1.5;

async function groupEnds({ table }: TableState, entry: FileEntry): Promise<number[]> {
  const file = await DataFileReader.open(table, entry);
  await file.close();
  return file.groupEnds;
}

/** Reads about `bytes` at a time, and holds nothing else of the file between two such turns. */
export async function* readInTurns(
  state: TableState,
  entry: FileEntry,
  columns: readonly Column[],
  request: FileRequest,
  bytes: number,
): AsyncGenerator<Chunk> {
  const { rowCount, size } = entry.file;
  let rowBytes = size / rowCount;
  let ends: number[] | undefined;
  for (let start = 0; start < rowCount; ) {
    let end = Math.min(rowCount, start + Math.ceil((SLACK * bytes) / rowBytes));
    if (end < rowCount) {
      ends ??= await groupEnds(state, entry);
      end = ends.findLast((boundary) => boundary > start && boundary <= end) ?? end;
    }
    const held: Chunk[] = [];
    // The size of a row is a guess, so the turn may still have to be cut short.
    let room = SLACK * bytes;
    const rows = readLiveRows(state, entry, [...columns, POSITION], {
      ...request,
      range: { start, end },
    });
    for await (const chunk of rows) {
      const values = { length: chunk.length, columns: chunk.columns.slice(0, -1) };
      rowBytes = chunkBytes(values) / chunk.length;
      const length = Math.min(chunk.length, Math.ceil(room / rowBytes));
      held.push({ length, columns: sliceChunk(values, 0, length).columns.map(compact) });
      room -= length * rowBytes;
      if (length === chunk.length && room > 0) continue;
      end = Number(columnAt(chunk, -1).values[length - 1]) + 1;
      break;
    }
    start = end;
    for (let chunk = held.shift(); chunk; chunk = held.shift()) yield chunk;
  }
}
