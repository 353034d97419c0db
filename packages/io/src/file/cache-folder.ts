import { homedir } from "node:os";
import { join } from "node:path";

/** `REELHOUSE_CACHE`, or else `reelhouse` in the user's cache folder. */
export function defaultCacheFolder(env = process.env): string {
  return env.REELHOUSE_CACHE || join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "reelhouse");
}
