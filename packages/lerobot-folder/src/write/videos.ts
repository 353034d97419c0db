import { forEachConcurrently } from "@reelhouse/io";
import { counted } from "@reelhouse/io/words";
import {
  type CutOptions,
  type CutResult,
  cutMp4,
  type FrameRange,
  joinKey,
  type Mp4Index,
} from "@reelhouse/media";
import { episodesNamed } from "../model/findings.ts";
import type { RecordedVideo, Recording } from "../model/recording.ts";
import { type EncodedClip, encodeClips } from "./encoded-clips.ts";
import { byVideo, type EpisodeClip, missesSeeks, rangeOf, unusedFrames } from "./episode-clips.ts";
import { fileLimit } from "./info.ts";
import type { RewriteLog } from "./options.ts";
import type { Output } from "./output.ts";
import { type ClipPlacement, place, Timelines } from "./placement.ts";
import type { CameraPlan, VideoPlan } from "./video-plan.ts";
import type { WholeVideo } from "./whole-videos.ts";

/** In v3.0, an MP4 of one episode and under this size is joined with its neighbours. */
const SMALL_BYTES = 8 << 20;
/** Past 1,024 s, a float32 step is more than LeRobot's tolerance. The rest is room for lead-out. */
const MAX_SECONDS = 1000;
const CAMERAS_AT_ONCE = 4;
const CLIPS_AT_ONCE = 4;

type Range = FrameRange & { readonly fps: number };

interface Part {
  readonly use: EpisodeClip;
  readonly range: Range;
  /** Its place in the original file, if that file could go into the export unchanged. */
  readonly whole?: ClipPlacement | undefined;
}

/** Parts that are going to share a file. */
interface JoinedVideo {
  readonly file: number;
  readonly parts: [Part, ...Part[]];
  /** What another MP4's footage must match to join; undefined if none may. */
  key: string | undefined;
  mixed: boolean;
  seconds: number;
  bytes: number;
}

/** What makes the files that are not copied whole. */
export interface VideoMaker {
  cut(ranges: readonly FrameRange[], path: string, options: CutOptions): Promise<CutResult>;
  encode: typeof encodeClips;
}

export const writingTo = (output: Output, rewrites?: RewriteLog): VideoMaker => ({
  cut: async (ranges, path, options) => cutMp4(ranges, await output.create(path), options),
  encode: (clips, plan, _, onClip) => encodeClips(clips, plan, output, onClip, rewrites),
});

/** Decides where every clip goes, and writes the files that need cutting or encoding. */
export class VideoExport {
  /** By camera, then by episode. */
  readonly placements = new Map<string, ClipPlacement[]>();
  /** Still to be copied or linked. */
  readonly whole: WholeVideo[] = [];
  readonly encoded: EncodedClip[] = [];
  cutFiles = 0;
  readonly #timelines = new Timelines();
  readonly #forced = { frames: 0, episodes: new Set<number>() };
  readonly #silenced = new Set<number>();
  readonly #openGops = new Set<number>();
  #linkedUnused = 0;
  #placed = 0;

  constructor(
    private readonly recording: Recording,
    private readonly plan: VideoPlan,
    private readonly output: Output,
    private readonly links: (video: RecordedVideo) => boolean,
    private readonly maker = writingTo(output),
  ) {}

  get extraFrames(): number {
    return this.#forced.frames + this.#linkedUnused;
  }

  async run(): Promise<void> {
    const { plan, output } = this;
    for (const camera of plan.cameras.keys()) this.placements.set(camera, []);
    await forEachConcurrently(plan.cameras, CAMERAS_AT_ONCE, ([camera, own]) =>
      own.track ? this.#fileEach(camera, own) : this.#sharedFiles(camera, own),
    );
    await this.maker.encode(this.encoded, plan, output, ({ camera, use, file }, result) => {
      this.#settleCut(camera, { ...use, clip: { ...use.clip, frames: 0 } }, file, result, 0);
    });
    this.#report();
  }

  /** v2.1: every clip is a file of its own, whose frame i is row i. */
  #fileEach(camera: string, { uses, encoded, whole, track }: CameraPlan): Promise<void> {
    const { fps } = this.output.info;
    return forEachConcurrently(byVideo(uses), CLIPS_AT_ONCE, async ([video, own]) => {
      const index = await video.index();
      for (const use of own) {
        const file = use.episode;
        if (encoded.has(use)) this.encoded.push({ camera, use, file });
        else if (whole.has(use)) {
          const timeline = this.#timelines.ofIndex(index);
          const windows = [{ from: 0, to: use.length / fps }] as const;
          this.#keepWhole(camera, video, file, [[use, { file, timeline, frames: 0, windows }]]);
        } else
          await this.#cut(camera, file, [{ use, range: { ...rangeOf(use, index), fps } }], track);
      }
    });
  }

  /** v3.0: an MP4 stays as it is if it can; the other clips are cut and joined, in episode order. */
  async #sharedFiles(camera: string, { uses, encoded }: CameraPlan): Promise<void> {
    const groups = byVideo(uses);
    const loadIndex = readAhead([...groups.keys()]);
    const cutting = new Map<RecordedVideo, Mp4Index>();
    let files = 0;
    let joined: JoinedVideo | undefined;

    for (const use of uses) {
      this.output.signal.throwIfAborted();
      const { video } = use.clip;
      const own = groups.get(video) ?? [];
      let whole: ClipPlacement | undefined;
      if (use === own[0]) {
        const index = await loadIndex();
        const linked = this.links(video);
        const placed =
          this.#plays(camera, index) && !own.some((one) => encoded.has(one))
            ? await this.#inPlace(index, own, linked)
            : undefined;
        if (placed && (linked || own.length > 1 || video.size >= SMALL_BYTES)) {
          if (joined) await this.#finish(camera, joined);
          joined = undefined;
          this.#keepWhole(camera, video, files++, placed);
        } else cutting.set(video, index);
        whole = placed?.[0]?.[1];
      }

      const index = cutting.get(video);
      if (!index) continue;
      if (use === own.at(-1)) cutting.delete(video);
      if (encoded.has(use)) {
        if (joined) await this.#finish(camera, joined);
        joined = undefined;
        this.encoded.push({ camera, use, file: files++ });
        continue;
      }
      const part = { use, range: await this.#rangeOf(use, index), whole };
      // Without its open keyframes, a seek decodes from the file's start: keep that one episode.
      const alone = this.#missesSeeks(camera, index);
      const key = alone ? undefined : await joinKey(part.range);
      if (joined && !alone && this.#join(joined, part, key)) continue;
      if (joined) await this.#finish(camera, joined);
      joined = { file: files++, parts: [part], key, mixed: false, ...costOf(part.range, false) };
    }
    if (joined) await this.#finish(camera, joined);
  }

  async #rangeOf(use: EpisodeClip, index: Mp4Index): Promise<Range> {
    const fps = (await this.plan.clocks.rateFor(use, index)) ?? index.averageFps;
    return { ...rangeOf(use, index), fps };
  }

  #missesSeeks(camera: string, index: Mp4Index): boolean {
    return missesSeeks(index, this.output.info, camera);
  }

  #plays(camera: string, index: Mp4Index): boolean {
    return !index.truncated && !this.#missesSeeks(camera, index);
  }

  /** The clips' places in their own MP4, if the export can hold that MP4 unchanged. */
  async #inPlace(index: Mp4Index, uses: readonly EpisodeClip[], linked: boolean) {
    const unused = unusedFrames(index, uses);
    if (unused > 0 && !linked) return undefined;
    const timeline = this.#timelines.ofIndex(index);
    const placed = uses.map((use) => {
      const stated = { from: use.clip.fromTimestamp, to: use.clip.toTimestamp };
      return [use, place(use.clip, use.length, { file: 0, timeline, shift: 0, stated })] as const;
    });
    if (!(await this.plan.clocks.reaches(placed))) return undefined;
    this.#linkedUnused += unused;
    return placed;
  }

  #join(joined: JoinedVideo, part: Part, key: string | undefined): boolean {
    const { range } = part;
    const { range: last } = joined.parts.at(-1) ?? joined.parts[0];
    const continues = last.index === range.index && range.first === last.first + last.count;
    const alike = key !== undefined && key === joined.key;
    const { seconds, bytes } = costOf(range, continues);
    const fits =
      joined.seconds + seconds <= MAX_SECONDS &&
      joined.bytes + bytes <= fileLimit(this.output.info, "video_files_size_in_mb");
    if (!fits || range.fps !== last.fps || !(alike || (continues && !joined.mixed))) return false;
    joined.parts.push(part);
    joined.mixed ||= last.index !== range.index;
    if (!alike) joined.key = undefined;
    joined.seconds += seconds;
    joined.bytes += bytes;
    return true;
  }

  async #finish(camera: string, { file, parts, seconds }: JoinedVideo): Promise<void> {
    const [{ use, whole }] = parts;
    if (whole && parts.length === 1) this.#keepWhole(camera, use.clip.video, file, [[use, whole]]);
    // From exactly 0, a row's float32 timestamp and its frame's time round alike, however late.
    else await this.#cut(camera, file, parts, { exact: seconds > MAX_SECONDS });
  }

  #keepWhole(
    camera: string,
    video: RecordedVideo,
    file: number,
    placed: readonly (readonly [EpisodeClip, ClipPlacement])[],
  ): void {
    const path = this.output.videoPath(camera, file);
    this.output.paths.add(path);
    this.whole.push({ video, path });
    for (const [use, placement] of placed) this.#settle(camera, use, { ...placement, file });
  }

  async #cut(
    camera: string,
    file: number,
    parts: readonly Part[],
    options?: CutOptions,
  ): Promise<void> {
    const { output } = this;
    const ranges = parts.map(({ range }) => range);
    const open = ranges.some(({ index }) => this.#missesSeeks(camera, index));
    const result = await this.maker.cut(ranges, output.videoPath(camera, file), {
      ...options,
      fps: ranges[0]?.fps,
      listOpenKeyframes: !open,
      signal: output.signal,
    });
    output.bytes += result.size;
    this.cutFiles++;
    for (const [i, { use, range }] of parts.entries()) {
      const { firstFrame = 0, leadIn = 0, leadOut = 0 } = result.ranges[i] ?? {};
      this.#settleCut(camera, use, file, result, firstFrame - range.first);
      this.#forced.frames += leadIn + leadOut;
      if (leadIn + leadOut > 0) this.#forced.episodes.add(use.episode);
      if (open) this.#openGops.add(use.episode);
    }
  }

  #settleCut(
    camera: string,
    use: EpisodeClip,
    file: number,
    result: CutResult,
    shift: number,
  ): void {
    const timeline = this.#timelines.ofCut(result);
    this.#settle(camera, use, place(use.clip, use.length, { file, timeline, shift }));
    if (result.sound === "dropped") this.#silenced.add(use.episode);
  }

  #settle(camera: string, { episode }: EpisodeClip, placement: ClipPlacement): void {
    const placements = this.placements.get(camera) ?? [];
    placements[episode] = placement;
    const total = this.placements.size * this.recording.episodes.length;
    this.output.progress({ phase: "arranging video", done: ++this.#placed, total, unit: "clips" });
  }

  #report(): void {
    const named = (episodes: Set<number>) => episodesNamed([...episodes].sort((a, b) => a - b));
    if (this.#forced.frames > 0) {
      this.output.warn(
        "FOOTAGE_KEPT",
        `kept ${counted(this.#forced.frames, "unused frame")} around ` +
          `${named(this.#forced.episodes)}, since frames that are used refer to them`,
        "LeRobot never loads them; a v2.1 export has none",
      );
    }
    if (this.#linkedUnused > 0) {
      this.output.warn(
        "FOOTAGE_LINKED",
        `the linked videos still hold ${counted(this.#linkedUnused, "frame")} that no episode uses`,
        "LeRobot never loads them; to cut them out before sharing, export without --link",
      );
    }
    if (this.#openGops.size > 0) {
      this.output.warn(
        "OPEN_GOP",
        `the video of ${named(this.#openGops)} has open GOPs, in which LeRobot's seeks miss frames; ` +
          "it is now decoded from an earlier keyframe, which is right but slower",
        "for faster loading, encode with closed GOPs",
      );
    }
    for (const [camera, { codecs = [] }] of this.plan.cameras) {
      const names = [...codecs].sort();
      if (names.length < 2) continue;
      this.output.warn(
        "CODECS_MIXED",
        `${camera} has videos in ${names.join(" and ")}, which LeRobot's converter to v3.0 would join into a broken file`,
        "the folder is right as v2.1; for v3.0, export again without --format",
      );
    }
    if (this.#silenced.size > 0) {
      this.output.warn(
        "SOUND_DROPPED",
        `the sound of ${named(this.#silenced)} could not be cut in step with the frames`,
        "LeRobot does not load sound; it stays in the stored version",
      );
    }
  }
}

/** What a range adds to a file, counting the frames back to its keyframe unless it `continues`. */
function costOf({ index, first, count, fps }: Range, continues: boolean) {
  const start = continues ? first : Math.max(0, index.keyframes.lastIndexOf(1, first));
  const bytes = index.sizes.subarray(start, first + count).reduce((sum, size) => sum + size, 0);
  return { seconds: (first + count - start) / fps, bytes };
}

/** Each call gives the next video's index. A few are read ahead, to hide the latency. */
function readAhead(videos: readonly RecordedVideo[]): () => Promise<Mp4Index> {
  const pending: Promise<Mp4Index>[] = [];
  let started = 0;
  return () => {
    for (const video of videos.slice(started, started + CLIPS_AT_ONCE - pending.length)) {
      const index = video.index();
      index.catch(() => {});
      pending.push(index);
      started++;
    }
    return pending.shift() ?? Promise.reject(new RangeError("there are no more videos"));
  };
}
