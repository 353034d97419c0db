import { fileURLToPath } from "node:url";
import { InvalidInputError, UnsupportedError } from "./errors.ts";
import { statIfPresent } from "./file/listing.ts";
import { notAFolder } from "./file/os-error.ts";
import { FileStore } from "./file/store.ts";
import type { HubOptions } from "./hub/settings.ts";
import type { ObjectStore } from "./store.ts";

/**
 * The store at a folder, a `file://` URL or `s3://bucket/prefix`; or, for reading, at an HTTP URL
 * or `hf://datasets/owner/name`. A folder need not exist yet. Nothing is written, and only the Hub
 * is asked anything: for the commit to pin.
 */
export async function openStore(
  location: string,
  options: Pick<HubOptions, "defaultRevision"> = {},
): Promise<ObjectStore> {
  const scheme = /^([a-z][a-z0-9+.-]+):\/\//i.exec(location)?.[1]?.toLowerCase();
  switch (scheme) {
    case undefined:
      return openFolder(location);
    case "file":
      return openFolder(pathOfUrl(location));
    case "s3":
    case "s3a":
      return new (await import("./s3/store.ts")).S3Store(location);
    case "http":
    case "https":
      return new (await import("./http/store.ts")).HttpStore(location);
    case "hf":
      return (await import("./hub/store.ts")).openHub(location, options);
    default:
      throw new UnsupportedError("STORE_UNSUPPORTED", `there is no store for ${scheme}://`, {
        hint: "use a folder, s3://bucket/prefix or hf://datasets/owner/name",
      });
  }
}

async function openFolder(path: string): Promise<FileStore> {
  if (path === "" || path.includes("\0")) throw invalidLocation(path);
  const store = new FileStore(path);
  const stats = await statIfPresent(store.root);
  if (stats && !stats.isDirectory()) throw notAFolder(store.root);
  return store;
}

function pathOfUrl(url: string): string {
  try {
    return fileURLToPath(url);
  } catch {
    throw invalidLocation(url);
  }
}

function invalidLocation(location: string): InvalidInputError {
  return new InvalidInputError("LOCATION_INVALID", `${JSON.stringify(location)} names no folder`, {
    hint: "give a path, such as ./warehouse",
  });
}
