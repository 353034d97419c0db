import { mkdir, open, rmdir } from "node:fs/promises";
import { dirname, sep } from "node:path";
import { hasOsCode } from "./os-error.ts";

/** Each attempt after the second needs another process to prune the folder at that instant. */
const MAX_ATTEMPTS = 100;

/**
 * Runs `create`, which makes a file beside `path`, and makes the folders that it lacks.
 * Whoever deletes a folder's last file may prune it in between, so this repeats.
 * `onCreated` is told the highest folder that was made.
 */
export async function inFolderOf<T>(
  path: string,
  create: () => Promise<T>,
  onCreated: (folder: string) => Promise<void> | void,
): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      const created = attempt > 1 && (await mkdir(dirname(path), { recursive: true }));
      if (created) await onCreated(created);
      return await create();
    } catch (error) {
      // Node's recursive mkdir reports a folder that vanishes under it as ENOTDIR. A file that
      // really is in the way fails the first attempt.
      const raced = hasOsCode(error, "ENOENT") || (attempt > 1 && hasOsCode(error, "ENOTDIR"));
      if (!raced || attempt === MAX_ATTEMPTS) throw error;
    }
  }
}

/** The folders above `path`, nearest first, down to and without `top`. */
export function* foldersBelow(top: string, path: string): Generator<string> {
  const prefix = top.endsWith(sep) ? top : top + sep;
  for (let at = dirname(path); at !== top && at.startsWith(prefix); at = dirname(at)) yield at;
}

/** Removes the empty folders between `path` and `top`. Never rejects. */
export async function pruneFolders(top: string, path: string): Promise<void> {
  for (const folder of foldersBelow(top, path)) {
    try {
      await rmdir(folder);
    } catch (error) {
      if (!hasOsCode(error, "ENOENT")) return;
    }
  }
}

export async function syncFile(path: string): Promise<void> {
  const handle = await open(path, "r");
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}

export async function syncFolder(path: string): Promise<void> {
  try {
    await syncFile(path);
  } catch (error) {
    // Some file systems, and Windows, have no way to sync a folder.
    const windows = process.platform === "win32" && hasOsCode(error, "EPERM", "EISDIR");
    if (!windows && !hasOsCode(error, "EINVAL", "ENOTSUP", "ENOSYS")) throw error;
  }
}
