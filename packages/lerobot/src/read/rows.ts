import { cast, concat, makeBatch, nullColumn, type RowRange } from "@reelhouse/arrow";
import { readSegment } from "@reelhouse/table-core/versions";
import type { Data, RecordBatch, Schema } from "apache-arrow";
import { versionDamaged } from "../layout/extra-metadata.ts";
import {
  fromSlots,
  restoreColumn,
  type SlotValues,
  slotNamesOf,
  slotOf,
} from "../layout/feature-columns.ts";
import { frameSlots, type Slot, slotsOfKind } from "../layout/slots.ts";
import {
  type Content,
  countFrames,
  type Episode,
  type Numbered,
  type Run,
  segmentRuns,
} from "../version/content.ts";
import { Numbering } from "./numbering.ts";

/** Segments whose reading has begun before their turn: a store is slow to answer, not to send. */
const READ_AHEAD = 4;
/** Each holds decoded rows, and the wait for a long segment is short beside the work on it. */
const READ_AHEAD_ROWS = 65_536;

type FramesShape = Omit<Content, "episodes" | "episodeSchema">;

/** The rows of ascending spans of one segment, with neighbours joined. */
export function rangesOf(spans: readonly { offset: number; length: number }[]): RowRange[] {
  const ranges: { start: number; end: number }[] = [];
  for (const { offset, length } of spans) {
    const last = ranges.at(-1);
    if (last?.end === offset) last.end += length;
    else ranges.push({ start: offset, end: offset + length });
  }
  return ranges;
}

export const spanOf = ({ storedRows, length }: Pick<Episode, "storedRows" | "length">) => ({
  offset: storedRows.offset,
  length,
});

/** Some rows of an episode, in those slots that its segment holds. */
interface StoredPart {
  readonly length: number;
  readonly columns: SlotValues;
}

/** Takes a run's rows from its segment, an episode at a time. */
class RunReader {
  readonly rows: number;
  readonly #run: Run<Episode>;
  readonly #held: readonly string[];
  readonly #batches: AsyncGenerator<RecordBatch> | undefined;
  #next: Promise<IteratorResult<RecordBatch>> | undefined;
  #used = 0;

  constructor(run: Run<Episode>, slots: readonly Slot[]) {
    const { reader, segment } = run[0].storedRows;
    this.#run = run;
    this.rows = countFrames(run);
    this.#held = slots.map(({ name }) => name).filter((name) => reader.columns.has(name));
    if (this.#held.length === 0) return;
    const columns = this.#held.map((name) => reader.columns.get(name) ?? name);
    const ranges = rangesOf(run.map(spanOf));
    this.#batches = readSegment(reader.table, segment, { columns, ranges, withDeleted: true });
    this.#next = this.#batches.next();
    // The failure is met in `take`, or never if the caller stops early.
    this.#next.catch(() => {});
  }

  /** Up to `most` of the next rows, as many as are at hand. */
  async takeSome(most: number): Promise<StoredPart> {
    if (!this.#batches) return { length: most, columns: new Map() };
    this.#next ??= this.#batches.next();
    const { done, value: batch } = await this.#next;
    if (done) throw versionDamaged(this.#run[0].storedRows.reader.dataset.name, "rows are missing");
    const [start, length] = [this.#used, Math.min(most, batch.numRows - this.#used)];
    this.#used += length;
    if (this.#used === batch.numRows) [this.#next, this.#used] = [undefined, 0];
    const columns = new Map<string, Data>();
    for (const [at, column] of batch.data.children.entries()) {
      columns.set(this.#held[at] ?? "", column.slice(start, length));
    }
    return { length, columns };
  }

  async take(length: number): Promise<SlotValues> {
    const parts: SlotValues[] = [];
    for (let missing = length; missing > 0; ) {
      const part = await this.takeSome(missing);
      parts.push(part.columns);
      missing -= part.length;
    }
    const joined = (name: string) => concat(parts.map((part) => slotOf(part, name)));
    return (parts.length === 1 && parts[0]) || new Map(this.#held.map((n) => [n, joined(n)]));
  }

  async close(): Promise<void> {
    await this.#batches?.return(undefined);
  }
}

/** Each episode, with the reader from which its rows must be taken before the next. */
async function* readersOf<E extends Episode>(episodes: readonly E[], slots: readonly Slot[]) {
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
      for (const episode of run) yield [episode, reader] as const;
      await readers.shift()?.close();
    }
  } finally {
    await Promise.allSettled(readers.map((reader) => reader.close()));
  }
}

/** As `readValues`, from each episode's own rows, and of the slots that those `give`. */
async function* ownValues<E extends Numbered>(
  content: FramesShape,
  episodes: readonly E[],
  names: readonly string[],
  give: (episode: E, slot: string) => boolean,
): AsyncGenerator<readonly [E, SlotValues]> {
  const numbering = new Numbering(content.info, content.vocabularies);
  const inputs = new Set(numbering.inputsFor(names));
  const slots = frameSlots(content).filter(({ name }) => inputs.has(name));
  for await (const [episode, reader] of readersOf(episodes, slots)) {
    const stored = await reader.take(episode.length);
    const values = new Map<string, Data>();
    for (const { name, type } of slots.filter((slot) => give(episode, slot.name))) {
      const found = stored.get(name);
      const known = found && found.nullCount < found.length;
      const data = (as = type) => (known ? cast(found, as, name) : nullColumn(as, episode.length));
      const patch = episode.patches?.get(name);
      values.set(name, patch ? cast(patch(data), type, name) : data());
    }
    yield [episode, numbering.apply(episode, values, episode.storedRows.reader.vocabularies)];
  }
}

/**
 * Each episode's values of the named slots as they are in `content`: patched, numbered by the
 * episode's position, and in the slots' types. A video slot gives encoded frame descriptors.
 */
export async function* readValues<E extends Numbered>(
  content: FramesShape,
  episodes: readonly E[],
  names: readonly string[],
): AsyncGenerator<readonly [E, SlotValues]> {
  const borrows = ({ donor }: Episode) => names.some((name) => donor?.slots.has(name));
  const donors = episodes
    .filter(borrows)
    .flatMap(({ donor, episode, firstRow }) =>
      donor ? { ...donor.episode, episode, firstRow, lent: donor.slots } : [],
    );
  const lentNames = names.filter((name) => donors.some(({ lent }) => lent.has(name)));
  const borrowed = ownValues(content, donors, lentNames, ({ lent }, slot) => lent.has(slot));
  const own = ownValues(content, episodes, names, ({ donor }, slot) => !donor?.slots.has(slot));
  try {
    for await (const [episode, values] of own) {
      yield [
        episode,
        borrows(episode) ? new Map([...values, ...(await borrowed.next()).value[1]]) : values,
      ];
    }
  } finally {
    await borrowed.return(undefined);
  }
}

/** Each episode's rows as a batch of `schema`, whose columns are features of `content`. */
export async function* readRows(
  content: FramesShape,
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

/**
 * The rows of a stored version in batches that span episodes, which is much quicker where those are
 * short. No patch or new number is applied, and `schema` has no images.
 */
export async function* readStoredRows(
  content: Content,
  schema: Schema,
): AsyncGenerator<RecordBatch> {
  const names = new Set<unknown>(schema.names);
  const slots = frameSlots(content).filter(({ name }) => names.has(name));
  let drained: RunReader | undefined;
  for await (const [, reader] of readersOf(content.episodes, slots)) {
    for (let missing = reader === drained ? 0 : reader.rows; missing > 0; ) {
      const { length, columns } = await reader.takeSome(missing);
      const fields = schema.fields.map((field) => fromSlots(content.info, field, columns, length));
      missing -= length;
      yield makeBatch(schema, fields, length);
    }
    drained = reader;
  }
}

/** The episodes' images of these slots, a few megabytes at a time. No part spans two episodes. */
export async function* readImages(
  episodes: readonly Episode[],
  slots: readonly Slot[],
): AsyncGenerator<StoredPart> {
  for await (const [episode, reader] of readersOf(episodes, slots)) {
    for (let missing = episode.length; missing > 0; ) {
      const { length, columns } = await reader.takeSome(missing);
      const images = slots.map(({ name, type }): [string, Data] => {
        const found = columns.get(name);
        return [name, found ? restoreColumn(found, { name, type }) : nullColumn(type, length)];
      });
      missing -= length;
      yield { length, columns: new Map(images) };
    }
  }
}

/** As `readRows`, but with image features an episode comes in parts. */
export async function* readRowParts(
  content: FramesShape,
  episodes: readonly Numbered[],
  schema: Schema,
): AsyncGenerator<RecordBatch> {
  const { info } = content;
  const names = schema.fields.flatMap(({ name }) => slotNamesOf(info, name));
  const slots = slotsOfKind(frameSlots(content), "image").filter((s) => names.includes(s.name));
  if (slots.length === 0) return yield* readRows(content, episodes, schema);
  const others = names.filter((name) => !slots.some((slot) => slot.name === name));
  const images = readImages(episodes, slots);
  try {
    for await (const [episode, values] of readValues(content, episodes, others)) {
      for (let row = 0; row < episode.length; ) {
        const { length, columns }: StoredPart = (await images.next()).value;
        const part = new Map(columns);
        for (const [name, data] of values) part.set(name, data.slice(row, length));
        const fields = schema.fields.map((field) => fromSlots(info, field, part, length));
        row += length;
        yield makeBatch(schema, fields, length);
      }
    }
  } finally {
    await images.return(undefined);
  }
}
