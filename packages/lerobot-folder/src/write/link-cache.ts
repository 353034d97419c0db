import { CorruptDataError, digestSource, lendChunks } from "@reelhouse/io";
import { FileStore } from "@reelhouse/io/node";
import type { RecordedVideo } from "../model/recording.ts";

/** Whether a linked export can share this video's bytes, with its own file or with a cached one. */
export function isLinkable(video: RecordedVideo, cache: string | undefined): boolean {
  const named = /^[0-9a-f]{64}$/.test(video.checksum ?? "");
  return video.linkablePath !== undefined || (cache !== undefined && named);
}

/** The path of the video's checked copy in the cache. One that is missing or damaged is fetched. */
export async function cachedCopy(
  video: RecordedVideo,
  cache: string,
  signal: AbortSignal,
): Promise<string> {
  const store = new FileStore(cache);
  const name = `videos/${video.checksum}.mp4`;
  const path = store.uri(name);
  const isWhole = async () => {
    if ((await store.stat(name))?.size !== video.size) return false;
    const copy = await store.open(name);
    const { sha256 } = await digestSource(copy, undefined, signal).finally(() => copy.close());
    return sha256 === video.checksum;
  };
  if (await isWhole()) return path;

  await fetchTo(store, name, video, signal);
  if (!(await isWhole())) {
    await store.delete(name);
    throw new CorruptDataError("CHECKSUM_MISMATCH", "the video is not the one that was stored", {
      file: video.name,
      hint: "run `reelhouse repair` on the dataset, with --from a recording, an export or a copy",
    });
  }
  await store.sync([name]);
  return path;
}

async function fetchTo(store: FileStore, name: string, video: RecordedVideo, signal: AbortSignal) {
  const source = await video.open();
  try {
    const sink = await store.create(name, { readOnly: true });
    try {
      for await (const chunk of lendChunks(source)) {
        signal.throwIfAborted();
        await sink.write(chunk);
      }
      await sink.close();
    } finally {
      await sink.abort();
    }
  } finally {
    await source.close();
  }
}
