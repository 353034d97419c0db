import type { RowRange } from "@reelhouse/arrow";
import { buildColumn } from "@reelhouse/arrow";
import { forEachConcurrently, InvalidInputError } from "@reelhouse/io";
import { counted } from "@reelhouse/io/words";
import type { Warning, WorkOptions } from "@reelhouse/lerobot-folder/model";
import {
  episodeAt,
  episodesNamed,
  int64Column,
  nominalTimestamps,
  numbersOf,
  retimeLanguage,
  TIMED_LANGUAGE,
  taskColumns,
  videoKeys,
} from "@reelhouse/lerobot-folder/model";
import type { Data } from "apache-arrow";
import { slotOf } from "../layout/feature-columns.ts";
import { digestPackets } from "../layout/identity/packets.ts";
import { ImagesDigest } from "../layout/identity/values.ts";
import { cameraKeys, frameSlots, slotsOfKind } from "../layout/slots.ts";
import type { TrimOptions } from "../options.ts";
import { Chosen, requireSelection } from "../query/selection.ts";
import { readClips } from "../read/clips.ts";
import { readImages, readValues } from "../read/rows.ts";
import { settled } from "../read/subset.ts";
import {
  type Content,
  countFrames,
  type Episode,
  numbered,
  type Patch,
} from "../version/content.ts";
import type { Outcome } from "../version/outcome.ts";
import type { Ref } from "../version/version.ts";
import { beginEdit, draftOf, publishEdit, replaceEpisodes } from "./edit.ts";
import { motionRanges } from "./idle.ts";
import { widenToKeyframes } from "./keyframes.ts";
import { pixelStatsKept } from "./pixel-stats.ts";
import { windowOf } from "./windows.ts";

const EPISODES_AT_ONCE = 4;
/** LeRobot's own tolerance. */
const SAME_TIME = 1e-4;
/** A trim of more of a version's frames than this could have moved its pixel statistics. */
const LARGE_SHARE = 0.25;

/** Timestamps start again at 0. Nominal ones are made afresh, so that no rounding piles up. */
export function restarted(stored: Data, fps: number, start: number): Data {
  const times = numbersOf(stored);
  const nominal = times.every(
    (time, row) => Math.abs(time - (start + row) / fps) < SAME_TIME * Math.max(1, time / 100),
  );
  const first = times[0] ?? 0;
  return buildColumn(
    stored.type,
    nominal ? nominalTimestamps(times.length, fps) : times.map((time) => time - first),
  );
}

export interface Cut {
  readonly number: number;
  readonly episode: Episode;
  readonly range: RowRange;
}

function shortened({ episode, range: { start, end } }: Cut): Episode {
  return {
    ...episode,
    length: end - start,
    trimmedFrames: episode.trimmedFrames + start,
    storedRows: { ...episode.storedRows, offset: episode.storedRows.offset + start },
    edited: true,
    resized: true,
  };
}

/** The shortened episodes, with every column that counts from an episode's start counting anew. */
async function cutEpisodes(content: Content, cuts: readonly Cut[]): Promise<Episode[]> {
  const { fps, features } = content.info;
  const episodes = cuts.map(shortened);
  const clocks: (Data | undefined)[] = [];
  if (features.has(TIMED_LANGUAGE)) {
    for await (const [, values] of readValues(content, numbered(episodes), ["timestamp"])) {
      clocks.push(values.get("timestamp"));
    }
  }
  return episodes.map((episode, at) => {
    const [start, clock] = [cuts[at]?.range.start, clocks[at]];
    if (!start) return episode;
    const patches = new Map<string, Patch>([
      ["frame_index", () => int64Column(episode.length, (row) => row)],
      ["timestamp", (stored) => restarted(stored(), fps, start)],
    ]);
    if (clock) {
      patches.set(TIMED_LANGUAGE, (stored) =>
        retimeLanguage(stored(), numbersOf(clock), numbersOf(restarted(clock, fps, start))),
      );
    }
    return { ...episode, patches };
  });
}

/** The cut episodes with the tasks, windows and picture digests of the rows that they keep. */
export async function described(content: Content, episodes: readonly Episode[], work: WorkOptions) {
  const images = slotsOfKind(frameSlots(content), "image");
  const { texts } = content.vocabularies.tasks;
  const labels = taskColumns(content.info);
  const result = [];
  for await (const [{ episode: _, firstRow: __, ...episode }, values] of readValues(
    content,
    numbered(episodes),
    labels,
  )) {
    const pictures = new Map<string, string>();
    for (const slot of images) {
      const parts = async function* () {
        for await (const part of readImages([episode], [slot]))
          yield slotOf(part.columns, slot.name);
      };
      const digest = new ImagesDigest(episode.length);
      for await (const part of parts()) digest.add(part);
      const found = await digest.finish(parts);
      if (found) pictures.set(slot.name, found);
    }
    const used = new Set<string | undefined>();
    for (const [name, data] of values) {
      if (labels.includes(name)) for (const number of numbersOf(data)) used.add(texts[number]);
    }
    const tasks = episode.tasks.filter((text) => used.has(text));
    result.push({ ...episode, tasks, pictures, footage: new Map(episode.footage) });
  }
  const clips = await readClips(episodes, videoKeys(content.info));
  let done = 0;
  await forEachConcurrently(
    result.entries(),
    EPISODES_AT_ONCE,
    async ([at, { length, pictures, footage }]) => {
      work.signal?.throwIfAborted();
      for (const [camera, clip] of clips[at] ?? []) {
        const [digest = ""] = await digestPackets(clip.video, [{ clip, length }]);
        pictures.set(camera, digest);
        footage.set(camera, {
          hash: footage.get(camera)?.hash ?? "",
          ...(await windowOf(clip, length)),
        });
      }
      work.onProgress?.({
        phase: "trimming",
        done: ++done,
        total: result.length,
        unit: "episodes",
      });
    },
  );
  return result;
}

/** `content` with these cuts made, and what the log and the user are told. It is not `settled`. */
export async function withCuts(content: Content, cuts: readonly Cut[], work: WorkOptions) {
  const trimmed = await described(content, await cutEpisodes(content, cuts), work);
  const changed = new Map(cuts.map(({ number }, at) => [number, episodeAt(trimmed, at)]));
  const result = replaceEpisodes(content, changed);
  const lost = content.info.totalFrames - countFrames(result.episodes);
  const isLarge = lost > content.info.totalFrames * LARGE_SHARE;
  return {
    content: result,
    change: `trimmed ${counted(lost, "frame")} from ${episodesNamed([...changed.keys()])}`,
    warnings: isLarge ? pixelStatsKept(cameraKeys(content.info)) : [],
  };
}

export function keptRange(
  { length }: Episode,
  number: number,
  keep: NonNullable<TrimOptions["keep"]>,
): RowRange {
  const { start = 0, end = length } = keep;
  const [from, to] = [start < 0 ? length + start : start, end < 0 ? length + end : end];
  if (Number.isInteger(from) && Number.isInteger(to) && from >= 0 && from < to && to <= length) {
    return { start: from, end: to };
  }
  const empty = from >= to && to >= 0 && from <= length;
  const range = `${keep.start ?? ""}:${keep.end ?? ""}`;
  throw new InvalidInputError(
    empty ? "RESULT_EMPTY" : "FRAME_OUT_OF_RANGE",
    `episode ${number} has ${counted(length, "frame")}, so ${range} ${empty ? "keeps none" : "lies outside it"}`,
    { hint: `give a range within 0:${length}; its end is the first frame to go` },
  );
}

function checkMode({ keep, idle }: TrimOptions): void {
  if (Boolean(keep) !== Boolean(idle)) return;
  throw new InvalidInputError("OPTION_INVALID", "a trim takes either a range to keep, or idle", {
    hint: "give one of --keep and --idle",
  });
}

export async function trimEpisodes(ref: Ref, options: TrimOptions): Promise<Outcome> {
  const { keep, idle } = options;
  checkMode(options);
  if (keep) requireSelection(options, "trim");
  const editing = await beginEdit(ref, options);
  const chosen = await Chosen.of(editing.seen, options);
  return publishEdit(editing, "trim", options, async (parent) => {
    const content = await parent.content();
    const numbers = chosen.findIn(content);
    const episodes = numbers.map((number) => episodeAt(content.episodes, number));
    const ranges = keep
      ? episodes.map((episode, at) => keptRange(episode, chosen.numbers[at] ?? 0, keep))
      : await widenToKeyframes(
          content,
          episodes,
          await motionRanges(content, episodes, idle === true ? {} : idle || {}),
          options.signal,
        );
    const still = numbers.filter((_, at) => !ranges[at]);
    const warnings: Warning[] = [];
    if (still.length > 0) {
      const message = `nothing moves in ${episodesNamed(still)}, so nothing is cut there`;
      warnings.push({
        code: "EPISODE_STILL",
        message,
        hint: "`reelhouse delete` removes whole episodes",
      });
    }
    const cuts = episodes.flatMap((episode, at) => {
      const range = ranges[at];
      if (!range || range.end - range.start === episode.length) return [];
      return [{ number: numbers[at] ?? 0, episode, range }];
    });
    if (cuts.length === 0) return { unchanged: "there is nothing to trim", warnings };

    const cut = await withCuts(content, cuts, options);
    const draft = await draftOf(parent, await settled(cut.content), cut.change);
    return { ...draft, warnings: [...warnings, ...cut.warnings] };
  });
}
