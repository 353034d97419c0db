import { encodeKeyframeBlock, type Keyframe, keyframeIndexFault } from "@reelhouse/video-pack";
import type { Mp4Index } from "./mp4-index.ts";

/**
 * The keyframe block that a `.video` pack stores beside this MP4. Undefined where the format has
 * none for it: the first frame is no keyframe, two frames share a time, there are over 65,536
 * keyframes, or the file is cut short.
 */
export function keyframeBlock(index: Mp4Index): Uint8Array | undefined {
  const { pts, offsets, metadataRanges, byteLength } = index;
  if (index.truncated) return undefined;
  const keyframes: Keyframe[] = [];
  for (let frame = 0; frame < index.frameCount; frame++) {
    const time = pts[frame] ?? 0;
    if (frame > 0 && time <= (pts[frame - 1] ?? 0)) return undefined;
    if (index.keyframes[frame]) keyframes.push({ frame, pts: time, position: offsets[frame] ?? 0 });
  }
  const block = { metadataRanges, keyframes };
  return keyframeIndexFault(block, byteLength) ? undefined : encodeKeyframeBlock(block);
}
