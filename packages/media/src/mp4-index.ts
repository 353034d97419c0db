import {
  CorruptDataError,
  checkKeys,
  InvalidInputError,
  type SourceInput,
  toSource,
} from "@reelhouse/io";
import { damaged } from "./mp4/box.ts";
import type { ByteRange } from "./mp4/layout.ts";
import { readMovie } from "./mp4/movie.ts";
import { present } from "./mp4/presentation.ts";
import { readVisualEntry } from "./mp4/sample-entry.ts";
import type { Samples } from "./mp4/samples.ts";

/**
 * The frames of an MP4's first video track. The arrays are by frame ordinal: frames count from 0
 * in presentation order, without those that an edit list hides. Plain data; do not modify it.
 */
export interface Mp4Index {
  /** FFmpeg's name (`av1`, `h264`, `hevc`, `mpeg4`, …), or else the tag. */
  readonly codec: string;
  /** The sample entry's four characters, such as `av01`. */
  readonly codecTag: string;
  readonly width: number;
  readonly height: number;
  /** The body of `av1C`, `avcC` or `hvcC`, or MPEG-4's decoder-specific info. */
  readonly configuration: Uint8Array;
  readonly frameCount: number;
  /** Ticks in a second. */
  readonly timescale: number;
  /** Presentation times in ticks, as FFmpeg reports them. They need not start at 0. */
  readonly pts: Float64Array;
  /** The tick at which the last frame ends. */
  readonly endPts: number;
  /** The header's average rate, by which torchcodec turns times into ordinals. */
  readonly averageFps: number;
  /** Where each frame's packet lies in the file. */
  readonly offsets: Float64Array;
  readonly sizes: Uint32Array;
  /** 1 for a keyframe, else 0. */
  readonly keyframes: Uint8Array;
  /** Each frame's position in decode order, where hidden packets count too. */
  readonly packets: Uint32Array;
  /** Packets in the track. More than `frameCount` if some are hidden or lost. */
  readonly packetCount: number;
  /**
   * The most frames that are stored after a keyframe but shown before it: 0 unless GOPs are open.
   * FFmpeg's seek passes such frames by, so torchcodec and PyAV cannot fetch them on their own.
   */
  readonly leadingFrames: number;
  readonly hasSound: boolean;
  /** The MP4's own length, without bytes that follow it in the source. */
  readonly byteLength: number;
  /** What a demuxer reads to open the file: every top-level box, but only the header of `mdat`. */
  readonly metadataRanges: readonly ByteRange[];
  /** The file is cut short, and only its whole frames are listed. See `IndexOptions`. */
  readonly truncated: boolean;
  /** @internal What cutting needs. Its shape may change in any release. */
  readonly track: VideoTrack;
}

export interface VideoTrack {
  readonly samples: Samples;
  readonly stsd: Uint8Array;
  readonly entries: number;
  readonly configurations: readonly Uint8Array[];
  readonly colour: Uint8Array;
  readonly geometry: Uint8Array;
}

export interface IndexOptions {
  /** Lists the whole frames of a file that is cut short after its tables, instead of failing. */
  readonly allowTruncated?: boolean | undefined;
}

/** The tables are there, but the file ends before the packets do. Its code is `MP4_TRUNCATED`. */
export class TruncatedMp4Error extends CorruptDataError {
  /** Frames from the start that can still be decoded. */
  readonly wholeFrames: number;
  /** Frames that the tables list. */
  readonly listedFrames: number;

  constructor(file: string, wholeFrames: number, listedFrames: number) {
    super(
      "MP4_TRUNCATED",
      `the MP4 is cut short: ${wholeFrames} of the ${listedFrames} frames that it lists are whole`,
      { file, hint: "download or copy the file again" },
    );
    this.wholeFrames = wholeFrames;
    this.listedFrames = listedFrames;
  }
}

/**
 * Reads an MP4's frame index from its sample tables, without decoding. Bytes after the MP4 are
 * ignored. The source stays open.
 *
 * Rejects with `NOT_MP4`, `MP4_NO_MOOV`, `MP4_TRUNCATED`, `MP4_NO_VIDEO`, `MP4_CORRUPT` or
 * `MP4_TOO_LARGE`.
 */
export async function indexMp4(input: SourceInput, options: IndexOptions = {}): Promise<Mp4Index> {
  const source = toSource(input);
  checkKeys(options, { allowTruncated: true });
  const file = source.name;
  const { layout, tracks } = await readMovie(source);
  const track = tracks.find(({ handler }) => handler === "vide")?.read();
  if (!track) {
    throw new InvalidInputError("MP4_NO_VIDEO", "the MP4 has no video track", {
      file,
      hint: "check that this is the camera's file",
    });
  }
  const { samples, timescale, geometry } = track;
  const { entries, configurations, colour, ...entry } = readVisualEntry(track.stsd);
  const shown = present(track, file);

  // A frame may refer to any packet before it, so the first lost packet ends the file.
  let wholePackets = 0;
  let bytes = 0;
  for (; wholePackets < samples.count; wholePackets++) {
    const offset = samples.offsets[wholePackets] ?? 0;
    const size = samples.sizes[wholePackets] ?? 0;
    if (offset < 0) throw damaged(file, "a packet lies before the start of the file");
    if (offset + size > source.size) break;
    bytes += size;
  }
  if (bytes > source.size) throw damaged(file, "its packets overlap");
  const isLost = (packet: number) => packet >= wholePackets;
  const firstLost = wholePackets < samples.count ? shown.packets.findIndex(isLost) : -1;
  const frameCount = firstLost < 0 ? shown.packets.length : firstLost;
  const truncated = layout.cutShort || wholePackets < samples.count;
  if (truncated && !options.allowTruncated) {
    throw new TruncatedMp4Error(file, frameCount, shown.packets.length);
  }

  const packets = shown.packets.subarray(0, frameCount);
  const pts = shown.pts.subarray(0, frameCount);
  let ticks = 0;
  for (let i = 0; i < samples.count; i++) ticks += samples.durations[i] ?? 0;
  const lastDuration = samples.durations[samples.count - 1] ?? 0;
  return {
    ...entry,
    frameCount,
    timescale,
    pts,
    endPts: shown.pts[frameCount] ?? (frameCount > 0 ? (pts.at(-1) ?? 0) + lastDuration : 0),
    averageFps: ticks > 0 ? (samples.count * timescale) / ticks : 0,
    ...byFrame(samples, packets),
    packets,
    packetCount: samples.count,
    leadingFrames: mostLeadingFrames(samples),
    hasSound: tracks.some(({ handler }) => handler === "soun"),
    byteLength: layout.end,
    metadataRanges: layout.metadataRanges,
    truncated,
    track: { samples, stsd: track.stsd.body(), entries, configurations, colour, geometry },
  };
}

function byFrame(samples: Samples, packets: Uint32Array) {
  let inOrder = 0;
  while (inOrder < packets.length && packets[inOrder] === inOrder) inOrder++;
  if (packets.length === samples.count && inOrder === samples.count) {
    return { offsets: samples.offsets, sizes: samples.sizes, keyframes: samples.sync };
  }
  const offsets = new Float64Array(packets.length);
  const sizes = new Uint32Array(packets.length);
  const keyframes = new Uint8Array(packets.length);
  for (let frame = 0; frame < packets.length; frame++) {
    const packet = packets[frame] ?? 0;
    offsets[frame] = samples.offsets[packet] ?? 0;
    sizes[frame] = samples.sizes[packet] ?? 0;
    keyframes[frame] = samples.sync[packet] ?? 0;
  }
  return { offsets, sizes, keyframes };
}

function mostLeadingFrames({ count, sync, times }: Samples): number {
  let most = 0;
  for (let packet = 0, keyTime = 0, leading = 0; packet < count; packet++) {
    const time = times[packet] ?? 0;
    if (sync[packet] || packet === 0) {
      keyTime = time;
      leading = 0;
    } else if (time < keyTime) most = Math.max(most, ++leading);
  }
  return most;
}
