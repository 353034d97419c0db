import { forEachConcurrently, NotFoundError, UnsupportedError } from "@reelhouse/io";
import { counted } from "@reelhouse/io/words";
import {
  decodeDelay,
  editJumps,
  isSelfContained,
  type Mp4Index,
  parameterSets,
  timescaleFor,
} from "@reelhouse/media";
import {
  type EncoderChoice,
  encoderChoices,
  findEncoders,
  INSTALL_ENCODER,
  librariesFor,
} from "@reelhouse/media/node";
import { isDepth } from "../model/depth.ts";
import { episodesNamed } from "../model/findings.ts";
import { type Info, videoKeys } from "../model/info.ts";
import { nominalTimestamps, replayLookup } from "../model/lookup.ts";
import type { Recording } from "../model/recording.ts";
import { Clocks, strideOf } from "./clocks.ts";
import { byVideo, clipsOf, type EpisodeClip, rangeOf } from "./episode-clips.ts";
import type { WriteFolderOptions } from "./options.ts";
import { extentOf } from "./placement.ts";
import { hasEvenSteps } from "./timestamps.ts";

const VIDEOS_AT_ONCE = 8;
/** LeRobot's default `tolerance_s`. */
const TOLERANCE = 1e-4;

/** What a camera's v2.1 files must share, since LeRobot's converter joins them by packet copy. */
export interface SharedTrack {
  readonly timescale: number;
  readonly delay: number;
  readonly repeatParameters: boolean;
  readonly soundInside: true;
}

export interface CameraPlan {
  readonly uses: readonly EpisodeClip[];
  /** The clips whose packets cannot give each row its frame, with their codecs. */
  readonly encoded: ReadonlyMap<EpisodeClip, string>;
  /** In v2.1, the clips whose MP4s go into the export as they are. */
  readonly whole: ReadonlySet<EpisodeClip>;
  readonly track?: SharedTrack;
  /** In v2.1, those of its files. */
  readonly codecs?: ReadonlySet<string>;
}

export interface VideoPlan {
  readonly clocks: Clocks;
  readonly cameras: ReadonlyMap<string, CameraPlan>;
  choicesFor(camera: string, codec: string): readonly EncoderChoice[];
}

/** Decides which clips must be encoded, whether or not an encoder can. */
export async function planCameras(recording: Recording, info: Info, signal?: AbortSignal) {
  const fileEach = info.codebaseVersion !== "v3.0";
  const clocks = new Clocks(recording, fileEach);
  const cameras = new Map<string, CameraPlan>();
  for (const camera of videoKeys(recording.info)) {
    const uses = clipsOf(recording, camera);
    const plan = fileEach ? planFileEach(uses, info.fps, signal) : planShared(uses, clocks);
    cameras.set(camera, await plan);
  }
  return { clocks, cameras };
}

/** Plans every camera, and refuses what cannot be exported. Writes nothing. */
export async function planVideos(
  recording: Recording,
  info: Info,
  options: WriteFolderOptions,
): Promise<VideoPlan> {
  const fileEach = info.codebaseVersion !== "v3.0";
  const named = (episodes: Iterable<number>) =>
    episodesNamed(
      [...new Set(episodes)].sort((a, b) => a - b).map((at) => options.numbers?.[at] ?? at),
    );
  if (fileEach) refuseLongEpisodes(recording, named);
  const { clocks, cameras } = await planCameras(recording, info, options.signal);

  const clips = [...cameras].flatMap(([camera, { encoded }]) =>
    [...encoded].map(([{ episode }, codec]) => ({ camera, episode, codec })),
  );
  const encoders = clips.length > 0 ? (options.encoders ?? (await findEncoders())) : [];
  // Depth codes are distances, which any loss would change.
  const lossless = (camera: string) => isDepth(info.features.get(camera));
  const choicesFor = (camera: string, codec: string) =>
    encoderChoices(encoders, codec, lossless(camera));
  const stuck = clips.filter(({ camera, codec }) => choicesFor(camera, codec).length === 0);
  if (stuck.length === 0) return { clocks, cameras, choicesFor };

  const wanted = stuck.map(
    ({ camera, codec }) => librariesFor(codec, lossless(camera))[0]?.library,
  );
  const install =
    encoders.length > 0 ? `install an ffmpeg that has ${listed(wanted)}` : INSTALL_ENCODER;
  const ways = [
    !wanted.includes(undefined) && install,
    fileEach && "export as v3.0",
    "leave them out with --episodes or --without",
  ];
  throw new NotFoundError(
    "ENCODER_MISSING",
    `${counted(stuck.length, "clip")} of ${named(stuck.map(({ episode }) => episode))} must be ` +
      "encoded to have one frame for each row, and there is no encoder for " +
      listed(stuck.map(({ codec }) => codec)),
    {
      details: [`cameras: ${listed(stuck.map(({ camera }) => camera))}`],
      hint: ways.filter(Boolean).join("; or "),
    },
  );
}

const listed = (names: readonly (string | undefined)[]) => [...new Set(names)].join(", ");

/** LeRobot 0.3.3 checks, in float32, that rows are one period apart. */
function refuseLongEpisodes({ episodes, info }: Recording, named: (all: number[]) => string): void {
  const long = [...episodes.entries()].flatMap(([episode, { length }]) =>
    hasEvenSteps(nominalTimestamps(length, info.fps), info.fps) ? [] : episode,
  );
  if (long.length === 0) return;
  throw new UnsupportedError(
    "TOLERANCE_EXCEEDED",
    `LeRobot 0.3.3 would refuse ${named(long)}: past 1,024 s, float32 timestamps are not evenly ` +
      "spaced to within 0.0001 s",
    { hint: "export as v3.0, or trim those episodes, or leave them out with --episodes" },
  );
}

/** v3.0: a clip is encoded only if no constant rate reaches its rows' frames, or an edit splits them. */
async function planShared(uses: readonly EpisodeClip[], clocks: Clocks): Promise<CameraPlan> {
  const encoded = new Map<EpisodeClip, string>();
  await forEachConcurrently(byVideo(uses), VIDEOS_AT_ONCE, async ([video, own]) => {
    const index = await video.index();
    const jumps = editJumps(index);
    for (const use of own) {
      const { first, count } = extentOf(use.clip, use.length);
      const split = jumps.some((frame) => frame > first && frame < first + count);
      const uneven =
        strideOf(use) === undefined && (await clocks.rateFor(use, index)) === undefined;
      if (split || uneven) encoded.set(use, index.codec);
    }
  });
  return { uses, encoded, whole: new Set() };
}

/** v2.1: packet i of each file must be row i, since GR00T's readers ignore an edit list. */
async function planFileEach(
  uses: readonly EpisodeClip[],
  fps: number,
  signal: AbortSignal | undefined,
): Promise<CameraPlan> {
  const encoded = new Map<EpisodeClip, string>();
  const codecs = new Set<string>();
  const copied = new Map<EpisodeClip, ReturnType<typeof trackOf> & { intact: boolean }>();
  await forEachConcurrently(byVideo(uses), VIDEOS_AT_ONCE, async ([video, own]) => {
    const index = await video.index();
    const track = trackOf(index);
    codecs.add(index.codec);
    for (const use of own) {
      signal?.throwIfAborted();
      if (extentOf(use.clip, use.length).dense && (await isSelfContained(rangeOf(use, index)))) {
        copied.set(use, { ...track, intact: own.length === 1 && isRowByRow(index, use, fps) });
      } else encoded.set(use, index.codec);
    }
  });

  const tracks = uses.flatMap((use) => copied.get(use) ?? []);
  const stated = tracks[0]?.timescale ?? 1;
  const delay = tracks.reduce((most, track) => Math.max(most, track.delay), 0);
  const repeatParameters =
    tracks.some(({ parameters }) => parameters !== tracks[0]?.parameters) ||
    (encoded.size > 0 && tracks.some(({ parameters }) => parameters));
  const wholeAt = (timescale: number) =>
    uses.filter((use) => {
      const own = copied.get(use);
      return own?.intact && own.timescale === timescale && own.delay === delay && !repeatParameters;
    });
  const untouched = wholeAt(stated).length === uses.length;
  const timescale = untouched ? stated : timescaleFor(fps, stated);
  // An encoder's sound starts before time 0, and would overlap that of the cut before it.
  const whole = wholeAt(timescale).filter((use) => untouched || !copied.get(use)?.hasSound);
  const track = { timescale, delay, repeatParameters, soundInside: true } as const;
  return { uses, encoded, whole: new Set(whole), track, codecs };
}

/** `parameters` are those that a join by packet copy would lose: HEVC's. */
function trackOf(index: Mp4Index) {
  const parameters = Buffer.from(parameterSets(index)).toString("base64");
  return {
    timescale: index.timescale,
    delay: decodeDelay(index),
    parameters,
    hasSound: index.hasSound,
  };
}

/** Whether an MP4 holds nothing but the clip, and shows frame i at `i / fps`. */
function isRowByRow(index: Mp4Index, use: EpisodeClip, fps: number): boolean {
  const { endPts, timescale, packetCount } = index;
  if (index.truncated || index.leadingFrames > 0 || packetCount !== use.length) return false;
  if (index.frameCount !== use.length) return false;
  if (Math.abs(endPts / timescale - use.length / fps) >= TOLERANCE) return false;
  const start = { fromTimestamp: 0, frames: 0 };
  return !replayLookup(index, start, nominalTimestamps(use.length, fps));
}
