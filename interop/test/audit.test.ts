// Cameras that freeze or go dark in video from real encoders, under both decoders.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join, relative } from "node:path";
import { auditFolder } from "@reelhouse/lerobot";
import { ffmpegDecoder, nativeDecoder } from "@reelhouse/media/node";
import { describe, expect, it, vi } from "vitest";
import { jsonOf, reelhouse, scratchFolder } from "../../testing/cli/run.ts";
import { writeMotion } from "../../testing/motion/folders.ts";
import { lengthOf, newTake, newTask, ROBOTS } from "../../testing/motion/robots.ts";
import { nodeAvFolder, peerProgram, runPeer } from "../../testing/peers/peers.ts";
import { Random } from "../../testing/random.ts";
import { TOP } from "../../testing/recordings/index.ts";
import { describeReference } from "../../testing/reference.ts";

const ENCODERS = {
  "AV1 as LeRobot writes it": "-c:v libsvtav1 -g 2 -crf 30 -preset 12",
  "H.264 with B-frames": "-c:v libx264 -preset veryfast",
  "H.264 of keyframes only": "-c:v libx264 -preset veryfast -g 1",
};

const frozen = (first: number, last: number) =>
  `split[a][b];[a][b]freezeframes=first=${first}:last=${last}:replace=${first}`;
const dark = (first: number, last: number, more = "") => {
  const when = `enable='between(n,${first},${last})'`;
  return `lutyuv=y=16+(val-16)/8:u=128:v=128:${when}${more && `,${more}:${when}`}`;
};

function encode(input: string[], filter: string, encoder: string, target: string) {
  const output = ["-vf", filter, "-pix_fmt", "yuv420p", ...encoder.split(" "), target];
  return runPeer("lerobot", "ffmpeg", ["-v", "error", "-y", ...input, ...output]);
}

async function cameraFindings(folder: string, native = true) {
  vi.stubEnv("REELHOUSE_CACHE", scratchFolder());
  const decoder = native
    ? await nativeDecoder({ folder: nodeAvFolder })
    : await ffmpegDecoder({ program: peerProgram("lerobot", "ffmpeg") });
  const { episodes, warnings } = await auditFolder(folder, { decoder });
  expect(warnings).toEqual([]);
  return episodes.map(({ findings }) =>
    findings.flatMap(({ code, start, end }) => (/^CAMERA/.test(code) ? [[code, start, end]] : [])),
  );
}

/** Within a third of a second. */
const near = (frame: number) => expect.toSatisfy((found) => Math.abs(found - frame) <= 10);

describe("audit of cameras", () => {
  it.each(Object.entries(ENCODERS))("finds their faults in %s", async (_, encoder) => {
    const [robot, random] = [ROBOTS["a held command"], new Random(1)];
    const task = newTask(robot, random);
    const takes = random.times(8, (at) =>
      newTake(robot, task, random, { slowness: 0.6, rests: [at === 1 ? 2 : 0.2, 0, 0.2] }),
    );
    const lengths = takes.map(lengthOf);
    const cameras = { [TOP]: { size: { width: 144, height: 96 } } };
    const folder = await writeMotion(scratchFolder(), takes, { format: "v2.1", cameras });
    // In episode 1 the robot is as still as the picture.
    const faults = ["null", frozen(0, 55), frozen(0, 999), frozen(70, 115), dark(0, 999)];
    faults.push(dark(100, 135, "noise=alls=12:allf=t"), "null", "null");
    for (const [at, fault] of faults.entries()) {
      const scene = `testsrc2=s=144x96:r=30,noise=alls=4:allf=t,trim=start_frame=${9 * at}:end_frame=${9 * at + (lengths[at] ?? 0)},setpts=PTS-STARTPTS`;
      const target = join(folder, `videos/chunk-000/${TOP}/episode_00000${at}.mp4`);
      await encode(["-f", "lavfi", "-i", scene], fault, encoder, target);
    }
    const found = await cameraFindings(folder);
    expect(found).toEqual([
      [],
      [],
      [["CAMERA_FROZEN", near(0), lengths[2]]],
      [["CAMERA_FROZEN", near(70), near(116)]],
      [["CAMERA_DARK", 0, lengths[4]]],
      [["CAMERA_DARK", near(100), near(136)]],
      [],
      [],
    ]);
    if (encoder.includes("av1")) expect(await cameraFindings(folder, false)).toEqual(found);
  });

  /** Three takes, of which the first and the last have the fault. */
  async function filmed(fault: string) {
    const [robot, random] = [ROBOTS["a held command"], new Random(1)];
    const task = newTask(robot, random);
    const takes = random.times(3, () => newTake(robot, task, random, { slowness: 0.4 }));
    const cameras = { [TOP]: { size: { width: 144, height: 96 } } };
    const folder = await writeMotion(scratchFolder(), takes, { format: "v2.1", cameras });
    const videos = takes.map((_, at) =>
      join(folder, `videos/chunk-000/${TOP}/episode_00000${at}.mp4`),
    );
    for (const [at, take] of takes.entries()) {
      const scene = `testsrc2=s=144x96:r=30,trim=end_frame=${lengthOf(take)}`;
      const encoder = "-c:v libx264 -preset veryfast -g 2 -crf 30";
      await encode(["-f", "lavfi", "-i", scene], at === 1 ? "null" : fault, encoder, videos[at]);
    }
    return { folder, videos };
  }

  it.each([
    ["CAMERA_FROZEN", frozen(0, 999)],
    ["CAMERA_FROZEN", frozen(40, 80)],
    ["CAMERA_DARK", "lutyuv=y=16:u=128:v=128"],
  ])(
    "gives %s to most episodes, if one shows that the camera can work: %s",
    async (code, fault) => {
      const found = await cameraFindings((await filmed(fault)).folder);
      expect(found.map((own) => own.map(([one]) => one))).toEqual([[code], [], [code]]);
    },
  );

  it("flags the episode whose video cannot be decoded, and judges the others", async () => {
    const { folder, videos } = await filmed(dark(0, 999));
    const bytes = readFileSync(videos[0]);
    const [start, end] = [bytes.indexOf("mdat") + 4, bytes.indexOf("moov") - 4];
    for (let at = start; at < end; at += 4 + bytes.readUInt32BE(at)) {
      bytes.fill(0xff, at + 5, at + 4 + bytes.readUInt32BE(at));
    }
    writeFileSync(videos[0], bytes);
    const found = await cameraFindings(folder, false);
    expect(found.map((own) => own.map(([code]) => code))).toEqual([
      ["CAMERA_UNDECODABLE"],
      [],
      ["CAMERA_DARK"],
    ]);
  });

  it("judges them once a decoder is installed, and says so until then", async () => {
    const folder = new URL("../../examples/recordings/monday", import.meta.url).pathname;
    const args = ["audit", folder, "--json"];
    const env = { REELHOUSE_CACHE: scratchFolder(), PATH: scratchFolder() };
    const without = await reelhouse(args, { env });
    expect(JSON.parse(without.stderr).warning.code).toBe("CAMERAS_NOT_JUDGED");
    expect(jsonOf(args, without)[0]).toMatchObject({ cameras_judged: false, brightness: null });
    const PATH = [dirname(peerProgram("lerobot", "ffmpeg")), env.PATH].join(delimiter);
    const judged = await reelhouse(args, { env: { ...env, PATH } });
    expect(judged.stderr).toBe("");
    expect(jsonOf(args, judged)[0]).toMatchObject({ cameras_judged: true, flags: [] });
  });
});

describeReference("audit of real cameras", (root) => {
  const [av1, h264] = Object.values(ENCODERS) as [string, string];
  it.each([
    ["gr00t-v2.0", av1, frozen(150, 210), ["CAMERA_FROZEN", near(150), near(211)]],
    ["gr00t-v2.0", h264, frozen(0, 999), ["CAMERA_FROZEN", near(0), 470]],
    ["gr00t-v2.0", h264, dark(300, 360), ["CAMERA_DARK", near(300), near(361)]],
    ["g1-v2.1", h264, frozen(90, 150), ["CAMERA_FROZEN", near(90), near(151)]],
  ])(
    "finds a fault in one episode of %s, with %s and %s",
    async (name, encoder, fault, finding) => {
      const [source, folder] = [join(root, "lerobot", name), scratchFolder()];
      const files = readdirSync(source, { recursive: true, withFileTypes: true });
      const paths = files
        .filter((one) => one.isFile())
        .map((one) => join(one.parentPath, one.name));
      for (const path of paths) {
        const copy = join(folder, relative(source, path));
        mkdirSync(dirname(copy), { recursive: true });
        if (path.endsWith("1.mp4")) await encode(["-i", path], fault, encoder, copy);
        else writeFileSync(copy, readFileSync(path));
      }
      const found = await cameraFindings(folder);
      expect(found).toEqual(found.map((_, at) => (at === 1 ? [finding] : [])));
    },
  );
});
