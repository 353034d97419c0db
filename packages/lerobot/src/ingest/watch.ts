import { setTimeout as sleep } from "node:timers/promises";
import {
  ConflictError,
  CorruptDataError,
  hasCode,
  InvalidInputError,
  NotFoundError,
  type ObjectStore,
  ReelhouseError,
  StorageError,
} from "@reelhouse/io";
import { openSource } from "@reelhouse/lerobot-folder";
import type { Warning } from "@reelhouse/lerobot-folder/model";
import type { AppendOptions } from "../options.ts";
import { destinationOf } from "../version/branch.ts";
import type { Outcome } from "../version/outcome.ts";
import type { Ref } from "../version/version.ts";
import { ingestFolder } from "./resume.ts";
import { folderState, RECORDER_FOLDERS } from "./source-reader.ts";
import { WatchMemory } from "./watch-memory.ts";

/** A name is for one version, so a watch takes no `tag`. */
export interface WatchFolderOptions extends Omit<AppendOptions, "tag" | "force" | "signal"> {
  /** Ends the watch. An append that is under way publishes all or nothing. */
  readonly signal: AbortSignal;
  /** Milliseconds between looks at the folder. Default: 500. */
  readonly interval?: number | undefined;
  /** Called for each new version, or in a dry run for each that there would be. */
  readonly onAppended?: ((outcome: Outcome) => void) | undefined;
  /** Called once for each warning, and for each failure that the watch outlasts. */
  readonly onWarning?: ((warning: Warning) => void) | undefined;
}

const INTERVAL_MS = 500;
const MAX_BACKOFF_MS = 30_000;
/** The usual state of a watched folder. */
const EXPECTED = ["RECORDING_UNFINISHED"];

const isEmpty = (error: unknown): boolean =>
  hasCode(error, "DATASET_FOLDER_EMPTY") || hasCode(error, "DATASET_EMPTY");

/** What may end a failure: time, a change of the folder, or nothing that a watch could wait for. */
function cureOf(error: ReelhouseError, fromTheStart: boolean): "time" | "change" | undefined {
  if (isEmpty(error)) return "change";
  if (error instanceof StorageError || error instanceof ConflictError) return "time";
  // A folder that is wrong from the start is the wrong folder. Later, a tool may be replacing it.
  if (fromTheStart) return undefined;
  const passes = error instanceof CorruptDataError || error instanceof NotFoundError;
  return passes || hasCode(error, "NOT_A_DATASET") ? "change" : undefined;
}

function warningOf(error: ReelhouseError): Warning {
  const { code, message, file, details, hint } = error;
  if (isEmpty(error)) return { code: "WAITING", message: `${message}; waiting for an episode` };
  const causes = details?.length ? ` (${details.slice(0, 3).join("; ")})` : "";
  return { code, message: `${message}${causes}; the watch goes on`, file, hint };
}

/** Appends a folder whenever its recorder has saved something, until the signal aborts. */
export async function watchFolder(
  from: string | ObjectStore,
  start: Ref,
  options: WatchFolderOptions,
): Promise<void> {
  const { interval = INTERVAL_MS, onAppended, onWarning, ...append } = options;
  const { signal, dryRun } = append;
  if (!(signal instanceof AbortSignal) || !(interval > 0 && interval < 2 ** 31)) {
    throw new InvalidInputError("OPTION_INVALID", "a watch needs a signal and an interval over 0", {
      hint: "give { signal: controller.signal }, and abort that to end it",
    });
  }
  const [store, name] = typeof from === "string" ? [await openSource(from), from] : [from];
  await destinationOf(start, append);

  const memory = new WatchMemory();
  const warned = new Set<string>();
  const warn = (warning: Warning) => {
    const key = `${warning.code} ${warning.message}`;
    if (!warned.has(key) && !EXPECTED.includes(warning.code)) onWarning?.(warning);
    warned.add(key);
  };
  let ref = start;
  let seen: string | undefined;
  let failures = 0;
  let lastFailure: string | undefined;
  // A save ends in meta/. Only batched encoding and the mending of a fault end elsewhere.
  let folders = RECORDER_FOLDERS;
  for (let isFirstLook = true; !signal.aborted; isFirstLook = false) {
    let now: string | undefined;
    try {
      now = (await folderState(store, folders)).stamps;
      if (now !== seen) {
        const outcome = await ingestFolder("append", store, ref, append, { name, memory });
        for (const warning of outcome.warnings) warn(warning);
        if (outcome.published || (dryRun && outcome.episodes?.length)) onAppended?.(outcome);
        if (outcome.published) ref = { ...ref, version: outcome.version?.branch };
        lastFailure = undefined;
        folders = memory.awaitsVideo ? RECORDER_FOLDERS : ["meta"];
      }
      [seen, failures] = [now, 0];
    } catch (error) {
      if (signal.aborted) return;
      // A recorder that starts together with the watch may create the folder during the first look.
      const after = isFirstLook && (await folderState(store, folders).catch(() => undefined));
      const fromTheStart = isFirstLook && (!after || after.stamps === now);
      const cure = error instanceof ReelhouseError && cureOf(error, fromTheStart);
      if (!cure) throw error;
      if (error.message !== lastFailure) onWarning?.(warningOf(error));
      lastFailure = error.message;
      [seen, failures] = cure === "change" ? [now, 0] : [undefined, failures + 1];
      folders = RECORDER_FOLDERS;
    }
    const pause = Math.max(interval, Math.min(interval * 2 ** failures, MAX_BACKOFF_MS));
    await sleep(pause, undefined, { signal }).catch(() => {});
  }
}
