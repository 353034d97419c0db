import type { ByteSource } from "@reelhouse/io";
import type { Mp4Index } from "../mp4-index.ts";
import { packetSyntax } from "../packet-units.ts";
import { type FrameRange, neededPackets, withSource } from "./range.ts";

/** NAL unit types, for the codecs whose keyframes do not all reset the decoder. */
const NAL_TYPES = new Map([
  ["h264", { resets: [5], parameters: [7, 8] }],
  ["hevc", { resets: [16, 17, 18, 19, 20], parameters: [32, 33, 34] }],
]);

/** Equal for MP4s whose packets one decoder configuration serves alike. */
export function configurationKey(index: Mp4Index): string {
  const { track } = index;
  const known = track.entries === 1 && index.configuration.length > 0;
  const parts = [known ? index.configuration : track.stsd, track.colour, track.geometry];
  return [index.codecTag, index.width, index.height, ...parts].join(";");
}

export interface KeyframeKind {
  /** It resets the decoder, so it can follow any other packet. An open GOP's does not. */
  readonly resets: boolean;
  /** It brings parameter sets other than the configuration's, which outlast it. */
  readonly reconfigures: boolean;
}

export function hasKeyframeKinds(index: Mp4Index): boolean {
  return NAL_TYPES.has(index.codec);
}

export async function keyframeKind(
  source: ByteSource,
  index: Mp4Index,
  packet: number,
): Promise<KeyframeKind> {
  const types = NAL_TYPES.get(index.codec);
  if (!types) return { resets: true, reconfigures: false };
  const { offsets, sizes } = index.track.samples;
  const bytes = await source.read(offsets[packet] ?? 0, sizes[packet] ?? 0);
  const kind = { resets: false, reconfigures: false };
  packetSyntax(index)?.walk(bytes, (type, start, end) => {
    if (types.resets.includes(type)) kind.resets = true;
    if (types.parameters.includes(type) && !contains(index.configuration, bytes, start, end)) {
      kind.reconfigures = true;
    }
  });
  return kind;
}

export function contains(
  whole: Uint8Array,
  bytes: Uint8Array,
  start: number,
  end: number,
): boolean {
  const part = bytes.subarray(start, end);
  return whole.some((_, at) => part.every((byte, i) => whole[at + i] === byte));
}

/** The kind of the keyframe that opens these packets, counting what the last one leaves behind. */
export async function spanKind(
  source: ByteSource,
  index: Mp4Index,
  start: number,
  last: number,
): Promise<KeyframeKind> {
  const opening = await keyframeKind(source, index, start);
  const lastKeyframe = index.track.samples.sync.lastIndexOf(1, last);
  if (opening.reconfigures || lastKeyframe === start) return opening;
  const { reconfigures } = await keyframeKind(source, index, lastKeyframe);
  return { resets: opening.resets, reconfigures };
}

/**
 * Ranges with equal keys join at no cost: `cutMp4` keeps no more of each than it would alone.
 * Undefined for a range that is better off in a file of its own, because it has sound, starts in
 * an open GOP, or changes the decoder's configuration in-band. Reads at most two keyframes.
 */
export async function joinKey(range: FrameRange): Promise<string | undefined> {
  const { index } = range;
  if (index.hasSound) return undefined;
  if (hasKeyframeKinds(index)) {
    const { start, last } = await neededPackets(range);
    const kind = await withSource(range, (source) => spanKind(source, index, start, last));
    if (!kind.resets || kind.reconfigures) return undefined;
  }
  return configurationKey(index);
}
