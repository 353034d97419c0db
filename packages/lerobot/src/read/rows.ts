import {
  cast,
  concat,
  makeBatch,
  nullColumn,
  type RowRange,
  readSegment,
} from "@reelhouse/table-core/internal";
import type { Data, RecordBatch, Schema } from "apache-arrow";
import {
  type Content,
  countFrames,
  type Episode,
  type Numbered,
  type Run,
  segmentRuns,
} from "../draft/content.ts";
import { versionDamaged } from "../layout/extra-metadata.ts";
import { fromSlots, type SlotValues, slotNamesOf } from "../layout/feature-columns.ts";
import { frameSlots, type Slot } from "../layout/slots.ts";
import { Numbering } from "./numbering.ts";

/** Segments whose reading has begun before their turn: a store is slow to answer, not to send. */
const READ_AHEAD = 4;
/** Each holds decoded rows, and the wait for a long segment is short beside the work on it. */
const READ_AHEAD_ROWS = 65_536;

type Shape = Omit<Content, "episodes" | "episodeSchema">;

/** The rows of ascending spots of one segment, with neighbours joined. */
export function rangesOf(spots: readonly { offset: number; length: number }[]): RowRange[] {
  const ranges: { start: number; end: number }[] = [];
  for (const { offset, length } of spots) {
    const last = ranges.at(-1);
    if (last?.end === offset) last.end += length;
    else ranges.push({ start: offset, end: offset + length });
  }
  return ranges;
}

export const spotOf = ({ place, length }: Pick<Episode, "place" | "length">) => ({
  offset: place.offset,
  length,
});

/** Takes a run's rows from its segment, an episode at a time. */
class RunReader {
  readonly rows: number;
  readonly #run: Run<Episode>;
  readonly #held: readonly string[];
  readonly #batches: AsyncGenerator<RecordBatch> | undefined;
  #next: Promise<IteratorResult<RecordBatch>> | undefined;
  #used = 0;

  constructor(run: Run<Episode>, slots: readonly Slot[]) {
    const { origin, segment } = run[0].place;
    this.#run = run;
    this.rows = countFrames(run);
    this.#held = slots.map(({ name }) => name).filter((name) => origin.columns.has(name));
    if (this.#held.length === 0) return;
    const columns = this.#held.map((name) => origin.columns.get(name) ?? name);
    const ranges = rangesOf(run.map(spotOf));
    this.#batches = readSegment(origin.table, segment, { columns, ranges, withDeleted: true });
    this.#next = this.#batches.next();
    // The failure is met in `take`, or never if the caller stops early.
    this.#next.catch(() => {});
  }

  async take(length: number): Promise<Map<string, Data>> {
    const pieces = this.#held.map((): Data[] => []);
    for (let missing = length; missing > 0 && this.#batches; ) {
      this.#next ??= this.#batches.next();
      const { done, value: batch } = await this.#next;
      if (done) throw versionDamaged(this.#run[0].place.origin.dataset.name, "rows are missing");
      const count = Math.min(missing, batch.numRows - this.#used);
      for (const [at, column] of batch.data.children.entries()) {
        pieces[at]?.push(column.slice(this.#used, count));
      }
      missing -= count;
      this.#used += count;
      if (this.#used === batch.numRows) [this.#next, this.#used] = [undefined, 0];
    }
    const joined = (parts: Data[] = []) => (parts.length === 1 && parts[0]) || concat(parts);
    return new Map(this.#held.map((name, at) => [name, joined(pieces[at])]));
  }

  async close(): Promise<void> {
    await this.#batches?.return(undefined);
  }
}

async function* readStored<E extends Episode>(episodes: readonly E[], slots: readonly Slot[]) {
  const runs = segmentRuns(episodes);
  const readers: RunReader[] = [];
  let opened = 0;
  try {
    for (const run of runs) {
      for (const next of runs.slice(opened, opened + READ_AHEAD - readers.length)) {
        const rows = readers.reduce((sum, reader) => sum + reader.rows, countFrames(next));
        if (readers.length > 0 && rows > READ_AHEAD_ROWS) break;
        readers.push(new RunReader(next, slots));
        opened++;
      }
      const reader = readers[0] as RunReader;
      for (const episode of run) yield [episode, await reader.take(episode.length)] as const;
      await readers.shift()?.close();
    }
  } finally {
    await Promise.allSettled(readers.map((reader) => reader.close()));
  }
}

/**
 * Each episode's values of the named slots as they are in `content`: patched, numbered by the
 * episode's position, and in the slots' types. A video slot gives encoded frame descriptors.
 */
export async function* readValues<E extends Numbered>(
  content: Shape,
  episodes: readonly E[],
  names: readonly string[],
): AsyncGenerator<readonly [E, SlotValues]> {
  const numbering = new Numbering(content.info, content.vocabularies);
  const wanted = new Set(numbering.inputsFor(names));
  const slots = frameSlots(content).filter(({ name }) => wanted.has(name));
  for await (const [episode, stored] of readStored(episodes, slots)) {
    const values = new Map<string, Data>();
    for (const { name, type } of slots) {
      const found = stored.get(name);
      const known = found && found.nullCount < found.length;
      const data = () => (known ? cast(found, type, name) : nullColumn(type, episode.length));
      const patch = episode.patches?.get(name);
      values.set(name, patch ? cast(patch(data), type, name) : data());
    }
    yield [episode, numbering.apply(episode, values, episode.place.origin.vocabularies)];
  }
}

/** Each episode's rows as a batch of `schema`, whose columns are features of `content`. */
export async function* readRows(
  content: Shape,
  episodes: readonly Numbered[],
  schema: Schema,
): AsyncGenerator<RecordBatch> {
  const { info } = content;
  const names = schema.fields.flatMap(({ name }) => slotNamesOf(info, name));
  for await (const [{ length }, values] of readValues(content, episodes, names)) {
    const columns = schema.fields.map((field) => fromSlots(info, field, values, length));
    yield makeBatch(schema, columns, length);
  }
}
