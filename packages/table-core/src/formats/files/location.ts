import { rmdir, stat } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { ByteSink, ByteSource, ObjectStore } from "@reelhouse/io";
import { createFile, openFile, openStore } from "@reelhouse/io/node";

const URI = /^[a-z][a-z0-9+.-]+:\/\//i;

/** Undefined for a remote location. */
function localPath(location: string): string | undefined {
  if (!URI.test(location)) return location;
  try {
    return fileURLToPath(location);
  } catch {
    return undefined;
  }
}

async function inStore(uri: string): Promise<[ObjectStore, string]> {
  const slash = uri.lastIndexOf("/");
  const name = uri.slice(slash + 1);
  // A store escapes the names that it puts into a URL.
  const plain = /^http/i.test(uri) ? name.replace(/(?:%[\da-f]{2})+/gi, unescaped) : name;
  return [await openStore(uri.slice(0, slash)), plain];
}

function unescaped(run: string): string {
  return Buffer.from(run.replaceAll("%", ""), "hex").toString();
}

/** Opens the bytes at a path, or at a `file:`, `s3:` or HTTP URL. The caller closes them. */
export async function openLocation(location: string): Promise<ByteSource> {
  const path = localPath(location);
  if (path !== undefined) return openFile(path);
  const [store, name] = await inStore(location);
  return store.open(name);
}

export async function createLocation(location: string): Promise<ByteSink> {
  const path = localPath(location);
  if (path !== undefined) return createFile(path);
  const [store, name] = await inStore(location);
  return store.create(name);
}

async function statOf(location: string) {
  const path = localPath(location);
  return path === undefined ? undefined : stat(path, { bigint: true }).catch(() => undefined);
}

/** Whether the location ends in a slash, or is a bucket or a local folder. */
export async function isFolder(location: string): Promise<boolean> {
  if (location.endsWith("/") || /^s3:\/\/[^/]+$/i.test(location)) return true;
  return Boolean((await statOf(location))?.isDirectory());
}

export async function isSameFile(a: string, b: string): Promise<boolean> {
  const [x, y] = await Promise.all([statOf(a), statOf(b)]);
  return x && y ? x.dev === y.dev && x.ino === y.ino : a === b;
}

/** Returns a function that removes, where empty, the local folders that `location` now lacks. */
export async function folderUndoer(location: string): Promise<() => Promise<void>> {
  const path = localPath(location);
  const missing: string[] = [];
  for (let at = path && resolve(path); at && at !== dirname(at) && !(await statOf(at)); ) {
    missing.push(at);
    at = dirname(at);
  }
  return async () => {
    for (const folder of missing) await rmdir(folder).catch(() => {});
  };
}
