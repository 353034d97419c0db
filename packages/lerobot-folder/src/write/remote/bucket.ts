import { ConflictError, forEachConcurrently, type ObjectStore } from "@reelhouse/io";
import { hasEnded, openStore } from "@reelhouse/io/node";
import type { Recording } from "../../model/recording.ts";
import { INFO_PATH } from "../../read/folder.ts";
import { OWN_FOLDERS } from "../other-files.ts";
import { occupied, ownerOfStaging, type Staging, scratchFolder, stagingName } from "../staging.ts";

// A bucket cannot rename a folder. So files go straight to their places, beside a marker that says
// whose they are, and `meta/info.json` comes last: without it no reader takes them for a dataset.

const CONCURRENT_DELETES = 16;
/** Enough to name in a refusal. A marker sorts before LeRobot's own folders. */
const MAX_NAMED = 100;

const deleteAll = (store: ObjectStore, paths: Iterable<string>) =>
  forEachConcurrently(paths, CONCURRENT_DELETES, (path) => store.delete(path));

function unfinished(store: ObjectStore): ConflictError {
  const message = "the export folder holds an export that is under way, or was killed";
  return new ConflictError("FOLDER_NOT_EMPTY", message, {
    file: store.uri(""),
    hint: "name another prefix; or, if that export has ended, add --force to replace what it left",
  });
}

/** Deletes what a killed export left, and refuses anything else. `own` is this export's marker. */
async function clear(store: ObjectStore, force: boolean, own?: string): Promise<void> {
  const markers: string[] = [];
  const paths: string[] = [];
  for await (const { path } of store.list("")) {
    if (path !== own) (ownerOfStaging(path) ? markers : paths).push(path);
    if (markers.length === 0 && paths.length >= MAX_NAMED) break;
  }
  const texts = await Promise.all(markers.map((path) => store.read(path)));
  const named = new Set(texts.flatMap((bytes) => new TextDecoder().decode(bytes).split("\n")));
  const isLeft = (path: string) =>
    markers.length > 0 && path !== INFO_PATH && (OWN_FOLDERS.test(path) || named.has(path));
  const others = paths.filter((path) => !isLeft(path));
  if (others.length > 0) throw occupied(store.uri(""), others);
  const ended = markers.every((path) => force || hasEnded(ownerOfStaging(path) ?? ""));
  if (!ended) throw unfinished(store);
  for (const turn of [paths, markers]) await deleteAll(store, turn);
}

/** The marker lists the files that may lie outside LeRobot's own folders. */
export async function stageInBucket(
  location: string,
  { files, scores = [] }: Recording,
  force: boolean,
): Promise<Staging> {
  const store = await openStore(location);
  await clear(store, force);
  const marker = stagingName();
  const scratch = await scratchFolder();
  const written = new Set<string>();
  const discard = async () => {
    await scratch.remove();
    const first = written.delete(INFO_PATH) ? [INFO_PATH] : [];
    try {
      // Without the marker, the files at these paths are another export's.
      if (!(await store.stat(marker))) return;
      for (const turn of [first, written, [marker]]) await deleteAll(store, turn);
    } catch {
      // The marker stays, and with it the way out.
    }
  };
  try {
    const paths = [...files, ...scores].map(({ path }) => path);
    await store.put(marker, new TextEncoder().encode(paths.join("\n")));
    // Of two exports that start together, at least one sees the other.
    await clear(store, false, marker);
  } catch (error) {
    await discard();
    throw error;
  }
  return {
    target: store.uri(""),
    path: scratch.path,
    async create(path) {
      if (path === INFO_PATH && !(await store.stat(marker))) {
        throw new ConflictError("FOLDER_NOT_EMPTY", "another export has taken the prefix over", {
          file: store.uri(""),
          hint: "this one may have damaged it; empty the prefix, and export once",
        });
      }
      written.add(path);
      return store.create(path);
    },
    async commit(output) {
      await scratch.remove();
      await store.delete(marker).catch(() => {
        const message = "the export is whole, but its marker could not be deleted";
        output.warn("MARKER_LEFT", message, "delete that file", store.uri(marker));
      });
      return undefined;
    },
    discard,
  };
}
