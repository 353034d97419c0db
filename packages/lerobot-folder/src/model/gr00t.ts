import { bytesSource, InvalidInputError, ReelhouseError } from "@reelhouse/io";
import {
  formatJson,
  isJsonObject,
  type Json,
  type JsonObject,
  jsonCount,
  parseJson,
} from "./json.ts";
import type { RecordedFile } from "./recording.ts";

export const MODALITY_PATH = "meta/modality.json";
/** GR00T computes only the entries that this file lacks, so it would use stale ones. */
export const RELATIVE_STATS_PATH = "meta/relative_stats.json";

const MAX_MODALITY_BYTES = 16 << 20;

/** The features that an entry without `original_key` may mean. N1.5 and N1.6 differ on a video. */
const DEFAULT_KEYS = new Map<string, (key: string) => string[]>([
  ["state", () => ["observation.state"]],
  ["action", () => ["action"]],
  ["video", (key) => [`observation.images.${key}`, key]],
  ["annotation", (key) => [`annotation.${key}`]],
]);

/** From a feature's name in the file to its name now; to none if it is gone. */
export type NamesNow = ReadonlyMap<string, string | undefined>;

/** By a feature's present name, the former positions of the dimensions that it has kept. */
export type Selections = ReadonlyMap<string, readonly number[]>;

/** An entry with the range in which its dimensions lie now. None if they are all gone. */
function followedRange(key: string, entry: JsonObject, positions: readonly number[] | undefined) {
  const [start, end] = [jsonCount(entry.get("start")), jsonCount(entry.get("end"))];
  if (!positions || start === undefined || end === undefined) return entry;
  const kept = positions.filter((at) => at >= start && at < end);
  if (kept[0] === undefined) return undefined;
  const first = positions.indexOf(kept[0]);
  const isRange = kept.every((from, at) => positions[first + at] === from);
  const isWhole = kept.length === end - start && kept.every((from, at) => from === start + at);
  if (isRange && (isWhole || !entry.get("rotation_type"))) {
    return new Map(entry).set("start", BigInt(first)).set("end", BigInt(first + kept.length));
  }
  const harm = isRange
    ? "is a rotation, which needs all its values in order"
    : "would no longer be one range";
  throw new InvalidInputError(
    "MODALITY_CONFLICT",
    `${key}, dimensions ${start} to ${end - 1}, ${harm}`,
    {
      file: MODALITY_PATH,
      hint: `keep them together, or first change that entry with \`reelhouse file get\` and \`file put\``,
    },
  );
}

function followedGroup(
  entries: Json,
  defaults: (key: string) => string[],
  names: NamesNow,
  complete: boolean,
  selections: Selections | undefined,
): Json {
  if (!isJsonObject(entries)) return entries;
  return new Map(
    [...entries].flatMap(([key, entry]): [string, Json][] => {
      if (!isJsonObject(entry)) return [[key, entry]];
      const stated = entry.get("original_key");
      const meant = typeof stated === "string" ? [stated] : defaults(key);
      const before = meant.find((name) => names.has(name));
      if (before === undefined) return complete ? [] : [[key, entry]];
      const now = names.get(before);
      const moved = now && followedRange(key, entry, selections?.get(now));
      if (!moved) return [];
      return [[key, now === before ? moved : new Map(moved).set("original_key", now)]];
    }),
  );
}

/**
 * The `modality.json` among `files`, with the features' present names and ranges, and without the entries of
 * those that are gone; if `names` is `complete`, so is any that it lacks. None if
 * there is no such file, or nothing to change in it.
 */
export async function followedModality(
  files: readonly RecordedFile[],
  names: NamesNow,
  complete = false,
  selections?: Selections,
): Promise<RecordedFile | undefined> {
  const file = files.find(({ path, size }) => path === MODALITY_PATH && size <= MAX_MODALITY_BYTES);
  if (!file) return undefined;
  const source = await file.open();
  const stored = await source.read(0, source.size).finally(() => source.close());
  let json: Json;
  try {
    json = parseJson(new TextDecoder().decode(stored), MODALITY_PATH);
  } catch (error) {
    // GR00T cannot read it either, so it misleads nobody.
    if (error instanceof ReelhouseError) return undefined;
    throw error;
  }
  if (!isJsonObject(json)) return undefined;
  const groups = [...json].map(([group, entries]): [string, Json] => {
    const defaults = DEFAULT_KEYS.get(group);
    return [
      group,
      defaults ? followedGroup(entries, defaults, names, complete, selections) : entries,
    ];
  });
  const text = formatJson(new Map(groups), 4);
  if (text === formatJson(json, 4)) return undefined;
  const bytes = new TextEncoder().encode(`${text}\n`);
  return { path: file.path, size: bytes.length, open: async () => bytesSource(bytes, file.path) };
}
