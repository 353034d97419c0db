import { createHash } from "node:crypto";
import { chmodSync, existsSync, readdirSync, statSync } from "node:fs";
import { readFile, rename, utimes, writeFile } from "node:fs/promises";
import { dirname, join, sep } from "node:path";
import { ReelhouseError } from "@reelhouse/io";
import { translateOsError } from "@reelhouse/io/node";
import type { Version } from "@reelhouse/table-core/versions";
import type { Dataset } from "../version/version.ts";
import { removeWhole, workOrWait } from "./build-lock.ts";
import { BUILD, cacheFolders, ENTRY_FILE, FILES, type Recipe, STAMPS_FILE } from "./layout.ts";

export interface Cached<Result> {
  readonly folder: string;
  /** What `build` returned, now or when the folder was made. */
  readonly result: Result;
  /** Whether this call made it. */
  readonly built: boolean;
}

interface Stamps<Result> {
  readonly result: Result;
  readonly files: readonly (readonly [path: string, stamp: string | undefined])[];
}

function stampOf(path: string): string | undefined {
  const found = statSync(path, { throwIfNoEntry: false });
  return found && `${found.size} ${found.mtimeMs}`;
}

/** Makes the files read-only, as linked ones are already. Folders stay so that `rm -r` works. */
function seal(folder: string): Stamps<unknown>["files"] {
  // GR00T keeps statistics of its own in `meta`. In any other folder, a new file is a change.
  const paths = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter(
    (path) => path !== "meta",
  );
  return paths.map((path) => {
    const found = statSync(join(folder, path));
    if (found.isFile() && found.mode & 0o222 && found.uid === (process.getuid?.() ?? 0))
      chmodSync(join(folder, path), found.mode & 0o444);
    return [path, stampOf(join(folder, path))];
  });
}

/** Nothing if the entry is absent, or root or a cleaner of old files has changed it. */
async function readIntact<Result>(entry: string): Promise<Stamps<Result> | undefined> {
  const stamps: Stamps<Result> | undefined = await readFile(join(entry, STAMPS_FILE), "utf8")
    .then(JSON.parse)
    .catch(() => undefined);
  const intact = stamps?.files.every(
    ([path, stamp]) => stampOf(join(entry, FILES, path)) === stamp,
  );
  return intact ? stamps : undefined;
}

/** The user never named the cache, so a failure to write there says how to choose another. */
function withCacheHint(error: unknown): unknown {
  if (error instanceof ReelhouseError && error.file?.startsWith(cacheFolders().root + sep)) {
    const hint = "this is the cache: set REELHOUSE_CACHE to a writable folder that has room";
    Object.assign(error, { hint: `${hint}, or make room with \`reelhouse cache clear\`` });
  }
  return error;
}

/**
 * The cache's folder of one version, which one process makes however many ask at once. `options`
 * holds all else that decides its bytes. `build` must create the folder that it is given, sync its
 * files, and return plain JSON. The folder is moved afterwards, so nothing may hold that path.
 */
export async function cachedFolder<Result>(
  { dataset, stored }: { readonly dataset: Dataset; readonly stored: Version },
  { kind, options }: Pick<Recipe, "kind" | "options">,
  build: (folder: string) => Promise<Result>,
  signal: AbortSignal | undefined,
): Promise<Cached<Result>> {
  const recipe = JSON.stringify({
    kind,
    dataset: dataset.name,
    versionId: stored.id,
    sequence: stored.sequence,
    options,
    build: BUILD,
  } satisfies Recipe);
  const key = createHash("sha256").update(recipe).digest("hex").slice(0, 12);
  const name = `${encodeURIComponent(stored.id)}-${kind}-${key}`;
  const entry = join(cacheFolders().versions, name);
  let built = false;

  async function make(workplace: string): Promise<void> {
    if (await readIntact(entry)) return;
    await writeFile(join(workplace, ENTRY_FILE), recipe);
    // A workplace that was taken away may have come back with only the later files.
    const isOurs = () => existsSync(join(workplace, ENTRY_FILE));
    try {
      const result = await build(join(workplace, FILES));
      const files = seal(join(workplace, FILES));
      await writeFile(join(workplace, STAMPS_FILE), JSON.stringify({ result, files }));
      if (!isOurs()) return;
      await removeWhole(entry, dirname(entry));
      await rename(workplace, entry);
      built = true;
    } catch (error) {
      if (isOurs() || signal?.aborted) throw error;
    }
  }

  for (;;) {
    const found = await readIntact<Result>(entry);
    if (found) {
      // The time of last use. Another user's cache serves without it.
      await utimes(entry, new Date(), new Date()).catch(() => {});
      return { folder: join(entry, FILES), result: found.result, built };
    }
    if (built) throw new Error(`${entry} changed as soon as it was made`);
    await workOrWait(`${entry}.lock`, make, signal).catch((error: unknown) => {
      throw withCacheHint(translateOsError(error, entry));
    });
  }
}
