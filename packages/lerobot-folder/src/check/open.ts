import {
  CorruptDataError,
  checkKeys,
  InvalidInputError,
  type ObjectStore,
  ReelhouseError,
} from "@reelhouse/io";
import { counted } from "@reelhouse/io/words";
import { withoutPublishedParts } from "../model/card.ts";
import type { Finding } from "../model/findings.ts";
import type { JsonObject } from "../model/json.ts";
import type { Recording } from "../model/recording.ts";
import type { FileMemo } from "../read/data-files.ts";
import type { FolderOptions } from "../read/folder.ts";
import { lerobotRevision } from "../read/hub.ts";
import { type Diagnosis, diagnose, UNFINISHED_HINT } from "./diagnose.ts";

export interface OpenOptions extends FolderOptions {
  /** @internal Spends memory so that the rows are quick to read again. */
  readonly keepRows?: boolean | undefined;
  /** @internal Of a folder whose recorder has not finished, takes the saved episodes. */
  readonly saved?: boolean | undefined;
  /** @internal Spares a second look at a folder the decoding of its unchanged rows. */
  readonly memo?: FileMemo | undefined;
  /** Repairs what has only one reading and leaves out the rest, instead of refusing the folder. */
  readonly salvage?: boolean | undefined;
}

export interface OpenedFolder {
  readonly recording: Recording;
  /** Warnings, and what salvage repaired or dropped. Never an `error`. */
  readonly findings: Finding[];
  /** @internal The content of `meta/reelhouse.json`, which an export writes. */
  readonly origin: JsonObject | undefined;
  /** @internal Its recorder runs, or was killed. */
  readonly unfinished: boolean;
  /** @internal The episodes that the episodes table lacks. */
  readonly unlisted: ReadonlySet<number>;
}

/** One line that says what is wrong, and where. */
function describeFinding({ code, message, file }: Finding): string {
  return `${message}${file === undefined || message.includes(file) ? "" : ` (${file})`} [${code}]`;
}

/** The store at a source's path or URI. A file in a folder's place gets advice that suits it. */
export async function openSource(location: string): Promise<ObjectStore> {
  const { openStore } = await import("@reelhouse/io/node");
  return openStore(location, { defaultRevision: lerobotRevision }).catch((cause: unknown) => {
    if (!(cause instanceof ReelhouseError) || cause.code !== "NOT_A_FOLDER") throw cause;
    const packed = /\.(zip|tar|tgz|gz|xz|zst|7z)$/i.test(location);
    throw new InvalidInputError("NOT_A_DATASET", `${location} is a file, not a dataset's folder`, {
      file: cause.file,
      hint: `${packed ? "unpack it, and " : ""}name the folder that holds meta/ and data/`,
      cause,
    });
  });
}

/** The store that a caller means, and its options with the name that messages give it. */
export async function resolveSource<Options extends FolderOptions>(
  source: string | ObjectStore,
  options: Options,
): Promise<[ObjectStore, Options]> {
  if (typeof source === "string") {
    return [await openSource(source), { ...options, name: options.name ?? source }];
  }
  if (typeof source?.stat === "function") return [source, options];
  throw new InvalidInputError(
    "LOCATION_INVALID",
    "the folder is given as neither text nor a store",
    {
      hint: "give its path or URI as a string, such as ./pick-place",
    },
  );
}

/** Refuses a folder that holds nothing, and has lost nothing either. */
export function refuseEmpty({ recording, total }: Diagnosis, store: ObjectStore): void {
  if (total > 0) return;
  throw new InvalidInputError("DATASET_EMPTY", `${recording.name} has no episodes`, {
    file: store.uri(""),
    hint: "record an episode first, or complete the download",
  });
}

function refusal({ recording, total, sound }: Diagnosis, errors: Finding[], store: ObjectStore) {
  const [first] = errors;
  const kept = recording.episodes.length;
  const problems = counted(errors.length, "problem");
  const verdict = `${sound} of its ${counted(total, "episode")} ${sound === 1 || total === 1 ? "is" : "are"} sound`;
  const some =
    kept === total ? `all ${counted(total, "episode")}` : `${kept} of the ${total} episodes`;
  const cures = new Set(errors.map(({ hint }) => hint));
  const cure = cures.size === 1 ? `${first?.hint}` : "`reelhouse check` gives each problem's cure";
  const salvage =
    kept === 0
      ? `even --salvage finds no whole episode; ${cure}`
      : `run again with --salvage to import ${some}; otherwise, ${cure}`;
  const onlyUnfinished = cures.size === 1 && cure === UNFINISHED_HINT;
  const oneFile = errors.every(({ file }) => file === first?.file);
  return new CorruptDataError("FOLDER_DAMAGED", `${recording.name} has ${problems}; ${verdict}`, {
    file: store.uri((oneFile && first?.file) || ""),
    details: errors.map(describeFinding),
    hint: onlyUnfinished ? `${cure}${kept > 0 ? `, and --salvage imports ${some}` : ""}` : salvage,
  });
}

/**
 * Reads a LeRobot folder of v3.0, v2.1 or v2.0, and proves that each row has its frames and its
 * task. It decodes every Parquet file and reads each MP4's tables, but no video payload, and never
 * writes to it. `source` is a path, an `s3://` or `hf://` URI, or a store.
 *
 * Rejects with `FOLDER_DAMAGED`, whose `details` list every problem, if an import would lose or
 * misalign data; with `salvage`, only if no episode is left.
 */
export async function openFolder(
  source: string | ObjectStore,
  options: OpenOptions = {},
): Promise<OpenedFolder> {
  checkKeys(options, {
    salvage: true,
    name: true,
    signal: true,
    onProgress: true,
    keepRows: true,
    saved: true,
    memo: true,
  });
  const [store, named] = await resolveSource(source, options);
  const diagnosis = await diagnose(store, named);
  const { recording, findings, origin, unfinished, unlisted } = diagnosis;
  refuseEmpty(diagnosis, store);
  const errors = findings.list(false).filter(({ severity }) => severity === "error");
  if (recording.episodes.length === 0 || (errors.length > 0 && !options.salvage)) {
    throw refusal(diagnosis, errors, store);
  }
  const files = origin ? await withoutPublishedParts(recording.files) : recording.files;
  return {
    recording: { ...recording, files },
    findings: findings.list(true),
    origin,
    unfinished,
    unlisted,
  };
}
