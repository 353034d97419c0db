import { CorruptDataError } from "@reelhouse/io";
import { compact } from "../arrow/index.ts";
import type { FileEntry } from "../manifest/entry.ts";
import { compareAt, type SortKeys, sequenceFields, sortKeys } from "../row/key-order.ts";
import type { Column } from "../schema/data-type.ts";
import { ignoresDeletes } from "../schema/options.ts";
import { keyColumns, type TableSchema } from "../schema/schema.ts";
import { isRetraction, POSITION, SEQUENCE_NUMBER, VALUE_KIND } from "../schema/system-columns.ts";
import { RESTORE_HINT } from "../table/fields.ts";
import { dataFilePath } from "../table/paths.ts";
import type { TableState } from "../table/state.ts";
import {
  CHUNK_ROWS,
  type Chunk,
  type Chunks,
  chunkBytes,
  columnAt,
  concatChunks,
  filterChunk,
  selectColumns,
  sliceChunk,
  takeChunk,
} from "./chunk.ts";
import { type FileRequest, readLiveRows } from "./file-rows.ts";
import type { Condition } from "./predicate.ts";
import type { Section, SortedRun } from "./sections.ts";

/** Up to this many runs are streamed side by side. More of them take turns, within `MERGE_BYTES`. */
const MAX_OPEN_RUNS = 3;
const MERGE_BYTES = 24 << 20;
const MIN_TURN_BYTES = 32 << 10;
const MIN_STEP_ROWS = 64;

function withoutRetractions(chunk: Chunk, columns: readonly Column[]): Chunk {
  const kinds: Int8Array = columnAt(chunk, columns.indexOf(VALUE_KIND)).values;
  const kept = new Uint8Array(chunk.length).map((_, row) => Number(!isRetraction(kinds[row] ?? 0)));
  return filterChunk(chunk, kept);
}

/** Reads about `bytes` at a time, and holds nothing of the file between two such turns. */
async function* readInTurns(
  state: TableState,
  entry: FileEntry,
  columns: readonly Column[],
  request: FileRequest,
  bytes: number,
): AsyncGenerator<Chunk> {
  for (let from: number | undefined = 0; from !== undefined; ) {
    const held: Chunk[] = [];
    const rows = readLiveRows(state, entry, [...columns, POSITION], { ...request, from });
    let room = bytes;
    from = undefined;
    for await (const chunk of rows) {
      const size = chunkBytes(chunk);
      const length = Math.min(chunk.length, Math.ceil((chunk.length * room) / size));
      const part = sliceChunk(chunk, 0, length);
      held.push({ length, columns: part.columns.slice(0, -1).map(compact) });
      room -= size;
      if (room > 0) continue;
      from = Number(columnAt(part, -1).values[length - 1]) + 1;
      break;
    }
    for (let chunk = held.shift(); chunk; chunk = held.shift()) yield chunk;
  }
}

/** The rows of a run that have been read and not yet merged. */
class RunCursor {
  readonly #chunks: AsyncIterator<Chunk>;
  readonly #keysOf: (chunk: Chunk) => SortKeys;
  #chunk: Chunk = { length: 0, columns: [] };
  #row = 0;

  constructor(chunks: Chunks, keysOf: (chunk: Chunk) => SortKeys) {
    this.#chunks = chunks[Symbol.asyncIterator]();
    this.#keysOf = keysOf;
  }

  /** False once the run has ended. */
  async fill(): Promise<boolean> {
    while (this.#row === this.#chunk.length) {
      [this.#chunk, this.#row] = [{ length: 0, columns: [] }, 0];
      const next = await this.#chunks.next();
      if (next.done) return false;
      this.#chunk = next.value;
    }
    return true;
  }

  /** The last key among the next `rows` rows at hand. */
  keyAhead(rows: number): SortKeys {
    const end = Math.min(this.#chunk.length, this.#row + rows);
    return this.#keysOf(sliceChunk(this.#chunk, end - 1, end));
  }

  takeUpTo(key: SortKeys, rows: number): Chunk {
    const start = this.#row;
    const ahead = sliceChunk(this.#chunk, start, Math.min(this.#chunk.length, start + rows));
    let low = 0;
    for (let high = ahead.length; low < high; ) {
      const middle = (low + high) >> 1;
      const probe = this.#keysOf(sliceChunk(ahead, middle, middle + 1));
      if (compareAt(probe, 0, key, 0) <= 0) low = middle + 1;
      else high = middle;
    }
    this.#row += low;
    return sliceChunk(ahead, 0, low);
  }

  async close(): Promise<void> {
    await this.#chunks.return?.();
  }
}

/** The rows that are the newest of their key and do not delete it, in the order of their keys. */
function survivors(schema: TableSchema, chunk: Chunk, columns: readonly Column[]): number[] {
  const keys = sortKeys(chunk, columns, keyColumns(schema));
  const fields = sequenceFields(schema);
  const versions = sortKeys(chunk, columns, fields.columns);
  const sequences = sortKeys(chunk, columns, [SEQUENCE_NUMBER]);
  const kinds: Int8Array = columnAt(chunk, columns.indexOf(VALUE_KIND)).values;
  // The chunk is sorted runs end to end, which the engine's merge sort finds and only merges.
  const rows = Array.from({ length: chunk.length }, (_, row) => row).sort(
    (a, b) =>
      compareAt(keys, a, keys, b) ||
      fields.compare(versions, a, versions, b) ||
      compareAt(sequences, a, sequences, b),
  );
  return rows.filter((row, i) => {
    const next = rows[i + 1];
    const newest = next === undefined || compareAt(keys, row, keys, next) !== 0;
    return newest && !isRetraction(kinds[row] ?? 0);
  });
}

/**
 * The live rows of a section, by ascending key. `condition` only skips row groups, and where
 * runs are merged only by key: an older row that matches must still meet the row that replaced it.
 */
export async function* readSection(
  state: TableState,
  section: Section,
  wanted: readonly Column[],
  condition?: Condition,
): AsyncGenerator<Chunk> {
  const { schema } = state.table;
  const keys = keyColumns(schema);
  const merging = section.length > 1;
  const ordering = merging ? [...keys, ...sequenceFields(schema).columns, SEQUENCE_NUMBER] : [];
  const columns = [...new Set([...wanted, ...ordering, VALUE_KIND])];
  const request = { condition, trusted: (column: Column) => !merging || keys.includes(column) };
  const turnBytes = Math.max(MIN_TURN_BYTES, MERGE_BYTES / section.length);
  const skipsRetractions = !merging || ignoresDeletes(schema);

  async function* readRun(run: SortedRun): AsyncGenerator<Chunk> {
    for (const entry of run) {
      const chunks =
        section.length > MAX_OPEN_RUNS
          ? readInTurns(state, entry, columns, request, turnBytes)
          : readLiveRows(state, entry, columns, request);
      if (!skipsRetractions) yield* chunks;
      else for await (const chunk of chunks) yield withoutRetractions(chunk, columns);
    }
  }
  if (!merging) {
    for await (const chunk of readRun(section.flat())) yield selectColumns(chunk, columns, wanted);
    return;
  }

  const keysOf = (chunk: Chunk) => sortKeys(chunk, columns, keys);
  const cursors = new Set(section.map((run) => new RunCursor(readRun(run), keysOf)));
  const step = Math.max(MIN_STEP_ROWS, Math.floor(CHUNK_ROWS / section.length));
  try {
    for (;;) {
      for (const cursor of cursors) if (!(await cursor.fill())) cursors.delete(cursor);
      if (cursors.size === 0) return;
      // Up to the least of these keys, every run's rows are at hand.
      const bound = [...cursors]
        .map((cursor) => cursor.keyAhead(step))
        .reduce((least, key) => (compareAt(key, 0, least, 0) < 0 ? key : least));
      const parts = [...cursors].map((cursor) => cursor.takeUpTo(bound, step));
      const rows = concatChunks(parts.filter((part) => part.length > 0));
      if (rows.length === 0) throw unsorted(state, section);
      yield takeChunk(selectColumns(rows, columns, wanted), survivors(schema, rows, columns));
    }
  } finally {
    for (const cursor of cursors) await cursor.close();
  }
}

function unsorted({ table }: TableState, section: Section): CorruptDataError {
  const files = section.flat().map((entry) => table.store.uri(dataFilePath(table, entry)));
  return new CorruptDataError("KEYS_UNSORTED", "one of these files is not sorted by its keys", {
    file: files[0],
    details: files,
    hint: RESTORE_HINT,
  });
}
