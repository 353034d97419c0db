import { type ByteSource, concatBytes, hasCode, viewOf } from "@reelhouse/io";
import { fourCc } from "../mp4/box.ts";
import { encodeHeader } from "../mp4/write-header.ts";
import type { Mp4Index } from "../mp4-index.ts";
import { packetSyntax } from "../packet-units.ts";
import { packetOf, readPackets } from "../read-packets.ts";
import { contains } from "./joinable.ts";
import { packetSource } from "./packet-source.ts";
import { type FrameRange, withSource } from "./range.ts";
import { keepPackets } from "./spans.ts";
import { videoTrack } from "./video-track.ts";

// A repair must make stored extracts again, byte for byte: the result for given frames, here and in
// the header's writer, must never change.

/** Some frames of an MP4, as an MP4 of their own. */
export interface Mp4Extract {
  readonly size: number;
  /** The ordinal that the range's first frame has in it. */
  readonly firstFrame: number;
  /** Frame `f` is shown at `f * frameTicks / timescale` seconds. */
  readonly frameTicks: number;
  readonly timescale: number;
  /** The caller closes the source. */
  open(): Promise<ByteSource>;
}

const ENTRY_AT = 8;
const ENTRY_BOXES_AT = ENTRY_AT + 86;
/** H.264's SPS and PPS, and its delimiter. */
const [PARAMETER_SETS, DELIMITER] = [[7, 8], 9];

/** The body of an `stsd` with one entry, less the bit rates of the whole file. */
function withoutBitRates(stsd: Uint8Array): Uint8Array {
  const view = viewOf(stsd);
  for (let at = ENTRY_BOXES_AT, size = 8; at + 8 <= stsd.length && size >= 8; at += size) {
    size = view.getUint32(at);
    if (fourCc(stsd, at + 4) !== "btrt") continue;
    const rest = concatBytes([stsd.subarray(0, at), stsd.subarray(at + size)]);
    viewOf(rest).setUint32(ENTRY_AT, rest.length - ENTRY_AT);
    return rest;
  }
  return stsd;
}

/** An H.264 keyframe less the units that only repeat the configuration. Undefined if any change it. */
function bareKeyframe(index: Mp4Index, packet: Uint8Array): Uint8Array | undefined {
  const prefix = ((index.configuration[4] ?? 3) & 3) + 1;
  const parts: Uint8Array[] = [];
  let repeats = true;
  const parsed = packetSyntax(index)?.walk(packet, (type, start, end) => {
    if (PARAMETER_SETS.includes(type)) {
      repeats &&= contains(index.configuration, packet, start, end);
    } else if (type !== DELIMITER) {
      const length = packet.subarray(start - prefix, start);
      const stated = length.reduce((sum, byte) => sum * 256 + byte, 0);
      parts.push(packet.subarray(start - prefix, start + stated));
    }
  });
  return parsed && repeats ? concatBytes(parts) : undefined;
}

/** The packets' sizes with bare keyframes. FFmpeg's concat puts H.264's parameter sets into each. */
async function bareSizes(range: FrameRange, packets: Uint32Array) {
  const { index } = range;
  const { samples } = index.track;
  if (index.codec !== "h264") return undefined;
  return withSource(range, async (source) => {
    const bare = new Map<number, number>();
    const keyframes = packets.filter((packet) => samples.sync[packet]);
    for await (const block of readPackets(source, samples, keyframes)) {
      for (const packet of block.packets) {
        const bytes = bareKeyframe(index, packetOf(block, samples, packet));
        if (!bytes) return undefined;
        bare.set(packet, bytes.length);
      }
    }
    return packets.map((packet) => bare.get(packet) ?? samples.sizes[packet] ?? 0);
  });
}

/**
 * The range's packets, and those that they refer to, as an MP4 that is read from the source as it
 * is needed. Its bytes stay the same when FFmpeg extends the source. Undefined where it could not
 * keep all that the source has: sound, an uneven clock, or edits.
 *
 * @internal
 */
export async function extractMp4(
  range: FrameRange & { readonly source: () => Promise<ByteSource> },
): Promise<Mp4Extract | undefined> {
  const { source: open, index, first, count } = range;
  const { timescale, track } = index;
  const frameTicks = Math.round(timescale / index.averageFps);
  const times = index.pts.subarray(first, first + count);
  const even = times.every((time, frame) => time - (times[0] ?? 0) === frame * frameTicks);
  if (!even || !(frameTicks > 0) || index.hasSound || track.entries > 1) return undefined;
  const kept = await keepPackets([range]).catch((error: unknown) => {
    if (!hasCode(error, "MP4_CUT_ACROSS_EDITS") && !hasCode(error, "MP4_NO_KEYFRAME")) throw error;
  });
  const [span] = kept?.spans ?? [];
  if (!kept || !span) return undefined;

  const { packets } = span;
  const shown = { first: 0, count: packets.length };
  const video = videoTrack(index, [span], {
    timescale,
    frameTicks,
    shown,
    listOpenKeyframes: true,
  });
  const sizes = (await bareSizes(range, packets)) ?? video.sizes;
  const { header, size } = encodeHeader([{ ...video, sizes, stsd: withoutBitRates(track.stsd) }]);
  const shorten = (packet: Uint8Array) => bareKeyframe(index, packet) ?? packet;
  const mp4 = { header, table: track.samples, packets, sizes, shorten };
  return {
    size,
    firstFrame: kept.placed[0]?.firstFrame ?? 0,
    frameTicks,
    timescale,
    open: async () => packetSource(await open(), mp4),
  };
}
