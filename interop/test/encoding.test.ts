import { cpSync, existsSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { bytesSource } from "@reelhouse/io";
import { createFile } from "@reelhouse/io/node";
import { indexMp4 } from "@reelhouse/media";
import { encodeMp4, encoderChoices, ffmpegEncoder, nativeEncoder } from "@reelhouse/media/node";
import { beforeAll, describe, expect, it } from "vitest";
import { askPeer, nodeAvFolder, peerProgram, runPeer } from "../../testing/peers/peers.ts";
import { TOP, writeRecording } from "../../testing/recordings/index.ts";
import { editAtRandom } from "./datasets/edit-model.ts";
import { judgeLabelled, REFERENCE_DATA, scratch, type Take, train } from "./datasets/studio.ts";

const { path, opening, exported } = scratch();
const ENCODERS = [
  await nativeEncoder({ folder: nodeAvFolder }),
  await ffmpegEncoder({ program: peerProgram("lerobot", "ffmpeg") }),
];
const ffmpeg = (words: string) => runPeer("lerobot", "ffmpeg", `-v error ${words}`.split(" "));
const X264 = "-c:v libx264 -g 12 -bf 3 -x264-params b-adapt=0:scenecut=0";
const X265 = "-c:v libx265 -g 12 -x265-params log-level=none:b-adapt=0:scenecut=0";

async function converted(folders: string[]): Promise<string[]> {
  const copies = folders.map((folder) => {
    const copy = path("converted");
    cpSync(folder, copy, { recursive: true });
    return copy;
  });
  return askPeer("lerobot", "lerobot_convert.py", copies);
}

describe("v2.1 exports", () => {
  const exports = new Map<string, Take[]>();

  // Seeded edits of recordings in AV1 and H.264.
  beforeAll(async () => {
    const warehouse = await opening;
    const folders = await askPeer("lerobot", "lerobot_record.py", [
      { folder: path("av1"), takes: "100:14,101:21,102:9,103:12,104:6,105:5" },
      {
        folder: path("h264"),
        takes: "300:34,301:18,302:11,303:9,304:6,305:2",
        codec: "h264",
        gop: 10,
      },
    ]);
    const recorded = await judgeLabelled(folders, { stats: false });
    const reports = [];
    for (const [at, folder] of folders.entries()) {
      const seed = Number(process.env.REELHOUSE_EDIT_SEED ?? 3) + at;
      const history = await editAtRandom(
        warehouse,
        `edited${at}`,
        [{ folder, takes: recorded[at] }],
        seed,
      );
      for (const [n, [ref, takes]] of [...history].slice(-2).entries()) {
        const options = { format: "v2.1", link: n === 1, encoders: [ENCODERS[n]] } as const;
        const report = await warehouse.export(ref, path(ref), options);
        reports.push(report.videos);
        const again = await warehouse.append(report.folder, ref.split("@")[0], { dryRun: true });
        expect(again.change).toMatch(/no new episode/);
        exports.set(report.folder, takes);
      }
    }
    expect(reports.some(({ encoded, cut }) => encoded > 0 && cut > 0)).toBe(true);
  });

  // Trims in open GOPs, other codecs and other clocks.
  beforeAll(async () => {
    const warehouse = await opening;
    const kinds = {
      "h264-open": `${X264}:open-gop=1 -video_track_timescale 90000`,
      "hevc-open": `${X265}:open-gop=1`,
      sound: `-f lavfi -i sine=d=1 ${X264}`,
      mp4v: "-c:v mpeg4 -g 12 -bf 2 -q:v 3",
      vp9: "-c:v libvpx-vp9 -g 12 -deadline realtime",
    };
    for (const [at, [name, settings]] of Object.entries(kinds).entries()) {
      const cameras = { [TOP]: { size: { width: 96, height: 64 } } };
      const takes = "1:28,2:28,3:28,4:28";
      const source = await writeRecording(path(name), { takes, format: "v2.1", cameras });
      const videos = join(source, "videos/chunk-000", TOP);
      for (const file of readdirSync(videos).map((leaf) => join(videos, leaf))) {
        await ffmpeg(`-i ${file} ${settings} ${file}.mp4`);
        renameSync(`${file}.mp4`, file);
      }
      await warehouse.import(source, name);
      const keeps = [
        [0, 28],
        [5, 20],
        [12, 28],
        [0, 14],
      ];
      for (const [episode, [start, end]] of keeps.entries()) {
        await warehouse.trim(name, { episodes: [episode], keep: { start, end } });
      }
      const tasks = (await (await warehouse.open(name)).episodes()).map(({ tasks }) => tasks[0]);
      exports.set(
        await exported(name, { format: "v2.1", encoders: [ENCODERS[at % 2]] }),
        keeps.map(([first, end], n) => ({
          take: n + 1,
          first,
          length: end - first,
          task: tasks[n],
        })),
      );
    }
  });

  // LeRobot's own H.264, with every episode trimmed to start between keyframes.
  beforeAll(async () => {
    if (!REFERENCE_DATA) return;
    const warehouse = await opening;
    await warehouse.import(join(REFERENCE_DATA, "lerobot/painted-h264"), "painted");
    await warehouse.trim("painted", { episodes: [0, 1, 2, 3], keep: { start: 7 } });
    const episodes = await (await warehouse.open("painted")).episodes();
    exports.set(
      await exported("painted", { format: "v2.1", encoders: [ENCODERS[1]] }),
      [
        [300, 28],
        [302, 34],
        [303, 10],
        [304, 31],
      ].map(([take, length], n) => ({ take, first: 7, length, task: episodes[n].tasks[0] })),
    );
  });

  it("are right in GR00T's lookups: decord by timestamp, and torchcodec by index", async () => {
    const verdicts = await askPeer("lerobot-v21", "lerobot_gr00t.py", [...exports.keys()]);
    expect(verdicts.flatMap(({ faults }) => faults)).toEqual([]);
    expect(verdicts.filter(({ read }) => read.torchcodec === 0)).toEqual([]);
    // All but the two in AV1.
    expect(verdicts.filter(({ read }) => read.decord > 0)).toHaveLength(exports.size - 2);
  });

  it("are right in LeRobot 0.3.3", async () => {
    expect(await judgeLabelled([...exports.keys()], { peer: "lerobot-v21" })).toEqual([
      ...exports.values(),
    ]);
  });

  it("pass LeRobot's converter, and are right afterwards", async () => {
    const folders = await converted([...exports.keys()]);
    expect(await judgeLabelled(folders, { stats: false })).toEqual([...exports.values()]);
  });
});

describe.each(ENCODERS)("a clip that $name encodes", (encoder) => {
  const BT709 = "setparams=colorspace=bt709:color_primaries=bt709:color_trc=bt709";
  const FIELDS = "codec_name,width,height,pix_fmt,color_range,color_space,color_primaries";
  const probe = (file: string) =>
    runPeer(
      "lerobot",
      "ffprobe",
      `-v error -show_entries stream=${FIELDS} -of csv ${file}`.split(" "),
    );

  it.each([
    ["full range", `-s 102x66 ${X264} -color_range pc`, 40],
    ["an odd size", `-vf scale=101:67,${BT709} -pix_fmt yuv444p ${X264}`, 40],
    ["10 bits", `-vf ${BT709} -pix_fmt yuv420p10le -c:v libsvtav1 -g 8 -preset 12`, 37],
    ["sound", `-f lavfi -i sine=d=1 -pix_fmt yuv420p ${X264}`, 40],
    ["depth", `-pix_fmt gray12le ${X265}:lossless=1:keyint=2`, Number.POSITIVE_INFINITY],
  ])("keeps %s", async (kind, settings, leastPsnr) => {
    const [source, target] = [`${path(kind)}.mp4`, `${path(kind)}.mp4`];
    await ffmpeg(`-f lavfi -i testsrc2=s=96x64:r=30:d=0.5 ${settings} ${source}`);
    const bytes = bytesSource(readFileSync(source));
    const index = await indexMp4(bytes);
    const frames = Uint32Array.from({ length: 10 }, (_, row) => row + 3);
    await encodeMp4({ source: bytes, index }, frames, await createFile(target), {
      fps: 30,
      choices: encoderChoices([encoder], index.codec, kind === "depth"),
      scratch: join(source, ".."),
    });
    expect(await probe(target)).toBe(await probe(source));
    const compare = "[0:v]trim=start_frame=3:end_frame=13,setpts=PTS-STARTPTS[a];[a][1:v]psnr=f=-";
    const report = await ffmpeg(`-i ${source} -i ${target} -lavfi ${compare} -an -f null -`);
    const ratios = Array.from(report.matchAll(/psnr_avg:(\S+)/g), ([, ratio]) =>
      Number(ratio.replace("inf", "Infinity")),
    );
    expect(ratios).toHaveLength(10);
    expect(Math.min(...ratios)).toBeGreaterThanOrEqual(leastPsnr);
  });
});

it.skipIf(!REFERENCE_DATA)(
  "a trimmed recording of a real robot trains in both formats",
  async () => {
    const warehouse = await opening;
    await warehouse.import(join(REFERENCE_DATA, "lerobot/g1-v2.1"), "g1");
    await warehouse.trim("g1", { episodes: [1], idle: true });
    await warehouse.trim("g1", { episodes: [1], keep: { start: 7, end: 60 } });
    const old = await warehouse.export("g1", path("g1"), { format: "v2.1" });
    expect(old.videos.encoded).toBe(1);
    for (const folder of [await exported("g1"), ...(await converted([old.folder]))]) {
      const output = path("training");
      await train(folder, output);
      expect(existsSync(join(output, "checkpoints/000003"))).toBe(true);
    }
  },
);
