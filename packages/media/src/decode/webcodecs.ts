import { NotFoundError, UnsupportedError } from "@reelhouse/io";
import { codecString } from "./codec-string.ts";
import { statedColour } from "./colour.ts";
import {
  checkSize,
  type FrameDecoder,
  type OpenDecoder,
  type OpenedVideo,
  undecodable,
  unsupportedCodec,
  type WantedFrame,
} from "./decoder.ts";
import { firstWanted, type Run, readRuns } from "./runs.ts";

/** Any step will do; this is a frame at 25 a second. */
const MICROSECONDS = 40_000;

/** The browser's own decoders, in a page or a worker. Throws `DECODER_MISSING` if it has none. */
export function webCodecsDecoder(): FrameDecoder {
  if (typeof VideoDecoder === "undefined") {
    throw new NotFoundError("DECODER_MISSING", "there is no WebCodecs API here", {
      hint: "use a current browser, on localhost or over HTTPS; in Node, use @reelhouse/media/node",
    });
  }
  return {
    name: "webcodecs",
    async open(video, format) {
      if (format !== "rgb24") {
        throw new UnsupportedError("CODEC_UNSUPPORTED", "WebCodecs cannot decode depth video", {
          file: video.source.name,
          hint: "decode it in Node",
        });
      }
      const config = configOf(video);
      const support = config && (await VideoDecoder.isConfigSupported(config).catch(() => {}));
      if (!config || !support?.supported) throw unsupportedCodec(video, "this browser");
      return new WebDecoder(video, config);
    },
  };
}

function configOf({ index }: OpenedVideo): VideoDecoderConfig | undefined {
  const codec = codecString(index);
  if (codec === undefined || index.track.entries > 1) return undefined;
  const colour = statedColour(index);
  return {
    codec,
    codedWidth: index.width,
    codedHeight: index.height,
    ...(["h264", "hevc"].includes(index.codec) && { description: index.configuration }),
    // FFmpeg, and so LeRobot, assumes BT.601 where browsers assume BT.709, and converts no more.
    colorSpace: {
      matrix: colour?.matrix === 1 ? "bt709" : "smpte170m",
      fullRange: colour?.fullRange ?? false,
      primaries: "bt709",
      transfer: "iec61966-2-1",
    },
    optimizeForLatency: true,
  };
}

class WebDecoder implements OpenDecoder {
  readonly #decoder: VideoDecoder;
  readonly #canvas: OffscreenCanvasRenderingContext2D;
  #run: Run | undefined;
  #failure: unknown;

  constructor(
    private readonly video: OpenedVideo,
    config: VideoDecoderConfig,
  ) {
    const { width, height } = video.index;
    const canvas = new OffscreenCanvas(width, height).getContext("2d", {
      willReadFrequently: true,
    });
    if (!canvas) throw unsupportedCodec(video, "this browser");
    this.#canvas = canvas;
    this.#decoder = new VideoDecoder({
      output: (picture) => this.#receive(picture),
      // `flush` rejects with the same error.
      error: () => {},
    });
    this.#decoder.configure(config);
  }

  async decode(frames: readonly WantedFrame[], signal?: AbortSignal): Promise<void> {
    // Chromium fails where an open GOP of H.264 drops references that it never had.
    const { codec, leadingFrames } = this.video.index;
    for await (const run of readRuns(this.video, frames, codec === "h264" && leadingFrames > 0)) {
      signal?.throwIfAborted();
      this.#run = run;
      try {
        for (const { bytes: data, key, rank } of run.packets) {
          const timestamp = rank * MICROSECONDS;
          this.#decoder.decode(
            new EncodedVideoChunk({ type: key ? "key" : "delta", timestamp, data }),
          );
        }
        await this.#decoder.flush();
      } catch (error) {
        throw undecodable(
          this.video,
          firstWanted(run),
          error instanceof Error ? error.message : "",
        );
      } finally {
        this.#run = undefined;
      }
      if (this.#failure) throw this.#failure;
      if (run.wanted.size > 0) throw undecodable(this.video, firstWanted(run), "it has no picture");
    }
  }

  #receive(picture: VideoFrame): void {
    try {
      const rank = Math.round(picture.timestamp / MICROSECONDS);
      const wanted = this.#run?.wanted.get(rank);
      if (wanted) this.#paint(picture, wanted);
      this.#run?.wanted.delete(rank);
    } catch (error) {
      this.#failure ??= error;
    } finally {
      picture.close();
    }
  }

  #paint(picture: VideoFrame, { frame, pixels }: WantedFrame): void {
    const { width = 0, height = 0 } = picture.visibleRect ?? {};
    checkSize(this.video, frame, width, height);
    this.#canvas.drawImage(picture, 0, 0, width, height);
    const { data } = this.#canvas.getImageData(0, 0, width, height);
    for (let from = 0, to = 0; to < pixels.length; from += 4, to += 3) {
      pixels[to] = data[from] ?? 0;
      pixels[to + 1] = data[from + 1] ?? 0;
      pixels[to + 2] = data[from + 2] ?? 0;
    }
  }

  close(): void {
    if (this.#decoder.state !== "closed") this.#decoder.close();
  }
}
