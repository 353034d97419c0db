import { buildColumn, castBatch, getColumn, makeBatch } from "@reelhouse/arrow";
import { CorruptDataError, UnsupportedError } from "@reelhouse/io";
import { counted } from "@reelhouse/io/words";
import type { ParquetWriter } from "@reelhouse/parquet";
import type { Data, RecordBatch, Schema } from "apache-arrow";
import { numbersOf } from "../model/column-values.ts";
import { episodesNamed } from "../model/findings.ts";
import { retimeLanguage, TIMED_LANGUAGE } from "../model/language.ts";
import { episodeAt, inBlocks, type Recording } from "../model/recording.ts";
import type { Stats } from "../stats/index.ts";
import { dataSchema } from "./footers.ts";
import { ImageColumns } from "./images.ts";
import { fileLimit } from "./info.ts";
import type { RewriteLog } from "./options.ts";
import type { Output } from "./output.ts";
import type { ClipPlacement, VideoWindow } from "./placement.ts";
import type { Statistics } from "./statistics.ts";
import { chooseTiming, isSound, type Timing } from "./timestamps.ts";

/** Row groups end between episodes, or between parts of one with images, once they hold this much. */
const ROW_GROUP_BYTES = 8 << 20;

/** Where an episode has gone. */
export interface WrittenEpisode {
  readonly episode: number;
  readonly length: number;
  readonly tasks: readonly string[];
  readonly firstRow: number;
  readonly dataFile: number;
  /** By camera. */
  readonly videos: ReadonlyMap<string, VideoWindow & { readonly file: number }>;
}

export interface WrittenBlock {
  readonly episodes: readonly WrittenEpisode[];
  /** Their statistics, and the user's own columns. */
  readonly columns: ReadonlyMap<string, Data>;
}

/** Writes the data files, and yields the episodes' entries about a thousand at a time. */
export async function* writeRows(
  recording: Recording,
  output: Output,
  placements: ReadonlyMap<string, readonly ClipPlacement[]>,
  statistics: Statistics,
  rewrites: RewriteLog | undefined,
): AsyncGenerator<WrittenBlock> {
  const { fps, codebaseVersion } = output.info;
  const fileEach = codebaseVersion !== "v3.0";
  const limit = fileEach ? 0 : fileLimit(output.info, "data_files_size_in_mb");
  const schema = dataSchema(recording.schema, output.info);
  const numbers = [...recording.episodes.keys()];
  const images = new ImageColumns(recording, schema);
  const batches = recording
    .readRows(numbers, images.others.names.map(String))
    [Symbol.asyncIterator]();
  const log = new TimingLog();
  let writer: ParquetWriter | undefined;
  let dataFile = 0;
  let firstRow = 0;

  try {
    for (const block of inBlocks(numbers)) {
      const stored = await recording.readEpisodeColumns(block);
      const episodes: WrittenEpisode[] = [];
      const computed: Stats[] = [];
      for (const [row, episode] of block.entries()) {
        output.signal.throwIfAborted();
        const { length, tasks } = episodeAt(recording.episodes, episode);
        const next = await batches.next();
        if (next.done || next.value.numRows !== length) {
          const found = next.done ? 0 : next.value.numRows;
          throw new CorruptDataError(
            "ROWS_MISSING",
            `episode ${episode} should have ${counted(length, "row")}, but has ${found}`,
            { file: recording.name, hint: "run `reelhouse verify` on it to find the damaged file" },
          );
        }

        const own = [...placements.values()].flatMap((all) => all[episode] ?? []);
        const timestamps = numbersOf(getColumn(next.value, "timestamp"));
        const timing = chooseTiming(timestamps, own, fps, fileEach);
        log.add(episode, timing);
        const retimed = timing.kind !== "stored";
        const rows = withTimestamps(
          next.value,
          images.others,
          retimed ? timing.timestamps : undefined,
        );
        computed.push(statistics.add(rows, stored, row, retimed));
        const videos = windowsOf(placements.keys(), own, timing);
        episodes.push({ episode, length, tasks, firstRow, dataFile, videos });
        firstRow += length;

        writer ??= await output.createParquet(output.dataPath(dataFile), schema);
        for await (const part of images.join(rows)) {
          output.signal.throwIfAborted();
          await writer.write(part);
          if (writer.bufferedBytes >= ROW_GROUP_BYTES) await writer.flush();
        }
        rewrites?.add(episode, () => images.lastEpisode(), retimed ? next.value : undefined);
        if (writer.bytesWritten + writer.bufferedBytes >= limit) {
          await output.close(writer);
          writer = undefined;
          dataFile++;
        }
        const total = numbers.length;
        output.progress({ phase: "writing rows", done: episode + 1, total, unit: "episodes" });
      }
      yield { episodes, columns: statistics.complete(stored, computed) };
    }
    if (writer) await output.close(writer);
    log.report(output);
  } finally {
    await writer?.abort();
    await batches.return?.();
    await images.close();
  }
}

/** `own` and the timing's windows are in the order of `cameras`. */
export function windowsOf(
  cameras: Iterable<string>,
  own: readonly ClipPlacement[],
  timing: Timing,
) {
  const windows = [...cameras].map((camera, i) => {
    const { from = 0, to = 0 } = timing.windows[i] ?? {};
    return [camera, { file: own[i]?.file ?? 0, from, to }] as const;
  });
  return new Map(windows);
}

export function withTimestamps(rows: RecordBatch, schema: Schema, timestamps?: ArrayLike<number>) {
  const batch = castBatch(rows, schema);
  if (!timestamps) return batch;
  const before = getColumn(batch, "timestamp");
  const after = buildColumn(before.type, timestamps);
  const columns = batch.data.children.map((data, i) => {
    const name = schema.fields[i]?.name;
    if (name === TIMED_LANGUAGE) return retimeLanguage(data, numbersOf(before), numbersOf(after));
    return name === "timestamp" ? after : data;
  });
  return makeBatch(schema, columns);
}

/** What the choice of timestamps has changed. What it could not mend is refused. */
class TimingLog {
  readonly #changed = { nominal: [] as number[], frames: [] as number[] };
  readonly #unreachable: number[] = [];

  add(episode: number, timing: Timing): void {
    if (timing.kind !== "stored") this.#changed[timing.kind].push(episode);
    if (!isSound(timing)) this.#unreachable.push(episode);
  }

  report(output: Output): void {
    if (this.#unreachable.length > 0) {
      const numbers = this.#unreachable.map((at) => output.numbers?.[at] ?? at);
      throw new UnsupportedError(
        "FRAMES_UNREACHABLE",
        `no timestamps lead LeRobot to every camera's frames of ${episodesNamed(numbers)}`,
        { hint: "trim those episodes to under 1,000 s, or leave them out with --episodes" },
      );
    }
    const { nominal, frames } = this.#changed;
    for (const [episodes, now] of [
      [nominal, "frame_index / fps"],
      [frames, "the times of their frames"],
    ] as const) {
      if (episodes.length === 0) continue;
      output.warn(
        "TIMESTAMPS_REWRITTEN",
        `the timestamps of ${episodesNamed(episodes)} are now ${now}, ` +
          "since LeRobot would not load each row's own frame by the recorded ones",
        "the stored version keeps the recorded timestamps",
      );
    }
  }
}
