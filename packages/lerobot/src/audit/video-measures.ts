import type { RowRange } from "@reelhouse/arrow";
import { forEachConcurrently, groupBy, hasCode } from "@reelhouse/io";
import { type Clip, frameOf } from "@reelhouse/lerobot-folder/model";
import type { FrameDecoder, OpenedVideo } from "@reelhouse/media";
import { type CameraMeasures, Prober } from "./camera-probes.ts";
import { thumbnailOf } from "./thumbnail.ts";

const VIDEOS_AT_ONCE = 3;
/** ffmpeg starts once for each batch, so the clips of one MP4 share theirs. */
const BATCH_BYTES = 32e6;

export interface ClipJob {
  readonly clip: Clip;
  readonly length: number;
  readonly resting: readonly RowRange[];
  /** Not called if the decoder lacks the clip's codec. */
  done(measures: CameraMeasures): void;
}

interface Work {
  readonly decoder: FrameDecoder;
  readonly fps: number;
  readonly signal: AbortSignal | undefined;
  /** Learns that the decoder lacks a codec. */
  unsupported(error: Error): void;
}

async function probe(video: OpenedVideo, jobs: readonly ClipJob[], work: Work): Promise<void> {
  const { width, height, sizes, keyframes } = video.index;
  const probed = jobs.map((job) => {
    const frames = Array.from({ length: job.length }, (_, row) => frameOf(job.clip, row));
    const packets = {
      sizes: frames.map((frame) => sizes[frame] ?? 0),
      isKey: frames.map((frame) => keyframes[frame] === 1),
    };
    return { job, prober: new Prober(packets, job.resting, work.fps) };
  });
  const atOnce = Math.max(1, Math.floor(BATCH_BYTES / (3 * width * height)));
  const rooms: Uint8Array[] = [];
  const decoder = await work.decoder.open(video, "rgb24");
  try {
    for (;;) {
      const asked = groupBy(
        probed.flatMap(({ job, prober }) => prober.next().map((row) => ({ job, prober, row }))),
        ({ job, row }) => frameOf(job.clip, row),
      );
      if (asked.size === 0) break;
      const frames = [...asked.keys()].sort((a, b) => a - b);
      for (let start = 0; start < frames.length; start += atOnce) {
        work.signal?.throwIfAborted();
        const wanted = frames.slice(start, start + atOnce).map((frame, at) => {
          rooms[at] ??= new Uint8Array(3 * width * height);
          return { frame, pixels: rooms[at] };
        });
        await decoder.decode(wanted, work.signal);
        for (const { frame, pixels } of wanted) {
          const picture = thumbnailOf({ data: pixels, width, height, channels: 3 });
          for (const { prober, row } of asked.get(frame) ?? []) prober.add(row, picture);
        }
      }
    }
  } finally {
    await decoder.close();
  }
  for (const { job, prober } of probed) job.done(prober.measures());
}

/** Damage to one clip is a finding of its episode, and does not keep the others from being judged. */
async function probeEach(video: OpenedVideo, jobs: readonly ClipJob[], work: Work): Promise<void> {
  try {
    await probe(video, jobs, work);
  } catch (error) {
    work.signal?.throwIfAborted();
    if (hasCode(error, "CODEC_UNSUPPORTED")) return work.unsupported(error);
    if (!hasCode(error, "FRAME_UNDECODABLE")) throw error;
    if (jobs.length === 1)
      return jobs[0]?.done({ brightness: [], still: [], fault: error.message });
    for (const job of jobs) await probeEach(video, [job], work);
  }
}

export async function measureClips(jobs: readonly ClipJob[], work: Work): Promise<void> {
  const videos = groupBy(jobs, ({ clip }) => clip.video);
  await forEachConcurrently(videos, VIDEOS_AT_ONCE, async ([video, own]) => {
    const [index, source] = [await video.index(), await video.open()];
    try {
      await probeEach({ source, index }, own, work);
    } finally {
      await source.close();
    }
  });
}
