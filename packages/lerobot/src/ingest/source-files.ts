import { isAbsolute } from "node:path";
import {
  type ByteSource,
  type ObjectInfo,
  type ObjectStore,
  overlay,
  ReelhouseError,
  readChunks,
  StorageError,
  sliceSource,
} from "@reelhouse/io";
import { ifSound, type StoredVideo } from "@reelhouse/table-core/versions";
import type { Dataset } from "../version/version.ts";
import { isSound } from "./sound-files.ts";

const RECORDER_FILE = /^(data|videos|meta)\/.*\.(parquet|mp4|jsonl?)$/;

/** A file of a source, as it was listed. */
export interface SourceFile {
  readonly path: string;
  readonly size: number;
  /** Its checksum, or its time and tag: it changes when the file does. */
  readonly stamp: string;
}

export function stampOf(store: ObjectStore, { sha256, modified, etag }: ObjectInfo): string {
  // S3 may list milliseconds, but gives a single object's time in whole seconds.
  const time = isAbsolute(store.uri("")) ? modified : Math.floor(modified / 1000);
  return sha256 ?? `${time} ${etag ?? ""}`;
}

/** Some stores give a file's tag when asked for it, and none in a listing. */
export const keepsStamp = (listed: string, now: string) => now.startsWith(listed);

/**
 * A source's files, noted while its folder is listed. A read of one that has changed since then
 * rejects. Where the source states an MP4's checksum and the dataset has those bytes, they are read
 * from the dataset's pack and not downloaded.
 */
export class SourceFiles {
  /** The source as a folder's reader should see it. */
  readonly store: ObjectStore;
  /** The absolute path or URI, pinned to a commit where there is one. */
  readonly location: string;
  readonly listed = new Map<string, ObjectInfo>();
  readonly #original: ObjectStore;
  readonly #dataset: Dataset;
  readonly #packed = new Map<string, StoredVideo>();
  readonly #soundPacks = new Map<string, Promise<boolean>>();
  #copies: ObjectStore | undefined;
  readonly #copied = new Set<string>();

  /** With `only`, the folder seems to have no other files, and is not listed. */
  constructor(original: ObjectStore, dataset: Dataset, only?: readonly ObjectInfo[]) {
    this.#original = original;
    this.#dataset = dataset;
    this.location = original.uri("");
    this.store = overlay(original, {
      list: (folder) => this.#list(only ?? original.list(folder)),
      open: async (path, size) => {
        if (this.#copies && this.#copied.has(path)) return this.#copies.open(path, size);
        return (await this.#openPacked(path)) ?? this.#openListed(path, size);
      },
    });
  }

  /**
   * Has the listing end with a copy of each file that a recorder may be writing: the last of each
   * series. They are read from there, so that an append may take longer than an episode.
   */
  copyOpenFilesTo(copies: ObjectStore): void {
    this.#copies = copies;
  }

  async #copyOpenFiles(copies: ObjectStore): Promise<void> {
    const paths = [...this.listed.keys()].filter((path) => RECORDER_FILE.test(path));
    const series = (path: string) => path.replace(/(chunk|file|episode)[-_]\d+/g, "$1");
    for (const path of new Map(paths.sort().map((path) => [series(path), path])).values()) {
      const source = await this.#openListed(path, this.describe(path).size);
      const sink = await copies.create(path);
      try {
        for await (const chunk of readChunks(source)) await sink.write(chunk);
        await sink.close();
      } finally {
        await Promise.all([source.close(), sink.abort()]);
      }
      this.#copied.add(path);
    }
  }

  describe(path: string): SourceFile {
    const info = this.listed.get(path);
    if (info) return { path, size: info.size, stamp: stampOf(this.#original, info) };
    throw new StorageError("SOURCE_CHANGED", "the file appeared while the folder was being read", {
      file: this.#original.uri(path),
      hint: "wait until the recorder or the copy has finished, and run again",
    });
  }

  /** Refuses a copy of an MP4 whose checksum is not the one that the source states. */
  checkCopy(path: string, sha256: string | undefined): void {
    const stated = this.listed.get(path)?.sha256;
    if (stated === undefined || stated === sha256) return;
    const file = this.#original.uri(path);
    throw new StorageError(
      "DOWNLOAD_DAMAGED",
      "the download is not the file that the source lists",
      {
        file,
        details: [`listed SHA-256: ${stated}`, `received SHA-256: ${sha256}`],
        hint: "nothing was published; run again, and if it recurs, check the proxy or mirror",
      },
    );
  }

  async *#list(
    files: Iterable<ObjectInfo> | AsyncIterable<ObjectInfo>,
  ): AsyncGenerator<ObjectInfo> {
    const videos: ObjectInfo[] = [];
    for await (const info of files) {
      this.listed.set(info.path, info);
      if (info.sha256 && /\.mp4$/i.test(info.path)) videos.push(info);
      yield info;
    }
    if (this.#copies) await this.#copyOpenFiles(this.#copies);
    if (videos.length === 0) return;
    const stored = await this.#dataset.findVideos(videos.map(({ size }) => size));
    const byChecksum = new Map(stored.map((video) => [video.sha256, video]));
    for (const { path, sha256 = "" } of videos) {
      const video = byChecksum.get(sha256);
      if (video) this.#packed.set(path, video);
    }
  }

  async #openListed(path: string, size: number | undefined): Promise<ByteSource> {
    const original = this.#original;
    const listed = this.listed.get(path);
    const source = await original.open(path, size);
    if (!listed || original.revision !== undefined) return source;
    const isAsListed = async () => {
      const replied = source.etag?.();
      if (replied && listed.etag) return replied === listed.etag;
      const now = await original.stat(path);
      return now !== undefined && keepsStamp(stampOf(original, listed), stampOf(original, now));
    };
    const changed = (cause?: unknown) =>
      new StorageError("SOURCE_CHANGED", "the file has changed since it was checked", {
        file: original.uri(path),
        hint: "wait until the recorder or the copy has finished, and run again",
        cause,
      });
    return {
      name: source.name,
      size: source.size,
      sha256: source.sha256,
      concurrency: source.concurrency,
      close: () => source.close(),
      async read(...range) {
        const bytes = await source.read(...range).catch((error: unknown) => {
          const replaced = error instanceof ReelhouseError && error.code === "FILE_CHANGED";
          throw replaced ? changed(error) : error;
        });
        // Only a look after the read covers a file that is overwritten while it is open.
        if (await isAsListed()) return bytes;
        throw changed();
      },
    };
  }

  async #openPacked(path: string): Promise<ByteSource | undefined> {
    const packed = this.#packed.get(path);
    if (!packed) return undefined;
    const { fileName, offset, size } = packed;
    const open = () => this.#dataset.openFile(fileName);
    const sound = this.#soundPacks.get(fileName) ?? isSound(open);
    this.#soundPacks.set(fileName, sound);
    // `gc` may take a pack at any time.
    const pack = (await sound) && (await ifSound(open()));
    if (pack) return { ...sliceSource(pack, offset, size), close: () => pack.close() };
    this.#packed.delete(path);
    return undefined;
  }
}
