import { type ByteSource, CorruptDataError, UnsupportedError } from "@reelhouse/io";
import type { Mp4Index } from "../mp4-index.ts";

/** `rgb24` is three bytes a pixel. `gray12` is one 16-bit word a pixel, as depth video holds it. */
export type PixelFormat = "rgb24" | "gray12";

export const PIXEL_BYTES = { rgb24: 3, gray12: 2 } as const;

/** An MP4 to decode. Its source outlives the decoder. */
export interface OpenedVideo {
  readonly source: ByteSource;
  readonly index: Mp4Index;
}

export interface WantedFrame {
  /** Its ordinal in the index. */
  readonly frame: number;
  /** To be filled with its rows of pixels, from the top, without padding. Words are little-endian. */
  readonly pixels: Uint8Array;
}

/** A way to turn video into pixels. */
export interface FrameDecoder {
  readonly name: string;
  open(video: OpenedVideo, format: PixelFormat): Promise<OpenDecoder>;
}

/** A decoder at work on one video. Its calls never overlap, and after a failure it is closed. */
export interface OpenDecoder {
  /** Fills every frame, or rejects. The frames ascend, and none is listed twice. */
  decode(frames: readonly WantedFrame[], signal?: AbortSignal): Promise<void>;
  close(): void | Promise<void>;
}

export function undecodable(video: OpenedVideo, frame: number, cause: string): CorruptDataError {
  return new CorruptDataError("FRAME_UNDECODABLE", `frame ${frame} cannot be decoded: ${cause}`, {
    file: video.source.name,
    hint: "the video is probably damaged; `reelhouse verify` tells whether it changed in storage",
  });
}

export function unsupportedCodec(video: OpenedVideo, decoder: string): UnsupportedError {
  const { codec, track } = video.index;
  const kind = track.entries > 1 ? " that changes its configuration" : "";
  return new UnsupportedError(
    "CODEC_UNSUPPORTED",
    `${decoder} cannot decode ${codec} video${kind}`,
    {
      file: video.source.name,
      hint: "use the ffmpeg decoder, in Node",
    },
  );
}

/** Refuses a decoded picture that would not fit the room which the header's size gave it. */
export function checkSize(video: OpenedVideo, frame: number, width: number, height: number): void {
  const { index } = video;
  if (width === index.width && height === index.height) return;
  const stated = `${index.width} × ${index.height}`;
  throw undecodable(video, frame, `it is ${width} × ${height}, but the MP4 states ${stated}`);
}
