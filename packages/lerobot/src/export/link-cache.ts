import { createHash } from "node:crypto";
import { chmod, stat, utimes } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { CorruptDataError, readChunks } from "@reelhouse/io";
import { FileStore, translateOsError } from "@reelhouse/io/node";
import type { RecordedVideo } from "../recording.ts";

/** Marks a copy as complete, in seconds. A write through one of its hard links removes the mark. */
const SEALED_AT = Date.UTC(2000, 0, 1) / 1000;
const READ_ONLY = 0o444;

/** `REELHOUSE_CACHE`, or else `reelhouse` in the user's cache folder. */
export function defaultCacheFolder(env = process.env): string {
  return env.REELHOUSE_CACHE || join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "reelhouse");
}

/** Whether a linked export can share this video's bytes, with its own file or with a cached one. */
export function isLinkable(video: RecordedVideo, cache: string | undefined): boolean {
  const named = /^[0-9a-f]{64}$/.test(video.checksum ?? "");
  return video.linkablePath !== undefined || (cache !== undefined && named);
}

/** The path of the video's copy in the cache, which is fetched and checked if there is none. */
export async function cachedCopy(
  video: RecordedVideo,
  cache: string,
  signal: AbortSignal,
): Promise<string> {
  const store = new FileStore(cache);
  const name = `videos/${video.checksum}.mp4`;
  const path = store.uri(name);
  const found = await stat(path).catch(() => undefined);
  if (found?.size === video.size && found.mtimeMs === SEALED_AT * 1000) return path;

  await fetchTo(store, name, video, signal);
  await store.sync([name]);
  try {
    await chmod(path, READ_ONLY);
    await utimes(path, SEALED_AT, SEALED_AT);
  } catch (error) {
    throw translateOsError(error, path);
  }
  return path;
}

async function fetchTo(store: FileStore, name: string, video: RecordedVideo, signal: AbortSignal) {
  const source = await video.open();
  try {
    const sink = await store.create(name);
    try {
      const hash = createHash("sha256");
      for await (const chunk of readChunks(source)) {
        signal.throwIfAborted();
        hash.update(chunk);
        await sink.write(chunk);
      }
      if (hash.digest("hex") !== video.checksum) {
        throw new CorruptDataError(
          "CHECKSUM_MISMATCH",
          "the video is not the one that was stored",
          {
            file: video.name,
            hint: "run `reelhouse verify`, and restore the damaged files from a copy",
          },
        );
      }
      await sink.close();
    } catch (error) {
      await sink.abort();
      throw error;
    }
  } finally {
    await source.close();
  }
}
