import { type ByteSource, hasCode } from "@reelhouse/io";
import { encodeHeader } from "../mp4/write-header.ts";
import type { Mp4Index } from "../mp4-index.ts";
import { packetSource } from "./packet-source.ts";
import { keepPackets } from "./spans.ts";
import { videoTrack } from "./video-track.ts";

/** A short MP4 that is never written: a header in memory, and packets that stay in their file. */
export interface Mp4Excerpt {
  /** For each frame that was asked for, the middle of its showing in the excerpt, in seconds. */
  readonly times: Float64Array;
  /** The excerpt's bytes. The caller closes the source. */
  open(): Promise<ByteSource>;
}

const FRAME_TICKS = 1000;

/** The packets for `frames`, and the place of each of those frames among them. */
async function place(source: () => Promise<ByteSource>, index: Mp4Index, frames: Uint32Array) {
  const first = frames.reduce((a, b) => Math.min(a, b), frames[0] ?? 0);
  const count = frames.reduce((most, frame) => Math.max(most, frame - first + 1), 0);
  try {
    const { spans, placed } = await keepPackets([{ source, index, first, count }]);
    return { spans, places: frames.map((frame) => (placed[0]?.firstFrame ?? 0) + frame - first) };
  } catch (error) {
    if (!hasCode(error, "MP4_CUT_ACROSS_EDITS")) throw error;
    const singles = Array.from(frames, (frame) => ({ source, index, first: frame, count: 1 }));
    const { spans, placed } = await keepPackets(singles);
    return { spans, places: Uint32Array.from(placed, ({ firstFrame }) => firstFrame) };
  }
}

/**
 * An MP4 without sound that plays from the earliest of `frames` to the latest, at a constant rate.
 * Unlike `cutMp4` it copies nothing: each read fetches just its own packets from the source.
 */
export async function excerptMp4(
  open: () => Promise<ByteSource>,
  index: Mp4Index,
  frames: Uint32Array,
): Promise<Mp4Excerpt> {
  const { spans, places } = await place(open, index, frames);
  const first = places.reduce((a, b) => Math.min(a, b));
  const shown = { first, count: places.reduce((a, b) => Math.max(a, b)) - first + 1 };
  const timescale = Math.round(Math.min(Math.max(index.averageFps, 0.01), 1e4) * FRAME_TICKS);
  const clock = { timescale, frameTicks: FRAME_TICKS, shown, listOpenKeyframes: false };
  const video = videoTrack(index, spans, clock);
  const packets = Uint32Array.from(spans.flatMap((span) => [...span.packets]));
  const { header } = encodeHeader([video]);
  const mp4 = { header, table: index.track.samples, packets, sizes: video.sizes };
  return {
    times: Float64Array.from(places, (at) => ((at - first + 0.5) * FRAME_TICKS) / timescale),
    open: async () => packetSource(await open(), mp4),
  };
}
