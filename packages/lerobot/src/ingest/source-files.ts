import { isAbsolute } from "node:path";
import {
  type ByteSource,
  NotFoundError,
  type ObjectInfo,
  type ObjectStore,
  StorageError,
  sliceSource,
} from "@reelhouse/io";
import { overlay } from "@reelhouse/table-core/internal";
import { framesFilePath, type StoredVideo } from "@reelhouse/table-core/versions";
import type { Dataset } from "../history/version.ts";

/** A file of a source, as it was listed. */
export interface SourceFile {
  readonly path: string;
  readonly size: number;
  /** Its checksum or its time: it changes when the file does. */
  readonly stamp: string;
}

export function stampOf(store: ObjectStore, { sha256, modified }: ObjectInfo): string {
  // S3 may list milliseconds, but gives a single object's time in whole seconds.
  return sha256 ?? `${isAbsolute(store.uri("")) ? modified : Math.floor(modified / 1000)}`;
}

/**
 * A source's files, noted while its folder is listed. Where the source states an MP4's checksum and
 * the dataset has those bytes, they are read from the dataset's pack and not downloaded.
 */
export class SourceFiles {
  /** The source as a folder's reader should see it. */
  readonly store: ObjectStore;
  /** The absolute path or URI, pinned to a commit where there is one. */
  readonly location: string;
  readonly listed = new Map<string, ObjectInfo>();
  readonly #origin: ObjectStore;
  readonly #dataset: Dataset;
  readonly #packed = new Map<string, StoredVideo>();

  /** With `only`, the folder seems to have no other files, and is not listed. */
  constructor(origin: ObjectStore, dataset: Dataset, only?: readonly ObjectInfo[]) {
    this.#origin = origin;
    this.#dataset = dataset;
    this.location = origin.uri("");
    this.store = overlay(origin, {
      list: (folder) => this.#list(only ?? origin.list(folder)),
      open: async (path, size) => (await this.#openPacked(path)) ?? origin.open(path, size),
    });
  }

  describe(path: string): SourceFile {
    const info = this.listed.get(path);
    if (info) return { path, size: info.size, stamp: stampOf(this.#origin, info) };
    throw new StorageError("SOURCE_CHANGED", "the file appeared while the folder was being read", {
      file: this.#origin.uri(path),
      hint: "wait until the recorder or the copy has finished, and run again",
    });
  }

  /** Refuses a copy of an MP4 whose checksum is not the one that the source states. */
  checkCopy(path: string, sha256: string | undefined): void {
    const stated = this.listed.get(path)?.sha256;
    if (stated === undefined || stated === sha256) return;
    const file = this.#origin.uri(path);
    const packed = this.#packed.get(path);
    if (packed) {
      throw new StorageError("PACK_DAMAGED", `the stored copy of ${file} is damaged`, {
        file: this.#dataset.store.uri(framesFilePath(this.#dataset, packed.fileName)),
        hint: `run \`reelhouse verify ${this.#dataset.name}\`, and import under a new dataset name`,
      });
    }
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
    if (videos.length === 0) return;
    const stored = await this.#dataset.findVideos(videos.map(({ size }) => size));
    const byChecksum = new Map(stored.map((video) => [video.sha256, video]));
    for (const { path, sha256 = "" } of videos) {
      const video = byChecksum.get(sha256);
      if (video) this.#packed.set(path, video);
    }
  }

  async #openPacked(path: string): Promise<ByteSource | undefined> {
    const packed = this.#packed.get(path);
    if (!packed) return undefined;
    try {
      const pack = await this.#dataset.store.open(framesFilePath(this.#dataset, packed.fileName));
      if (pack.size >= packed.offset + packed.size) {
        return { ...sliceSource(pack, packed.offset, packed.size), close: () => pack.close() };
      }
      await pack.close();
    } catch (error) {
      // `gc` may take a pack at any time.
      if (!(error instanceof NotFoundError)) throw error;
    }
    this.#packed.delete(path);
    return undefined;
  }
}
