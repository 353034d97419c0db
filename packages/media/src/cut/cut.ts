import {
  type ByteSink,
  checkKeys,
  checkSink,
  concatBytes,
  InvalidInputError,
  wrongArgument,
} from "@reelhouse/io";
import type { Samples } from "../mp4/samples.ts";
import { encodeHeader } from "../mp4/write-header.ts";
import { type PacketBlock, packetOf, readPackets } from "../read-packets.ts";
import { parameterSets } from "./parameter-sets.ts";
import { type FrameRange, withSource } from "./range.ts";
import { type KeptSound, keepSound } from "./sound.ts";
import { keepPackets, type PlacedRange } from "./spans.ts";
import { videoTrack } from "./video-track.ts";

export interface CutOptions {
  /** Frames a second of the new file. By default, the first range's average. */
  readonly fps?: number | undefined;
  /**
   * For a single range: hides its lead-in and lead-out behind an edit list, so that the file
   * shows exactly that range, from time 0. The hidden packets are still in the file.
   */
  readonly exact?: boolean | undefined;
  /**
   * A seek to a frame just before an open GOP's keyframe lands on that keyframe and misses it. So
   * by default the new file does not list such keyframes: seeks are right, but decode more.
   */
  readonly listOpenKeyframes?: boolean | undefined;
  /** Ticks in a second, if a frame has a whole number of them. By default, the first range's. */
  readonly timescale?: number | undefined;
  /** The least `decodeDelay` of the new file. FFmpeg concatenates only files that agree in it. */
  readonly delay?: number | undefined;
  /** Repeats HEVC's parameter sets in each keyframe, so that it can follow another encoder's. */
  readonly repeatParameters?: boolean | undefined;
  /** Keeps no packet of sound that lies partly outside the frames' time, and would overlap in a join. */
  readonly soundInside?: boolean | undefined;
  /** Takes the sound from these frames of another MP4, for which the ranges' stand, one for one. */
  readonly soundOf?: readonly FrameRange[] | undefined;
  readonly signal?: AbortSignal | undefined;
  /** Called with the bytes written so far, and the size of the new file. */
  readonly onProgress?: ((done: number, total: number) => void) | undefined;
}

export interface CutResult {
  /** In the order given. `time` is that of `firstFrame`, in seconds. */
  readonly ranges: readonly (PlacedRange & { readonly time: number })[];
  /** Frames that the new file shows. */
  readonly frameCount: number;
  /** Packets in the new file, hidden ones included. */
  readonly packetCount: number;
  /** Frame `f` is shown at exactly `f * frameTicks / timescale` seconds. */
  readonly frameTicks: number;
  readonly timescale: number;
  readonly size: number;
  /** Sound is kept where the ranges are one stretch of one file that plays at its own speed. */
  readonly sound: "none" | "kept" | "dropped";
}

/**
 * Writes an MP4 of these frames by copying packets, unchanged. The new file has its `moov` first
 * and a constant frame rate from time 0, without gaps.
 *
 * A decoder needs a keyframe to start from and the frames that B-frames refer to, so more than
 * was asked for may be kept; the result says how much. Closes the sink, or aborts it on failure.
 */
export async function cutMp4(
  ranges: readonly FrameRange[],
  sink: ByteSink,
  options: CutOptions = {},
): Promise<CutResult> {
  checkSink(sink);
  try {
    checkKeys(options, {
      fps: true,
      timescale: true,
      delay: true,
      repeatParameters: true,
      soundInside: true,
      soundOf: true,
      exact: true,
      listOpenKeyframes: true,
      signal: true,
      onProgress: true,
    });
    const result = await writeCut(ranges, sink, options);
    await sink.close();
    return result;
  } catch (error) {
    await sink.abort();
    throw error;
  }
}

/** @internal Where a cut's frames lie, and on what clock. */
export type CutLayout = Omit<CutResult, "size" | "sound">;

/** @internal What `cutMp4` would make of these frames, without writing it. `name` is for errors. */
export async function layOutCut(ranges: readonly FrameRange[], name: string, options: CutOptions) {
  const { fps, exact } = options;
  if (!Array.isArray(ranges as unknown) || ranges.some((range) => !range?.index?.track)) {
    const hint = "give [{ source, index: await indexMp4(source), first, count }]";
    throw wrongArgument("a list of ranges that each have an index", ranges, hint);
  }
  const [head] = ranges;
  if (!head) {
    throw new InvalidInputError("EMPTY_CUT", "there are no frames to write", {
      file: name,
      hint: "give at least one range",
    });
  }
  if (exact && ranges.length > 1) {
    throw new InvalidInputError("OPTION_INVALID", "an exact cut takes a single range", {
      file: name,
      hint: "write each range to a file of its own, or leave out `exact`",
    });
  }
  const rate = fps ?? head.index.averageFps;
  if (!(rate >= 1e-3 && rate <= 1e6)) {
    throw new InvalidInputError("OPTION_INVALID", `a frame rate of ${rate} cannot be written`, {
      file: name,
      hint: "give an fps from 0.001 to 1,000,000",
    });
  }
  const timescale = timescaleFor(rate, options.timescale ?? head.index.timescale);
  const frameTicks = Math.round(timescale / rate);
  const { spans, placed, frameCount: packetCount } = await keepPackets(ranges);
  const hidden = exact ? (placed[0]?.firstFrame ?? 0) : 0;
  const frameCount = exact ? head.count : packetCount;
  const placement = placed.map((range) => {
    const firstFrame = range.firstFrame - hidden;
    return { ...range, firstFrame, time: (firstFrame * frameTicks) / timescale };
  });
  const layout: CutLayout = { ranges: placement, frameCount, packetCount, frameTicks, timescale };
  return { layout, head, spans, hidden };
}

async function writeCut(
  ranges: readonly FrameRange[],
  sink: ByteSink,
  options: CutOptions,
): Promise<CutResult> {
  const { listOpenKeyframes, delay, soundOf, signal, onProgress } = options;
  const { layout, head, spans, hidden } = await layOutCut(ranges, sink.name, options);
  const { frameCount, frameTicks, timescale } = layout;

  let sound: KeptSound[] | undefined = [];
  const [heard = head] = soundOf ?? [];
  if ((soundOf ?? ranges).some(({ index }) => index.hasSound)) {
    const period = frameTicks / timescale;
    const times = layout.ranges.map(({ time }) => time);
    const own = spans.length === 1 ? sourceTimeOfStart(ranges, period, times) : undefined;
    const from = soundOf ? sourceTimeOfStart(soundOf, period) : own;
    sound =
      from === undefined
        ? undefined
        : await withSource(heard, (source) =>
            keepSound(source, from, from + frameCount * period, options.soundInside),
          );
  }

  const shown = { first: hidden, count: frameCount };
  const prefix = options.repeatParameters ? parameterSets(head.index) : new Uint8Array();
  const clock = { timescale, frameTicks, shown, delay };
  const video = videoTrack(head.index, spans, {
    ...clock,
    listOpenKeyframes,
    keyframePrefix: prefix.length,
  });
  const { header, size } = encodeHeader([video, ...(sound ?? []).map(({ track }) => track)]);
  let done = 0;
  const write = async (bytes: Uint8Array): Promise<void> => {
    signal?.throwIfAborted();
    await sink.write(bytes);
    done += bytes.length;
    onProgress?.(done, size);
  };
  const copy = (range: FrameRange, table: Samples, packets: Uint32Array, before?: Uint8Array) =>
    withSource(range, async (source) => {
      for await (const block of readPackets(source, table, packets)) {
        await write(backToBack(block, table, before));
      }
    });
  await write(header);
  for (const { range, packets } of spans)
    await copy(range, range.index.track.samples, packets, prefix);
  for (const { samples, packets } of sound ?? []) await copy(heard, samples, packets);

  return { ...layout, size, sound: !sound ? "dropped" : sound.length > 0 ? "kept" : "none" };
}

/** The ticks in a second of a cut at this frame rate: the `preferred` ones where they fit it. */
export function timescaleFor(fps: number, preferred: number): number {
  const fits = (ticks: number) =>
    ticks >= 1 &&
    fps * ticks < 2 ** 31 &&
    Math.abs(Math.round(fps * ticks) / ticks / fps - 1) < 1e-12;
  const frameTicks =
    [Math.round(preferred / fps), 512, 1001, 1000].find(fits) ??
    Math.floor(Math.min(1e8 / fps, 2 ** 26));
  return Math.round(fps * frameTicks);
}

/**
 * The source's time at the new file's start, unless some frame would drift from its sound. A range
 * without one of `times` follows the one before.
 */
function sourceTimeOfStart(
  ranges: readonly FrameRange[],
  period: number,
  times: readonly number[] = [],
): number | undefined {
  let start: number | undefined;
  let time = 0;
  for (const [i, { index, first, count }] of ranges.entries()) {
    time = times[i] ?? time;
    for (let frame = 0; frame < count; frame++, time += period) {
      const offset = (index.pts[first + frame] ?? 0) / index.timescale - time;
      start ??= offset;
      if (Math.abs(offset - start) > 1.5 * period) return undefined;
    }
  }
  return start;
}

/** The block's packets without what lies between them. Mostly nothing does. */
function backToBack(
  block: PacketBlock,
  table: Samples,
  keyframePrefix: Uint8Array = new Uint8Array(),
): Uint8Array {
  let end = block.start;
  const adjacent = block.packets.every((packet) => {
    const touches = table.offsets[packet] === end;
    end += table.sizes[packet] ?? 0;
    return touches;
  });
  if (adjacent && keyframePrefix.length === 0) return block.bytes;
  return concatBytes(
    [...block.packets].flatMap((packet) => [
      ...(table.sync[packet] ? [keyframePrefix] : []),
      packetOf(block, table, packet),
    ]),
  );
}
