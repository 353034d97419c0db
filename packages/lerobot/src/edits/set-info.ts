import { InvalidInputError, ReelhouseError } from "@reelhouse/io";
import { nearest, some } from "@reelhouse/io/words";
import { INFO_PATH, splitRanges } from "@reelhouse/lerobot-folder";
import {
  deriveInfo,
  formatJson,
  type Info,
  isJsonObject,
  type Json,
  jsonNumber,
  parseJson,
  toJson,
  type Warning,
} from "@reelhouse/lerobot-folder/model";
import type { SetOptions } from "../options.ts";
import { adopting } from "../publish/draft.ts";
import type { Outcome } from "../version/outcome.ts";
import type { Ref } from "../version/version.ts";
import { beginEdit, copyOf, publishEdit } from "./edit.ts";

const BY_EXPORT = "an export writes it; `--format` chooses the layout";
const COUNTED = "it is counted from the episodes";
/** The keys that Reelhouse keeps true, and what to do instead. */
const KEPT = new Map([
  ["codebase_version", BY_EXPORT],
  ["data_path", BY_EXPORT],
  ["video_path", BY_EXPORT],
  ["storage_format", BY_EXPORT],
  ["fps", "it is the rate of the rows, and frames are never resampled"],
  ["features", "`reelhouse feature` edits them"],
  ...["episodes", "frames", "tasks", "videos", "chunks"].map(
    (of) => [`total_${of}`, COUNTED] as const,
  ),
]);

type Check = readonly [wanted: string, accepts: (value: Json, info: Info) => boolean];

const SIZE: Check = [
  "a number above 0",
  (value) => {
    const size = jsonNumber(value) ?? 0;
    return size > 0 && Number.isFinite(size);
  },
];
/** LeRobot's other keys, with the values that it can load. */
const CHECKS = new Map<string, Check>([
  [
    "robot_type",
    ["a text or null", (value) => value === null || (typeof value === "string" && value !== "")],
  ],
  [
    "chunks_size",
    ["a whole number from 1", (value) => typeof value === "bigint" && value > 0 && value < 2 ** 31],
  ],
  ["data_files_size_in_mb", SIZE],
  ["video_files_size_in_mb", SIZE],
  ["tools", ["a list of objects", (value) => Array.isArray(value) && value.every(isJsonObject)]],
  [
    "splits",
    [
      'ranges of the episodes that do not overlap, such as {"train":"0:8","val":"8:10"}',
      (value, info) => {
        const ranges = splitRanges({ ...info, json: new Map([["splits", value]]) });
        return !!ranges
          ?.sort((a, b) => a[1] - b[1])
          .every(
            ([, from, to], at) => from < to && to <= (ranges[at + 1]?.[1] ?? info.totalEpisodes),
          );
      },
    ],
  ],
]);

function invalid(message: string, hint: string): InvalidInputError {
  return new InvalidInputError("INFO_KEY_INVALID", message, { hint });
}

/** JSON if it reads as that, and else the text itself. A robot's type is text, even `100`. */
function parseValue(key: string, text: string): Json {
  try {
    const value = parseJson(text, key);
    const isText = key === "robot_type" || (typeof value === "number" && !Number.isFinite(value));
    return isText && value !== null && typeof value !== "string" ? text : value;
  } catch (error) {
    if (!(error instanceof ReelhouseError)) throw error;
    if (!/^\s*[[{]/.test(text) || key === "robot_type") return text;
    throw invalid(`the value of ${key} is ${error.message}`, "put a text in double quotes");
  }
}

function checkKey(info: Info, key: string, value: Json | undefined): void {
  const [root = ""] = key.split(".");
  const instead = KEPT.get(root);
  if (instead) throw invalid(`${key} cannot be set`, instead);
  if (!/^[^\p{Cc}\p{Cs}]+$/u.test(key)) {
    throw invalid(`${JSON.stringify(key)} cannot be a key`, "write it as key=value");
  }
  const [wanted, accepts] = CHECKS.get(key) ?? [];
  if (!accepts) return;
  if (value === undefined && key !== "tools") {
    throw invalid(`LeRobot needs ${key}`, `set it to ${wanted}`);
  }
  if (value !== undefined && !accepts(value, info)) {
    throw invalid(`${key} cannot be ${formatJson(value)}`, `give ${wanted}`);
  }
}

function newKeyWarnings({ json }: Info, key: string): Warning[] {
  const near = json.has(key) || CHECKS.has(key) ? undefined : nearest(key, json.keys(), 2);
  if (near === undefined) return [];
  const message = `${key} is a new key, which LeRobot ignores`;
  const hint = `if you meant ${near}, set that, and remove this one with --unset`;
  return [{ code: "INFO_KEY_NEW", message, file: INFO_PATH, hint }];
}

/** Changes `info.json` alone. */
export async function setInfo(
  ref: Ref,
  values: Readonly<Record<string, unknown>>,
  options: SetOptions,
): Promise<Outcome> {
  const { unset = [], parse } = options;
  const keys = new Map<string, Json | undefined>(unset.map((key) => [key, undefined]));
  for (const [key, value] of Object.entries(values)) {
    if (keys.has(key)) throw invalid(`${key} is both set and unset`, "name it once");
    keys.set(key, parse && typeof value === "string" ? parseValue(key, value) : toJson(value));
  }
  return publishEdit(await beginEdit(ref, options), "set", options, async (parent) => {
    for (const [key, value] of keys) checkKey(parent.info, key, value);
    const info = deriveInfo(parent.info, { keys });
    if (info === parent.info) return { unchanged: "info.json says that already" };
    const changes = [...keys].map(([key, value]) =>
      value === undefined ? `unset ${key}` : `set ${key} to ${formatJson(value).slice(0, 80)}`,
    );
    const warnings = Object.keys(values).flatMap((key) => newKeyWarnings(parent.info, key));
    const draft = { ...(await copyOf(parent, some(changes))), info, infoText: undefined, warnings };
    // An append takes no other key from a folder.
    const [from, to] = [parent.info.robotType, info.robotType];
    return from === to ? draft : adopting(draft, { kind: "robot_type", from, to });
  });
}
