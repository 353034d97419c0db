import { readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runPeer } from "../../../testing/peers/peers.ts";
import { writeRecording } from "../../../testing/recordings/index.ts";

const ROWS = 24;
const H264 = "-c:v libx264 -g 10 -bf 3 -x264-params b-adapt=0:scenecut=0";
const CLOSED_H264 = `-c:v libx264 -g ${ROWS / 2} -x264-params bframes=0:scenecut=0`;
const HEVC = "-c:v libx265 -x265-params log-level=none:keyint=8:min-keyint=8:bframes=3";
const AV1 = "-c:v libsvtav1 -preset 12";

interface Film {
  /** FFmpeg's options for each episode. */
  readonly encoders: readonly string[];
  readonly size?: string;
  /** Frames a second; the rows have 30. */
  readonly rate?: number;
  /** Frames at the start that an edit list hides. */
  readonly hidden?: number;
  /** Makes the first episode of its own first half and the last one's, by packet copy. */
  readonly spliced?: boolean;
  /** The MP4's rotation in degrees, which torchcodec applies from 0.11 on. */
  readonly rotation?: number;
}

const film = (size: string, ...encoders: string[]): Film => ({ size, encoders });

/** Each is a camera. torchcodec turns a width that 32 divides into RGB in another way. */
const FILMS: Record<string, Film> = {
  "open-h264": film("96x64", `${H264}:open-gop=1`),
  "open-hevc": film("96x64", `${HEVC}:open-gop=1`),
  "long-av1": film("96x64", `${AV1} -g 16`),
  vp9: film("96x64", "-c:v libvpx-vp9 -g 9 -deadline realtime"),
  mpeg4: film("96x64", "-c:v mpeg4 -g 12 -bf 2"),
  "full-range-av1": film("96x64", `${AV1} -g 2 -color_range pc`),
  "full-range-av1-narrow": film("100x66", `${AV1} -g 2 -color_range pc`),
  "full-range-h264": film("96x64", `${H264} -pix_fmt yuvj420p`),
  bt709: film("96x64", `${H264} -colorspace bt709`),
  "bt709-narrow": film("90x62", `${H264} -colorspace bt709`),
  "ten-bit": film("96x64", `${AV1} -g 2 -pix_fmt yuv420p10le`),
  "ten-bit-narrow": film("100x66", `${HEVC} -pix_fmt yuv420p10le -colorspace bt2020nc`),
  // From this size on, pictures are decoded on threads and kept in planes.
  large: film("162x122", H264),
  "odd-444": film("97x65", `${H264} -pix_fmt yuv444p`),
  "odd-420": film("97x65", "-c:v libvpx-vp9 -g 9 -deadline realtime"),
  "wide-422": film("96x64", `${H264} -pix_fmt yuv422p`),
  grey: film("96x64", `${HEVC} -pix_fmt gray`),
  "several-setups": film("96x64", `${H264}:cabac=0`, `${AV1} -g 2`, `${H264} -crf 35`),
  "spliced-h264": { encoders: [CLOSED_H264, CLOSED_H264, `${CLOSED_H264}:cabac=0`], spliced: true },
  "edit-list": { encoders: [H264], hidden: 4 },
  "twice-the-rate": { encoders: [H264], rate: 60 },
  "turned-left": { encoders: [`${AV1} -g 2 -color_range pc`], rotation: 90 },
  "turned-right": { ...film("162x122", H264), rotation: -90 },
  "upside-down": { encoders: [H264], rotation: 180 },
};

async function rotate(video: string, degrees: number): Promise<void> {
  const copy = ["-display_rotation", String(degrees), "-i", video, "-c", "copy"];
  await runPeer("lerobot", "ffmpeg", ["-v", "error", ...copy, `${video}.mp4`]);
  renameSync(`${video}.mp4`, video);
}

/** Its second keyframe brings other parameter sets, which stay in a decoder that is only flushed. */
async function splice(camera: string): Promise<void> {
  const parts = [0, 2].map((episode) => `file '${camera}-${episode}.mp4'\noutpoint ${ROWS / 60}\n`);
  writeFileSync(`${camera}.txt`, parts.join(""));
  const copy = ["-f", "concat", "-safe", "0", "-i", `${camera}.txt`, "-c", "copy"];
  await runPeer("lerobot", "ffmpeg", ["-v", "error", ...copy, `${camera}.mp4`]);
  renameSync(`${camera}.mp4`, `${camera}-0.mp4`);
  rmSync(`${camera}.txt`);
}

/** Writes a v2.1 folder of three episodes, with a camera for each kind of video. */
export async function writeOddVideos(
  folder: string,
  films = FILMS,
  timestamp?: (row: number) => number,
): Promise<string> {
  const takes = `1:${ROWS},2:${ROWS},3:${ROWS}`;
  await writeRecording(folder, { takes, format: "v2.1", cameras: {}, timestamp });
  const infoPath = join(folder, "meta/info.json");
  const info = JSON.parse(readFileSync(infoPath, "utf8"));
  info.video_path = "{video_key}-{episode_index}.mp4";
  const words = (text: string) => text.split(" ");
  const [inputs, outputs] = [[], []] as string[][];
  for (const [name, { encoders, size = "96x64", rate = 30, hidden = 0 }] of Object.entries(films)) {
    const [width, height] = size.split("x").map(Number);
    const camera = `observation.images.${name}`;
    info.features[camera] = { dtype: "video", shape: [height, width, 3], names: null };
    for (const episode of [0, 1, 2]) {
      const scene = `testsrc=s=${size}:r=${rate},hue=h=${episode * 100}+t*400,format=yuv420p`;
      const encoder = encoders[episode % encoders.length];
      const target = join(folder, `${camera}-${episode}.mp4`);
      const frames = (ROWS * rate) / 30 + hidden;
      outputs.push(...words(`-map ${inputs.length / 4} -frames:v ${frames} ${encoder}`));
      inputs.push("-f", "lavfi", "-i", scene);
      // Frames before time 0 are those that an edit list hides.
      outputs.push(...(hidden ? ["-output_ts_offset", String(-hidden / rate)] : []), target);
    }
  }
  await runPeer("lerobot", "ffmpeg", ["-v", "error", ...inputs, ...outputs]);
  for (const [name, { spliced, rotation }] of Object.entries(films)) {
    const camera = join(folder, `observation.images.${name}`);
    if (spliced) await splice(camera);
    if (rotation) for (const at of [0, 1, 2]) await rotate(`${camera}-${at}.mp4`, rotation);
  }
  writeFileSync(infoPath, JSON.stringify(info));
  return folder;
}

/** Rows by the wall clock, which an export must retime, and footage faster than they are. */
export function writeUnevenClocks(folder: string): Promise<string> {
  const films = { steady: { encoders: [H264] }, fast: { encoders: [`${AV1} -g 2`], rate: 50 } };
  return writeOddVideos(folder, films, (row) => row / 30 + (row % 3) * 0.004);
}
