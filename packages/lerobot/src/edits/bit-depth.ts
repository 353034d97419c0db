import type { Mp4Index } from "@reelhouse/media";

/** The H.264 profiles up to High, which have no other depth than 8. */
const EIGHT_BIT_PROFILES = [66, 77, 88, 100];

/** `avcC` states the depth after its two lists of parameter sets. */
function h264Depth(record: Uint8Array): number | undefined {
  if (EIGHT_BIT_PROFILES.includes(record[1] ?? 0)) return 8;
  let at = 5;
  for (const mask of [0x1f, 0xff]) {
    for (let sets = (record[at++] ?? 0) & mask; sets > 0; sets--) {
      at += 2 + (((record[at] ?? 0) << 8) | (record[at + 1] ?? 0));
    }
  }
  const luma = record[at + 1];
  return luma === undefined ? undefined : 8 + (luma & 7);
}

/** The bits of a luma sample, where the codec's configuration record states them. */
export function bitDepthOf({
  codec,
  configuration,
}: Pick<Mp4Index, "codec" | "configuration">): number | undefined {
  const read = (at: number, bits: (byte: number) => number) => {
    const byte = configuration[at];
    return byte === undefined ? undefined : bits(byte);
  };
  switch (codec) {
    case "av1":
      return read(2, (flags) => (flags & 0x40 ? (flags & 0x20 ? 12 : 10) : 8));
    case "h264":
      return h264Depth(configuration);
    case "hevc":
      return read(17, (luma) => 8 + (luma & 7));
    case "vp9":
      return read(6, (byte) => byte >> 4);
    default:
      return undefined;
  }
}

/** The same for one of FFmpeg's pixel formats, such as `gray12le` or `yuv420p`. */
export function bitDepthOfFormat(format: string): number {
  return Number(/(?:gray|p)(\d+)(?:[lb]e)?$/.exec(format)?.[1] ?? 8);
}
