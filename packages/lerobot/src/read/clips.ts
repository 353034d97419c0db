import { type ByteSource, forEachConcurrently, type ObjectStore, sliceSource } from "@reelhouse/io";
import type { Clip, RecordedVideo } from "@reelhouse/lerobot-folder/model";
import { indexMp4, type Mp4Index } from "@reelhouse/media";
import { readVideoRuns, type VideoInPack, type VideoRun } from "@reelhouse/table-core/versions";
import { versionDamaged } from "../layout/extra-metadata.ts";
import { type Episode, type Run, segmentRuns } from "../version/content.ts";
import { rangesOf, spanOf } from "./rows.ts";

const SEGMENTS_AT_ONCE = 8;

/** An MP4 inside a pack. Its store checks every read. */
export class PackedMp4 implements RecordedVideo {
  readonly name: string;
  readonly size: number;
  readonly store: ObjectStore;
  readonly stored: VideoInPack;
  linkablePath: string | undefined;
  localPath: string | undefined;
  checksum: string | undefined;
  #index: WeakRef<Promise<Mp4Index>> | undefined;

  constructor(store: ObjectStore, stored: VideoInPack) {
    this.name = stored.uri;
    this.size = stored.length;
    this.store = store;
    this.stored = stored;
  }

  async open(): Promise<ByteSource> {
    const { path, pack, offset, length } = this.stored;
    const source = await this.store.open(path, pack.size);
    return { ...sliceSource(source, offset, length), close: () => source.close() };
  }

  /** Held weakly: the indexes of a whole dataset would grow with its frames. */
  index(): Promise<Mp4Index> {
    const index = this.#index?.deref() ?? this.#readIndex();
    this.#index = new WeakRef(index);
    return index;
  }

  async #readIndex(): Promise<Mp4Index> {
    const source = await this.open();
    // Salvage keeps an MP4 that is cut short, for the episodes that are whole in it.
    return indexMp4(source, { allowTruncated: true }).finally(() => source.close());
  }
}

export interface StoredClip extends Clip {
  readonly video: PackedMp4;
}

/** The frame of each of an episode's rows, from the runs that overlap them. */
function framesOf(runs: Run<VideoRun>, start: number, length: number): number | Uint32Array {
  const frameAt = (run: VideoRun, row: number) => run.firstFrame + row - run.start;
  if (runs.length === 1) return frameAt(runs[0], start);
  const frames = new Uint32Array(length);
  for (const run of runs) {
    const end = Math.min(run.end, start + length);
    for (let row = Math.max(run.start, start); row < end; row++) {
      frames[row - start] = frameAt(run, row);
    }
  }
  return frames;
}

/** Each episode's stored clips, for those of `cameras` that it has. No video is read. */
export async function readClips(
  episodes: readonly Episode[],
  cameras: readonly string[],
): Promise<Map<string, StoredClip>[]> {
  const clips = new Map(episodes.map((episode) => [episode, new Map<string, StoredClip>()]));
  const videos = new Map<string, PackedMp4>();

  const readCamera = async (run: Run<Episode>, camera: string) => {
    const { reader, segment } = run[0].storedRows;
    const column = reader.columns.get(camera);
    const filmed = run.filter(({ footage }) => footage.has(camera));
    if (column === undefined || filmed.length === 0) return;
    const rows = { ranges: rangesOf(filmed.map(spanOf)), withDeleted: true };
    const runs = await readVideoRuns(reader.table, segment, column, rows);
    let next = 0;
    let last: { readonly run: VideoRun; readonly video: PackedMp4 } | undefined;
    for (const episode of filmed) {
      const { offset, length } = spanOf(episode);
      while ((runs[next]?.end ?? Number.POSITIVE_INFINITY) <= offset) next++;
      let end = next + 1;
      while ((runs[end]?.start ?? Number.POSITIVE_INFINITY) < offset + length) end++;
      const [first, footage] = [runs[next], episode.footage.get(camera)];
      if (!first?.video || !footage) {
        const problem = `episode ${episode.storedRows.episode} has lost its video of ${camera}`;
        throw versionDamaged(reader.dataset.name, problem);
      }
      if (last?.run !== first) {
        const key = `${first.video.offset} ${first.video.uri}`;
        last = {
          run: first,
          video: videos.get(key) ?? new PackedMp4(reader.table.store, first.video),
        };
        videos.set(key, last.video);
      }
      const { video } = last;
      const frames = framesOf([first, ...runs.slice(next + 1, end)], offset, length);
      const { fromTimestamp, toTimestamp } = footage;
      clips.get(episode)?.set(camera, { video, frames, fromTimestamp, toTimestamp });
    }
  };
  await forEachConcurrently(segmentRuns(episodes), SEGMENTS_AT_ONCE, async (run) => {
    for (const camera of cameras) await readCamera(run, camera);
  });
  return episodes.map((episode) => clips.get(episode) ?? new Map());
}
