import { CorruptDataError } from "@reelhouse/io";
import type { FrameRange, Mp4Index } from "@reelhouse/media";
import { getColumn } from "@reelhouse/table-core/internal";
import { numbersOf } from "../folder/column-values.ts";
import { isDepth } from "../folder/depth.ts";
import type { Info } from "../folder/info.ts";
import type { Clip, RecordedVideo, Recording } from "../recording.ts";
import { nearestFrame, nominalTimestamps } from "./lookup.ts";
import { extentOf, type Placement } from "./placement.ts";
import { frameTimes, isSound, timingOf } from "./timestamps.ts";

/** One episode's clip of one camera. */
export interface Use {
  readonly episode: number;
  readonly length: number;
  readonly clip: Clip;
}

/** A camera's clips, in episode order. */
export function usesOf(recording: Recording, camera: string): Use[] {
  return recording.episodes.map(({ length, clips }, episode) => {
    const clip = clips.get(camera);
    if (clip) return { episode, length, clip };
    throw new CorruptDataError("VIDEO_MISSING", `episode ${episode} has no video for ${camera}`, {
      file: recording.name,
      hint: "export the other episodes, or remove that camera first",
    });
  });
}

/** The uses of each MP4, with the MP4s in order of first use. */
export function byVideo(uses: readonly Use[]): Map<RecordedVideo, Use[]> {
  const groups = new Map<RecordedVideo, Use[]>();
  for (const use of uses) {
    const group = groups.get(use.clip.video);
    if (group) group.push(use);
    else groups.set(use.clip.video, [use]);
  }
  return groups;
}

/** The frames to cut for a use, and the rate at which LeRobot will look for them. */
export function rangeOf(use: Use, index: Mp4Index, fps: number): FrameRange & { fps: number } {
  const { first, count, dense } = extentOf(use.clip, use.length);
  const source = () => use.clip.video.open();
  return { source, index, first, count, fps: dense ? fps : index.averageFps };
}

/**
 * Whether LeRobot's seeks would miss frames of an MP4 with open GOPs. In v3.0, depth is read by
 * PyAV alone, and from a tick early, which covers the one leading frame that its encoder leaves.
 */
export function missesSeeks(index: Mp4Index, info: Info, camera: string): boolean {
  const covered = info.codebaseVersion === "v3.0" && isDepth(info.features.get(camera));
  return index.leadingFrames > (covered ? 1 : 0);
}

/** How many of an MP4's frames lie in no episode's window. */
export function unusedFrames(index: Mp4Index, uses: readonly Use[]): number {
  const used = new Uint8Array(index.frameCount);
  const boundary = (seconds: number): number => {
    const past = seconds * index.timescale > ((index.pts.at(-1) ?? 0) + index.endPts) / 2;
    return past ? index.frameCount : nearestFrame(index, seconds);
  };
  for (const { clip, length } of uses) {
    const { first, count } = extentOf(clip, length);
    used.fill(1, first, first + count);
    used.fill(1, boundary(clip.fromTimestamp), boundary(clip.toTimestamp));
  }
  return used.length - used.reduce((sum, flag) => sum + flag, 0);
}

/**
 * Whether LeRobot can reach these frames where they are. It cannot in a file whose clock is uneven,
 * starts late, or runs past what float32 resolves; cutting gives such a file a new clock.
 */
export async function isReachable(
  recording: Recording,
  placed: readonly (readonly [Use, Placement])[],
  evenSteps: boolean,
): Promise<boolean> {
  const { fps } = recording.info;
  const works = (placement: Placement, timestamps: ArrayLike<number>) =>
    isSound(timingOf("stored", timestamps, [placement]));
  const doubtful = placed.filter(([{ length, clip }, placement]) => {
    if (works(placement, nominalTimestamps(length, fps))) return false;
    const sparse = !evenSteps && !extentOf(clip, length).dense;
    return !(sparse && works(placement, frameTimes(placement, length)));
  });
  if (doubtful.length === 0 || evenSteps) return doubtful.length === 0;

  const episodes = doubtful.map(([{ episode }]) => episode);
  let position = 0;
  for await (const rows of recording.readRows(episodes, ["timestamp"])) {
    const placement = doubtful[position++]?.[1];
    if (!placement || !works(placement, numbersOf(getColumn(rows, "timestamp")))) return false;
  }
  return true;
}
