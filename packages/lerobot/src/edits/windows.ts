import type { Footage } from "../layout/episode-entry.ts";
import { type Clip, frameOf } from "../recording.ts";

/** The times at which a clip's first frame begins and its last one ends. */
export async function windowOf(clip: Clip, length: number): Promise<Omit<Footage, "hash">> {
  const { pts, endPts, timescale } = await clip.video.index();
  return {
    fromTimestamp: (pts[frameOf(clip, 0)] ?? 0) / timescale,
    toTimestamp: (pts[frameOf(clip, length - 1) + 1] ?? endPts) / timescale,
  };
}
