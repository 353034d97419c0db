import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { promisify } from "node:util";
import { BytesSink, NotFoundError, UnsupportedError } from "@reelhouse/io";
import { cutMp4 } from "../cut/cut.ts";
import {
  type FrameDecoder,
  type OpenedVideo,
  type PixelFormat,
  undecodable,
  type WantedFrame,
} from "./decoder.ts";

export const INSTALL_FFMPEG = "install ffmpeg (`apt install ffmpeg`, `brew install ffmpeg`)";

/** Bounds the command line, and the MP4 that is held in memory. */
const FRAMES_AT_ONCE = 256;

interface Job {
  readonly program: string;
  readonly video: OpenedVideo;
  readonly format: PixelFormat;
  /** The option that stops ffmpeg from repeating frames to fill the gaps. */
  readonly rateOption: string;
}

/**
 * The `ffmpeg` program, on `PATH` unless named. It starts once for each video of a batch, which
 * makes it slow for small batches. Rejects with `DECODER_MISSING`.
 */
export async function ffmpegDecoder(options: { program?: string } = {}): Promise<FrameDecoder> {
  const { program = "ffmpeg" } = options;
  const { stdout } = await promisify(execFile)(program, ["-version"]).catch((cause: unknown) => {
    const absent = cause instanceof Error && "code" in cause && cause.code === "ENOENT";
    const message = `${program} ${absent ? "is not installed" : "does not run"}`;
    throw new NotFoundError("DECODER_MISSING", message, { hint: INSTALL_FFMPEG, cause });
  });
  const rateOption = /^ffmpeg version n?([2-4]\.|5\.0)/.test(stdout) ? "-vsync" : "-fps_mode";
  return {
    name: "ffmpeg",
    open: async (video, format) => ({
      async decode(frames, signal) {
        for (let start = 0; start < frames.length; start += FRAMES_AT_ONCE) {
          const some = frames.slice(start, start + FRAMES_AT_ONCE);
          await decodeOnce({ program, video, format, rateOption }, some, signal);
        }
      },
      close() {},
    }),
  };
}

/** Cuts out the packets that the frames need, so ffmpeg never seeks, and never opens a file. */
async function decodeOnce(job: Job, frames: readonly WantedFrame[], signal?: AbortSignal) {
  const { video } = job;
  const sink = new BytesSink();
  const ranges = frames.map(({ frame }) => ({ ...video, first: frame, count: 1 }));
  const cut = await cutMp4(ranges, sink, { fps: 30, signal });
  const byTime = new Map<number, WantedFrame[]>();
  for (const [i, wanted] of frames.entries()) {
    const time = (cut.ranges[i]?.firstFrame ?? 0) * cut.frameTicks;
    byTime.set(time, [...(byTime.get(time) ?? []), wanted]);
  }
  const times = [...byTime.keys()].sort((a, b) => a - b);

  const child = spawn(job.program, argumentsFor(job, times), { signal });
  const ended = once(child, "close");
  ended.catch(() => {});
  let complaint = "";
  child.stderr.on("data", (chunk: Buffer) => {
    complaint = (complaint + chunk).slice(0, 4096);
  });
  // If ffmpeg stops reading, its exit code says why.
  child.stdin.on("error", () => {}).end(sink.bytes());

  const frameBytes = frames[0]?.pixels.length ?? 0;
  let received = 0;
  for await (const chunk of child.stdout as AsyncIterable<Buffer>) {
    for (let at = 0; at < chunk.length; ) {
      const offset = received % frameBytes;
      const part = chunk.subarray(at, at + frameBytes - offset);
      const time = times[Math.floor(received / frameBytes)] ?? -1;
      for (const { pixels } of byTime.get(time) ?? []) pixels.set(part, offset);
      at += part.length;
      received += part.length;
    }
  }
  const [code] = await ended;
  if (code === 0 && received === times.length * frameBytes) return;
  const [failed] = byTime.get(times[Math.floor(received / frameBytes)] ?? -1) ?? frames;
  throw failure(video, failed?.frame ?? 0, complaint);
}

function argumentsFor({ format, rateOption }: Job, times: readonly number[]): string[] {
  return [
    ["-v", "error", "-xerror", "-copyts", "-noautorotate", "-f", "mp4", "-i", "pipe:0"],
    ["-map", "0:v:0", "-vf", `select='${oneOf(times)}'`, rateOption, "passthrough"],
    ["-pix_fmt", format === "rgb24" ? format : "gray12le", "-f", "rawvideo", "pipe:1"],
  ].flat();
}

/** A binary search, since FFmpeg limits how deep an expression may be. */
function oneOf(times: readonly number[]): string {
  if (times.length === 1) return `eq(pts,${times[0]})`;
  const half = times.length >> 1;
  return `if(lt(pts,${times[half]}),${oneOf(times.slice(0, half))},${oneOf(times.slice(half))})`;
}

function failure(video: OpenedVideo, frame: number, complaint: string): Error {
  if (/decoder.*not found|no decoder found|hardware accelerated AV1/i.test(complaint)) {
    const { codec } = video.index;
    return new UnsupportedError("CODEC_UNSUPPORTED", `this ffmpeg cannot decode ${codec} video`, {
      file: video.source.name,
      hint: `install a build of ffmpeg with ${codec === "av1" ? "libdav1d" : "that decoder"}`,
    });
  }
  const [line = ""] = complaint.replace(/\[[^\]]* @ \w+\] /g, "").split("\n");
  return undecodable(video, frame, line.trim() || "ffmpeg gave no picture of the stated size");
}
