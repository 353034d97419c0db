import {
  chmod,
  constants,
  copyFile,
  link,
  mkdir,
  realpath,
  stat,
  truncate,
} from "node:fs/promises";
import { dirname } from "node:path";
import { CorruptDataError, forEachConcurrently, readThrough } from "@reelhouse/io";
import { translateOsError } from "@reelhouse/io/node";
import { counted } from "@reelhouse/io/words";
import type { RecordedVideo } from "../model/recording.ts";
import { cachedCopy, isLinkable } from "./link-cache.ts";
import type { Output } from "./output.ts";

const AT_ONCE = 4;
/** A pack's index is copied along and cut off again. Beyond this, it is other videos. */
const MAX_SURPLUS = 16 << 20;
/** From this size on, a file's sync overlaps the next one's copy. */
const EARLY_SYNC = 8 << 20;

/** An MP4 that goes into the export as it is. */
export interface WholeVideo {
  readonly video: RecordedVideo;
  readonly path: string;
}

/** Copies or links the videos, and returns how many it linked. */
export async function writeWholeVideos(
  output: Output,
  videos: readonly WholeVideo[],
  options: {
    link: boolean;
    checksLinks: boolean;
    cache: string | undefined;
    onBytes(done: number): void;
  },
): Promise<number> {
  const counts = { reflinked: 0, hardLinked: 0, elsewhere: 0 };
  // A new folder's mode shows the umask.
  const mode = (await stat(output.store.root)).mode & 0o666;
  let done = 0;
  await forEachConcurrently(videos, AT_ONCE, async ({ video, path }) => {
    output.signal.throwIfAborted();
    await (output.remote ? output.copy(path, video) : place(video, path));
    done += video.size;
    options.onBytes(done);
  });

  async function place(video: RecordedVideo, path: string): Promise<void> {
    const target = output.store.uri(path);
    const { link: links, cache } = options;
    const cached = links && cache !== undefined && isLinkable(video, cache);
    const shared =
      video.linkablePath ?? (cached ? await cachedCopy(video, cache, output.signal) : undefined);
    const local = shared ?? video.localPath;
    const size = local === undefined ? undefined : await sizeOf(local, video);
    try {
      await mkdir(dirname(target), { recursive: true });
      const outcome = links && shared !== undefined ? await tryLink(shared, target) : undefined;
      if (outcome) counts[outcome]++;
      if (outcome === "reflinked") await chmod(target, mode);
      if (outcome === undefined || outcome === "elsewhere") {
        if (local !== undefined && size !== undefined && size - video.size <= MAX_SURPLUS) {
          const flags = constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE;
          // The kernel copies without looking. The cache has just checked its own copy.
          const steps = [() => copyFile(local, target, flags)];
          if (local === video.localPath) steps.push(() => check(video, output.signal));
          await forEachConcurrently(steps, steps.length, (step) => step());
          await chmod(target, mode);
          if (size > video.size) await truncate(target, video.size);
          output.bytes += video.size;
        } else await output.copy(path, video);
        if (video.size >= EARLY_SYNC) await output.store.sync([path]);
      } else if (options.checksLinks && shared === video.linkablePath) {
        await check(video, output.signal);
      }
    } catch (error) {
      throw translateOsError(error, target);
    }
  }

  const home = options.cache === undefined ? "the warehouse" : `the cache, ${options.cache}`;
  if (counts.elsewhere > 0) {
    output.warn(
      "LINK_UNAVAILABLE",
      `${counted(counts.elsewhere, "video")} could not be linked, and had to be copied`,
      `to link them, export to the file system that holds ${home}`,
    );
  }
  if (counts.hardLinked > 0 && process.getuid?.() === 0) {
    output.warn(
      "LINKED_AS_ROOT",
      `the videos are hard links to read-only files of ${home}, but root can write to those`,
      "as root, run nothing that changes the exported videos in place; or export without --link",
    );
  }
  return counts.reflinked + counts.hardLinked;
}

/** A stored video's source refuses damaged bytes. */
async function check(video: RecordedVideo, signal: AbortSignal): Promise<void> {
  const source = await video.open();
  await readThrough(source, signal).finally(() => source.close());
}

async function sizeOf(path: string, video: RecordedVideo): Promise<number> {
  const { size } = await stat(path).catch((error: unknown) => {
    throw translateOsError(error, path);
  });
  if (size >= video.size) return size;
  throw new CorruptDataError(
    "RANGE_OUTSIDE_FILE",
    `the file has ${size} bytes, but should start with an MP4 of ${video.size}`,
    { file: path, hint: "the file is cut short; restore it from a copy" },
  );
}

/** A reflink is a file of its own, so it is the safer of the two. */
async function tryLink(source: string, target: string) {
  const succeeds = (attempt: Promise<void>) => attempt.then(() => true).catch(() => false);
  const clone = constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE_FORCE;
  if (await succeeds(copyFile(source, target, clone))) return "reflinked";
  // Linux would link a symbolic link itself, and not the file behind it.
  return (await succeeds(link(await realpath(source), target))) ? "hardLinked" : "elsewhere";
}
