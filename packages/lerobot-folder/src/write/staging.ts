import { mkdir, readdir, realpath, rename, rm, rmdir } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { type ByteSink, ConflictError, hasCode, InvalidInputError } from "@reelhouse/io";
import {
  hasEnded,
  localPath,
  makeFolders,
  ownerName,
  syncFolder,
  translateOsError,
  whenFree,
} from "@reelhouse/io/node";
import { some } from "@reelhouse/io/words";
import type { HubPublication } from "./options.ts";
import type { Output } from "./output.ts";

const STAGING_NAME = /^\.reelhouse-export-([0-9a-f]{8}-\d+-[0-9a-f]{8})$/;

export const stagingName = () => `.reelhouse-export-${ownerName()}`;
export const ownerOfStaging = (name: string) => STAGING_NAME.exec(name)?.[1];

/** Files that become the target all at once, or vanish. */
export interface Staging {
  readonly target: string;
  /** The hidden folder that holds them; for a remote target, one for temporary files. */
  readonly path: string;
  /** Starts a file of a remote target. */
  readonly create?: (path: string) => Promise<ByteSink>;
  commit(output: Output): Promise<HubPublication | undefined>;
  /** Removes what was staged, and the folders that were made for it. Never rejects. */
  discard(): Promise<void>;
}

/**
 * A new target is staged beside itself and renamed. An existing, empty one may be a mount point
 * or some shell's current folder, so it stays: it is staged inside, and the entries move up.
 */
export async function stageFolder(folder: string): Promise<Staging> {
  if (folder === "" || folder.includes("\0")) {
    throw new InvalidInputError("OPTION_INVALID", "the export has no valid folder name", {
      hint: "name a new or empty folder; `.` is the current one",
    });
  }
  const target = resolve(localPath(folder));
  try {
    const exists = await isEmptyFolder(target);
    const home = exists ? await realpath(target) : dirname(target);
    const topMade = await makeFolders(home);
    await removeAbandoned(home);
    const path = join(home, stagingName());
    await mkdir(path);

    const moved: string[] = [];
    return {
      target,
      path,
      async commit() {
        try {
          if (exists) await moveUp(path, home, moved);
          else await whenFree(() => renameFolder(path, target));
        } catch (error) {
          throw hasCode(error, "ENOTEMPTY") || hasCode(error, "EEXIST")
            ? occupied(target, [])
            : translateOsError(error, target);
        }
        // The export is already in place and whole.
        await syncFolder(home).catch(() => {});
        return undefined;
      },
      async discard() {
        for (const entry of [...moved, path]) await remove(entry);
        for (let made = home; topMade && made.startsWith(topMade); made = dirname(made)) {
          await rmdir(made).catch(() => {});
        }
      },
    };
  } catch (error) {
    throw translateOsError(error, target);
  }
}

/** A folder for the temporary files of an export to a remote target. */
export async function scratchFolder() {
  await removeAbandoned(tmpdir());
  const path = join(tmpdir(), stagingName());
  await mkdir(path, { mode: 0o700 }).catch((error: unknown) => {
    throw translateOsError(error, path);
  });
  return { path, remove: () => remove(path) };
}

/** False if there is no such folder. Refuses one that holds anything but staging, or Finder's file. */
async function isEmptyFolder(folder: string): Promise<boolean> {
  const names = await readdir(folder).catch((error: unknown) => {
    if (!hasCode(error, "ENOENT")) throw error;
  });
  const others = names?.filter((name) => !STAGING_NAME.test(name) && name !== ".DS_Store") ?? [];
  if (others.length > 0) throw occupied(folder, others);
  return names !== undefined;
}

export function occupied(folder: string, names: readonly string[]): ConflictError {
  const holds = names.length > 0 ? `: it holds ${some(names.toSorted(), 3)}` : "";
  return new ConflictError("FOLDER_NOT_EMPTY", `the export folder is not empty${holds}`, {
    file: folder,
    hint: "name a new or empty folder, or remove this one first",
  });
}

/** Windows denies a rename onto any folder, as it does while a file inside is open. */
async function renameFolder(from: string, to: string): Promise<void> {
  try {
    await rename(from, to);
  } catch (error) {
    const names = hasCode(error, "EPERM") && (await readdir(to).catch(() => undefined));
    throw names ? occupied(to, names) : error;
  }
}

async function moveUp(staging: string, home: string, moved: string[]): Promise<void> {
  await isEmptyFolder(home);
  // Of two racing exports, the second fails on `data`; and without `meta` there is no dataset.
  const rank = (name: string) => (name === "data" ? 0 : name === "meta" ? 2 : 1);
  for (const name of (await readdir(staging)).sort((a, b) => rank(a) - rank(b))) {
    await whenFree(() => renameFolder(join(staging, name), join(home, name)));
    moved.push(join(home, name));
  }
  await whenFree(() => rmdir(staging));
}

/** Frees what killed exports of this machine left in `folder`. */
async function removeAbandoned(folder: string): Promise<void> {
  for (const name of await readdir(folder).catch(() => [])) {
    const owner = ownerOfStaging(name);
    if (owner && hasEnded(owner)) await remove(join(folder, name));
  }
}

function remove(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true, maxRetries: 5 }).catch(() => {});
}
