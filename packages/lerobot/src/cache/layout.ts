// <cache>/
//   videos/<sha256>.mp4          whole videos from a remote warehouse, which checkouts link
//   s3-blocks/                   the byte ranges that the Python reader has fetched
//   measures/<sha256>.measures   what an audit has measured of one episode
//   versions/<id>-<kind>-<key>/  what was made of one version, whole
//     entry.json                 what it is
//     stamps.json                the size and time of each of its files
//     files/
//   versions/<the same>.lock/<owner>/    the same, while it is made
//   versions/<owner>.tmp/                on its way in or out
import { join, resolve } from "node:path";
import { defaultCacheFolder } from "@reelhouse/io/node";
import manifest from "../../package.json" with { type: "json" };

/** Other code may write other bytes. The command's bundler adds a digest of the sources. */
export const BUILD = [manifest.version, process.env.REELHOUSE_BUILD].filter(Boolean).join("+");

export const ENTRY_FILE = "entry.json";
export const STAMPS_FILE = "stamps.json";
export const FILES = "files";

/** What a cached folder was made from, and how. All of it goes into the folder's name. */
export interface Recipe {
  /** `checkout`, or `dataset` for what the Python reader reads. */
  readonly kind: string;
  readonly dataset: string;
  readonly versionId: string;
  readonly sequence: number;
  readonly options: object;
  readonly build: string;
}

/** The absolute paths of the cache and its parts. */
export function cacheFolders() {
  const root = resolve(defaultCacheFolder());
  return {
    root,
    videos: join(root, "videos"),
    blocks: join(root, "s3-blocks"),
    measures: join(root, "measures"),
    versions: join(root, "versions"),
  };
}
