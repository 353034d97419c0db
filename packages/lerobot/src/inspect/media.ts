import { type ByteSource, ReelhouseError } from "@reelhouse/io";
import { NULL_ROW, openBlobFile, openVideoPack, PLACEHOLDER_ROW } from "@reelhouse/video-pack";

/** The first video track of an MP4. */
export interface Track {
  readonly codec: string;
  readonly width: number;
  readonly height: number;
  readonly frames: number;
  readonly keyframes: number;
  readonly fps: number;
  readonly seconds: number;
  readonly hasSound: boolean;
}

export interface Mp4Report extends Track {
  readonly kind: "mp4";
  readonly bytes: number;
}

interface PackReport {
  readonly bytes: number;
  readonly rows: number;
  readonly nullRows: number;
  readonly placeholderRows: number;
  /** Without indexes and framing. */
  readonly payloadBytes: number;
}

export interface BlobReport extends PackReport {
  readonly kind: "blob";
  readonly largestBytes: number;
}

export interface VideoPackReport extends PackReport {
  readonly kind: "video";
  readonly layout: "released" | "earlier";
  readonly runs: number;
  readonly videos: readonly PackedVideoReport[];
}

interface PackedVideoReport {
  readonly offset: number;
  readonly bytes: number;
  /** The rows that refer to it. */
  readonly rows: number;
  readonly keyframeBlockBytes: number;
  /** A pack may hold any bytes. Where they are no sound MP4, `fault` says why. */
  readonly track?: Track;
  readonly fault?: string;
}

/** Undefined if the file's name does not end in `.video`, `.blob` or an MP4's extension. */
export async function inspectMedia(
  source: ByteSource,
): Promise<VideoPackReport | BlobReport | Mp4Report | undefined> {
  if (/\.video$/i.test(source.name)) return inspectVideoPack(source);
  if (/\.blob$/i.test(source.name)) return inspectBlobs(source);
  if (!/\.(?:mp4|m4v|mov)$/i.test(source.name)) return undefined;
  return { kind: "mp4", bytes: source.size, ...(await trackOf(source)) };
}

async function trackOf(source: ByteSource): Promise<Track> {
  const { indexMp4 } = await import("@reelhouse/media");
  const index = await indexMp4(source);
  return {
    codec: index.codec,
    width: index.width,
    height: index.height,
    frames: index.frameCount,
    keyframes: index.keyframes.reduce((sum, key) => sum + key, 0),
    fps: index.averageFps,
    seconds: (index.endPts - (index.pts[0] ?? index.endPts)) / index.timescale,
    hasSound: index.hasSound,
  };
}

async function inspectVideoPack(source: ByteSource): Promise<VideoPackReport> {
  const pack = await openVideoPack(source);
  const rowsOf = new Map<number, number>();
  let runs = 0;
  for (const { video, count } of pack.runs()) {
    rowsOf.set(video, (rowsOf.get(video) ?? 0) + count);
    runs++;
  }
  const videos: PackedVideoReport[] = [];
  for (let ordinal = 0; ordinal < pack.videoCount; ordinal++) {
    const { offset, length, keyframeBlock } = pack.video(ordinal);
    const content = await trackOf(pack.openVideo(ordinal)).then((track) => ({ track }), faultOf);
    const rows = rowsOf.get(ordinal) ?? 0;
    const keyframeBlockBytes = keyframeBlock?.length ?? 0;
    videos.push({ offset, bytes: length, rows, keyframeBlockBytes, ...content });
  }
  return {
    kind: "video",
    bytes: source.size,
    rows: pack.rowCount,
    nullRows: rowsOf.get(NULL_ROW) ?? 0,
    placeholderRows: rowsOf.get(PLACEHOLDER_ROW) ?? 0,
    payloadBytes: videos.reduce((sum, { bytes }) => sum + bytes, 0),
    layout: pack.layout,
    runs,
    videos,
  };
}

function faultOf(error: unknown): { fault: string } {
  if (error instanceof ReelhouseError && error.code.includes("MP4"))
    return { fault: error.message };
  throw error;
}

async function inspectBlobs(source: ByteSource): Promise<BlobReport> {
  const { lengths } = (await openBlobFile(source)).rows();
  const marked = (marker: number) => lengths.reduce((sum, length) => sum + +(length === marker), 0);
  return {
    kind: "blob",
    bytes: source.size,
    rows: lengths.length,
    nullRows: marked(NULL_ROW),
    placeholderRows: marked(PLACEHOLDER_ROW),
    payloadBytes: lengths.reduce((sum, length) => sum + Math.max(length, 0), 0),
    largestBytes: lengths.reduce((most, length) => Math.max(most, length), 0),
  };
}
