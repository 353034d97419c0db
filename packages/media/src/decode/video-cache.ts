import { type ByteSource, sliceSource } from "@reelhouse/io";
import type { VideoFrameDescriptor } from "@reelhouse/video-pack";
import { indexMp4, type Mp4Index } from "../mp4-index.ts";
import type { FrameDecoder, OpenDecoder, PixelFormat } from "./decoder.ts";

/** About 100 MB of indexes: 18 hours of video at 30 frames a second. */
const INDEXED_FRAMES = 2_000_000;
/** What an index takes beside its frames, in frames. */
const INDEX_OVERHEAD = 100;

export type VideoPlace = Pick<VideoFrameDescriptor, "uri" | "offset" | "length">;

export interface CachedVideo {
  readonly file: ByteSource;
  readonly index: Mp4Index;
  readonly decoder: OpenDecoder;
}

interface Slot {
  readonly video: Promise<CachedVideo>;
  busy: boolean;
}

export function keyOf({ uri, offset, length }: VideoPlace, format: PixelFormat | "" = ""): string {
  return `${format} ${offset} ${length} ${uri}`;
}

/**
 * Open videos, of which the least recently used is closed before one too many opens. Indexes hold
 * no file and no decoder, and are the dearer part of opening, so they are kept for longer.
 */
export class VideoCache {
  readonly #slots = new Map<string, Slot>();
  readonly #indexes = new Map<string, Mp4Index>();
  #indexedFrames = 0;

  constructor(
    private readonly limit: number,
    private readonly decoder: FrameDecoder,
    private readonly open: (uri: string) => Promise<ByteSource>,
  ) {}

  has(place: VideoPlace, format: PixelFormat): boolean {
    return this.#slots.has(keyOf(place, format));
  }

  /** At most `limit` calls may be under way, each for another video. */
  async use(
    place: VideoPlace,
    format: PixelFormat,
    work: (video: CachedVideo) => Promise<void>,
  ): Promise<void> {
    const key = keyOf(place, format);
    const video =
      this.#slots.get(key)?.video ?? this.#evict().then(() => this.#load(place, format));
    const slot = { video, busy: true };
    this.#slots.delete(key);
    this.#slots.set(key, slot);
    try {
      await work(await video);
      slot.busy = false;
    } catch (error) {
      await release(slot).catch(() => {});
      this.#slots.delete(key);
      throw error;
    }
  }

  async #evict(): Promise<void> {
    if (this.#slots.size < this.limit) return;
    for (const [key, slot] of this.#slots) {
      if (slot.busy) continue;
      this.#slots.delete(key);
      return release(slot);
    }
  }

  async #load(place: VideoPlace, format: PixelFormat): Promise<CachedVideo> {
    const file = await this.open(place.uri);
    try {
      const length = place.length < 0 ? file.size - place.offset : place.length;
      const source = sliceSource(file, place.offset, length);
      const index = await this.#index(keyOf(place), source);
      return { file, index, decoder: await this.decoder.open({ source, index }, format) };
    } catch (error) {
      await file.close();
      throw error;
    }
  }

  async #index(key: string, source: ByteSource): Promise<Mp4Index> {
    // A salvaged recording may hold an MP4 that is cut short, for the frames that are whole in it.
    const index = this.#indexes.get(key) ?? (await indexMp4(source, { allowTruncated: true }));
    if (!this.#indexes.delete(key)) this.#indexedFrames += index.packetCount + INDEX_OVERHEAD;
    this.#indexes.set(key, index);
    for (const [oldest, { packetCount }] of this.#indexes) {
      if (this.#indexedFrames <= INDEXED_FRAMES) break;
      this.#indexes.delete(oldest);
      this.#indexedFrames -= packetCount + INDEX_OVERHEAD;
    }
    return index;
  }

  async clear(): Promise<void> {
    const slots = [...this.#slots.values()];
    this.#slots.clear();
    this.#indexes.clear();
    this.#indexedFrames = 0;
    await Promise.all(slots.map(release));
  }
}

async function release(slot: Slot): Promise<void> {
  const { decoder, file } = await slot.video;
  try {
    await decoder.close();
  } finally {
    await file.close();
  }
}
