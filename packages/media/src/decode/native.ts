import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { checkKeys, hasCode, NotFoundError } from "@reelhouse/io";
import { installHint } from "@reelhouse/io/node";
import { statedColour } from "./colour.ts";
import {
  checkSize,
  type FrameDecoder,
  type OpenDecoder,
  type OpenedVideo,
  type PixelFormat,
  undecodable,
  unsupportedCodec,
  type WantedFrame,
} from "./decoder.ts";
import type { AvCodecContext, AvFrame, AvPacket, AvScaler, NodeAv } from "./node-av.ts";
import { firstWanted, type Run, readRuns } from "./runs.ts";

export const INSTALL_NATIVE = installHint(
  "--ignore-scripts node-av@6",
  "(with -g for a global reelhouse)",
);

const LOG_QUIET = -8;
const FRAME_CORRUPT = 1;
const RANGE = { limited: 1, full: 2 };
/** Below this, a picture decodes in less time than a trip to the thread pool takes. */
const POOLED_PIXELS = 128 * 128;

/**
 * FFmpeg's libraries in this process, from the optional package `node-av`. It is looked for as this
 * module would `require` it, or else as one in `folder` would. Rejects with `DECODER_MISSING`.
 */
export async function nativeDecoder(options: { folder?: string } = {}): Promise<FrameDecoder> {
  checkKeys(options, { folder: true });
  const av = await loadNodeAv(options);
  return { name: "native", open: async (video, format) => new NativeDecoder(av, video, format) };
}

export async function loadNodeAv(options: { folder?: string }): Promise<NodeAv> {
  let av: NodeAv;
  try {
    const from = options.folder ? join(resolve(options.folder), "index.js") : import.meta.url;
    av = await import(pathToFileURL(createRequire(from).resolve("node-av/lib")).href);
  } catch (cause) {
    const absent = hasCode(cause, "MODULE_NOT_FOUND");
    const message = `node-av ${absent ? "is not installed" : "does not load on this system"}`;
    throw new NotFoundError("DECODER_MISSING", message, { hint: INSTALL_NATIVE, cause });
  }
  // Failures come back as errors, and need not be printed as well.
  av.Log.setLevel(LOG_QUIET);
  return av;
}

/** FFmpeg's own `av1` works only with a graphics card. */
export const decoderName = (codec: string) => (codec === "av1" ? "libdav1d" : codec);

/** FFmpeg paints over damage, in a picture and in those that refer to it. */
export const isDamaged = ({ decodeErrorFlags, flags }: AvFrame) =>
  decodeErrorFlags !== 0 || (flags & FRAME_CORRUPT) !== 0;

class NativeDecoder implements OpenDecoder {
  readonly #context: AvCodecContext;
  readonly #scaler: AvScaler;
  readonly #packet: AvPacket;
  readonly #decoded: AvFrame;
  readonly #converted: AvFrame;
  readonly #pooled: boolean;

  constructor(
    private readonly av: NodeAv,
    private readonly video: OpenedVideo,
    format: PixelFormat,
  ) {
    const { codec: name, width, height, configuration, track } = video.index;
    const codec = av.Codec.findDecoderByName(decoderName(name));
    if (!codec || track.entries > 1) throw unsupportedCodec(video, "node-av");
    this.#pooled = width * height >= POOLED_PIXELS;
    this.#context = new av.CodecContext();
    this.#scaler = new av.SoftwareScaleContext();
    this.#packet = new av.Packet();
    this.#decoded = new av.Frame();
    this.#converted = new av.Frame();
    for (const part of [this.#packet, this.#decoded, this.#converted]) part.alloc();
    this.#scaler.allocContext();

    const context = this.#context;
    context.allocContext3(codec);
    // A codec's threads pay only in long runs. Videos are decoded side by side instead.
    Object.assign(context, { width, height, threadCount: 1 });
    if (configuration.length > 0) context.extraData = Buffer.from(configuration);
    const colour = statedColour(video.index);
    if (colour) {
      context.colorSpace = colour.matrix;
      context.colorRange = colour.fullRange ? RANGE.full : RANGE.limited;
    }
    // Otherwise FFmpeg guesses how far frames are reordered, and drops one where it guessed short.
    if (name === "h264") context.setOption("strict", "strict");
    const pixels = av.avGetPixFmtFromName(format === "rgb24" ? format : "gray12le");
    Object.assign(this.#converted, { width, height, format: pixels });
    const status = Math.min(context.open2Sync(codec), this.#converted.getBuffer());
    if (status < 0) {
      this.close();
      throw undecodable(video, 0, av.FFmpegError.strerror(status));
    }
  }

  async decode(frames: readonly WantedFrame[], signal?: AbortSignal): Promise<void> {
    const packet = this.#packet;
    for await (const run of readRuns(this.video, frames)) {
      for (const { bytes, key, rank } of run.packets) {
        signal?.throwIfAborted();
        packet.data = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
        packet.pts = BigInt(rank);
        packet.isKeyframe = key;
        await this.#send(packet, run);
      }
      if (run.wanted.size > 0) await this.#send(null, run);
      if (run.wanted.size > 0) throw undecodable(this.video, firstWanted(run), "it has no picture");
      this.#context.flushBuffers();
    }
  }

  /** Decodes a packet, or with null what is held back, and keeps the wanted pictures. */
  async #send(packet: AvPacket | null, run: Run): Promise<void> {
    const [context, decoded] = [this.#context, this.#decoded];
    const pooled = this.#pooled && packet;
    const status = pooled ? await context.sendPacket(packet) : context.sendPacketSync(packet);
    this.#check(status, firstWanted(run));
    while (context.receiveFrameSync(decoded) >= 0) {
      if (isDamaged(decoded)) {
        throw undecodable(this.video, firstWanted(run), "its data is damaged");
      }
      const rank = Number(decoded.pts);
      const wanted = run.wanted.get(rank);
      if (wanted) this.#convert(wanted);
      run.wanted.delete(rank);
      decoded.unref();
    }
  }

  #convert({ frame, pixels }: WantedFrame): void {
    const [from, to] = [this.#decoded, this.#converted];
    checkSize(this.video, frame, from.width, from.height);
    // Depth codes stay as they are, whatever range the video claims.
    if (from.format === to.format) to.colorRange = from.colorRange;
    this.#check(this.#scaler.scaleFrameSync(to, from), frame);
    const [plane = Buffer.alloc(0)] = to.data ?? [];
    const [stride = 0] = to.linesize;
    const rowBytes = pixels.length / to.height;
    if (stride === rowBytes) plane.copy(pixels);
    else {
      for (let row = 0; row < to.height; row++) {
        plane.copy(pixels, row * rowBytes, row * stride, row * stride + rowBytes);
      }
    }
  }

  #check(status: number, frame: number): void {
    if (status < 0) throw undecodable(this.video, frame, this.av.FFmpegError.strerror(status));
  }

  close(): void {
    this.#context.freeContext();
    this.#scaler.freeContext();
    for (const part of [this.#packet, this.#decoded, this.#converted]) part.free();
  }
}
