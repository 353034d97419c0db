// The cache may be a folder that holds other things too, so only what has one of our names is ours.
import { lstatSync, readdirSync, readFileSync, rmdirSync, rmSync, type Stats } from "node:fs";
import { join } from "node:path";
import { hasCode } from "@reelhouse/io";
import { hasEnded, translateOsError } from "@reelhouse/io/node";
import { removeWhole } from "./build-lock.ts";
import { cacheFolders, ENTRY_FILE, FILES, type Recipe } from "./layout.ts";

export interface CacheEntry {
  /** `checkout`, `dataset`, `videos`, `s3-blocks`, `measures`, or `unfinished` for what a killed run left. */
  readonly kind: string;
  readonly path: string;
  /** Such as `pick-place@3`. */
  readonly ref?: string | undefined;
  readonly versionId?: string | undefined;
  readonly format?: string | undefined;
  readonly without?: readonly string[] | undefined;
  /** Without the files that are hard links to those of the warehouse or of `videos`. */
  readonly bytes: number;
  readonly usedAt: Date;
}

export interface ClearCacheOptions {
  /** Spares what was used in the last so many milliseconds. */
  readonly olderThan?: number | undefined;
}

const OWNER = "[0-9a-f]{8}-\\d+-[0-9a-f]{8}";
const ENTRY = /^v[\w%-]+-[a-z]+-[0-9a-f]{12}$/;
const WORKPLACE = new RegExp(`^(${OWNER})(\\.tmp)?$`);
const MEASURES = /^[0-9a-f]{64}\.measures$/;
const VIDEO = /^[0-9a-f]{64}\.mp4(\.[0-9a-f]{12}\.tmp)?$/;
/** Unfinished work that nothing has touched for this long has no owner any more. */
const ABANDONED_MS = 600_000;

interface Found extends CacheEntry {
  remove(): Promise<void> | void;
}

/** Other processes add and remove files meanwhile. */
function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (hasCode(error, "ENOENT") || hasCode(error, "ENOTDIR")) return undefined;
    throw error;
  }
}

function childrenOf(folder: string): { name: string; path: string; stats: Stats }[] {
  return (unlessGone(() => readdirSync(folder)) ?? []).flatMap((name) => {
    const path = join(folder, name);
    const stats = unlessGone(() => lstatSync(path));
    return stats ? { name, path, stats } : [];
  });
}

/** Follows no symbolic link. */
function filesUnder(folder: string): ReturnType<typeof childrenOf> {
  return childrenOf(folder).flatMap((one) =>
    one.stats.isDirectory() ? filesUnder(one.path) : one,
  );
}

/** The file of blocks is sparse. */
const onDisk = ({ size, blocks }: Stats) => Math.min(size, blocks * 512);

const ownBytes = (folder: string) =>
  filesUnder(folder).reduce((sum, { stats }) => sum + (stats.nlink === 1 ? stats.size : 0), 0);

const isAbandoned = ({ mtimeMs }: Stats) => Date.now() - mtimeMs > ABANDONED_MS;

function recipeOf(entry: string) {
  try {
    const recipe: Recipe = JSON.parse(readFileSync(join(entry, ENTRY_FILE), "utf8"));
    const { kind, dataset, sequence, versionId } = recipe;
    const { format, without }: Pick<CacheEntry, "format" | "without"> = recipe.options;
    return { kind, ref: `${dataset}@${sequence}`, versionId, format, without };
  } catch {
    return undefined;
  }
}

function* madeOfVersions(versions: string): Generator<Found> {
  for (const child of childrenOf(versions).filter(({ stats }) => stats.isDirectory())) {
    const isLock = child.name.endsWith(".lock") && ENTRY.test(child.name.slice(0, -5));
    for (const { name, path, stats } of isLock ? childrenOf(child.path) : [child]) {
      const [, owner] = WORKPLACE.exec(name) ?? [];
      const isLeft = owner !== undefined && (hasEnded(owner) || isAbandoned(stats));
      if (!isLeft && !ENTRY.test(name)) continue;
      const recipe = isLeft ? undefined : recipeOf(path);
      yield {
        ...(recipe ? { ...recipe, path: join(path, FILES) } : { kind: "unfinished", path }),
        bytes: ownBytes(path),
        usedAt: stats.mtime,
        async remove() {
          await removeWhole(path, versions);
          if (isLock && childrenOf(child.path).length === 0)
            unlessGone(() => rmdirSync(child.path));
        },
      };
    }
  }
}

/** Many fetched files make one entry. */
function* fetched(kind: string, path: string, files: ReturnType<typeof childrenOf>) {
  if (files.length === 0) return;
  yield {
    kind,
    path,
    bytes: files.reduce((sum, { stats }) => sum + onDisk(stats), 0),
    usedAt: new Date(files.reduce((last, { stats }) => Math.max(last, stats.mtimeMs), 0)),
    remove() {
      for (const file of files) rmSync(file.path, { force: true });
    },
  } satisfies Found;
}

async function eachEntry(
  usedBefore: number,
  act: (found: Found) => Promise<void> | void,
): Promise<CacheEntry[]> {
  const { root, versions, videos, blocks, measures } = cacheFolders();
  const isOld = ({ stats }: { stats: Stats }) => stats.isFile() && stats.mtimeMs <= usedBefore;
  try {
    const whole = childrenOf(videos).filter(
      ({ name, stats }) => VIDEO.test(name) && (!name.endsWith(".tmp") || isAbandoned(stats)),
    );
    const measured = childrenOf(measures).filter(({ name }) => MEASURES.test(name));
    const all = [
      ...[...madeOfVersions(versions)].filter(({ usedAt }) => usedAt.getTime() <= usedBefore),
      ...fetched("videos", videos, whole.filter(isOld)),
      ...fetched("s3-blocks", blocks, filesUnder(blocks).filter(isOld)),
      ...fetched("measures", measures, measured.filter(isOld)),
    ].sort((a, b) => b.usedAt.getTime() - a.usedAt.getTime());
    for (const found of all) await act(found);
    return all.map(({ remove: _, ...entry }) => entry);
  } catch (error) {
    throw translateOsError(error, root);
  }
}

export function listCache(): Promise<CacheEntry[]> {
  return eachEntry(Number.POSITIVE_INFINITY, () => {});
}

export function clearCache(options: ClearCacheOptions): Promise<CacheEntry[]> {
  const usedBefore = options.olderThan ? Date.now() - options.olderThan : Number.POSITIVE_INFINITY;
  return eachEntry(usedBefore, (found) => found.remove());
}
