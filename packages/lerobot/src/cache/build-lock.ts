// A lock is a folder that holds its owner's workplace. Renaming a folder onto it succeeds only while
// it is empty or absent, and the owner lets go by renaming the workplace to its final name.
import { mkdir, readdir, rename, rm, rmdir, stat, utimes } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { hasCode } from "@reelhouse/io";
import { hasEnded, ownerName } from "@reelhouse/io/node";

const HEARTBEAT_MS = 1000;
const POLL_MS = 100;
/** An owner whose process cannot be asked has died if its workplace is not touched for this long. */
const SILENCE_MS = 20_000;
/** A container may share our host name but not our process ids, so even one that is gone gets this. */
const SILENCE_IF_GONE_MS = 3000;

const aside = (folder: string) => join(folder, `${ownerName()}.tmp`);

/** Deletes a folder, so that nobody sees a part of it. `home` is where it goes meanwhile. */
export async function removeWhole(folder: string, home: string): Promise<void> {
  const moved = aside(home);
  await rename(folder, moved).catch((error: unknown) => {
    if (!hasCode(error, "ENOENT")) throw error;
  });
  await rm(moved, { recursive: true, force: true, maxRetries: 5 });
}

async function tryLock(lock: string, owner: string): Promise<boolean> {
  const offer = aside(dirname(lock));
  await mkdir(join(offer, owner), { recursive: true });
  try {
    // Windows renames onto no folder at all.
    await rmdir(lock).catch(() => {});
    await rename(offer, lock);
    return true;
  } catch (error) {
    await rm(offer, { recursive: true, force: true });
    if (["ENOTEMPTY", "EEXIST", "EPERM"].some((code) => hasCode(error, code))) return false;
    throw error;
  }
}

/** Waits until the lock's owner is done or dead. Clocks of other machines play no part. */
async function outlast(lock: string, signal: AbortSignal | undefined): Promise<void> {
  const [owner] = await readdir(lock).catch(() => []);
  if (owner === undefined) return sleep(POLL_MS, undefined, { signal });
  const workplace = join(lock, owner);
  const patience = () => (hasEnded(owner) ? SILENCE_IF_GONE_MS : SILENCE_MS);
  for (let seen = 0, silence = 0; silence < patience(); silence += POLL_MS) {
    const touched = (await stat(workplace).catch(() => undefined))?.mtimeMs;
    if (touched === undefined) return;
    if (touched !== seen) [seen, silence] = [touched, 0];
    await sleep(POLL_MS, undefined, { signal });
  }
  await removeWhole(workplace, dirname(lock));
}

/**
 * Runs `work` in an empty folder if the lock is free, and otherwise waits for whoever holds it.
 * An owner that stalls is taken for dead, and loses its folder and all that was in it.
 */
export async function workOrWait(
  lock: string,
  work: (workplace: string) => Promise<void>,
  signal: AbortSignal | undefined,
): Promise<void> {
  const owner = ownerName();
  if (!(await tryLock(lock, owner))) return outlast(lock, signal);
  const workplace = join(lock, owner);
  const touch = () => utimes(workplace, new Date(), new Date()).catch(() => {});
  const heartbeat = setInterval(touch, HEARTBEAT_MS);
  try {
    await work(workplace);
  } finally {
    clearInterval(heartbeat);
    await rm(workplace, { recursive: true, force: true, maxRetries: 5 });
    await rmdir(lock).catch(() => {});
  }
}
