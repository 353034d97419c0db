import { hash } from "node:crypto";
import { isJsonObject, type JsonObject, TIMED_LANGUAGE } from "@reelhouse/lerobot-folder/model";
import type { Digests } from "./episode.ts";

// An episode with rewritten timestamps or an encoded clip hashes to another id. So
// `meta/reelhouse.json` maps a digest of its rows as written to that of its recorded timestamps, or
// to several for twins, in order; and the digest of each encoded clip to that of its stored packets.
// This only proposes a hash: it is a stored episode's if every other value and packet is the same.

const TIMESTAMPS = "rewritten_timestamps";
const CLIPS = "encoded_clips";
/** The columns that hold times in the episode. */
export const TIMED = ["timestamp", TIMED_LANGUAGE];

/** The same under any names of the features, and any number of the episode. */
export const rowsDigest = (values: Digests) =>
  hash("sha256", [...values.values()].sort().join()).slice(0, 32);

/**
 * Both by `rowsDigest`. `recorded` has for each twin the digests of its `TIMED` columns, and `clips`
 * for the digest of each encoded clip that of the stored one.
 */
export function encodeRewrites(
  recorded: ReadonlyMap<string, readonly (readonly string[])[]>,
  clips: ReadonlyMap<string, Record<string, string>>,
): Record<string, unknown> {
  const entries = [...recorded].map(([rows, twins]) => [
    rows,
    twins.map((digests) => digests.join("/")).join(" "),
  ]);
  return {
    ...(entries.length > 0 && { [TIMESTAMPS]: Object.fromEntries(entries) }),
    ...(clips.size > 0 && { [CLIPS]: Object.fromEntries(clips) }),
  };
}

export interface Rewritten {
  readonly values: Digests;
  /** For the digest of a clip that an export encoded, that of the packets which it was made from. */
  readonly formerClips?: JsonObject;
}

/** Each episode that an export says that it changed, with the digests that it had before. */
export function beforeRewrites<E extends Rewritten>(
  episodes: readonly E[],
  exportRecord: JsonObject | undefined,
): Map<E, E> {
  const [timestamps, clips] = [TIMESTAMPS, CLIPS]
    .map((key) => exportRecord?.get(key))
    .map((stated) => (isJsonObject(stated) ? stated : undefined));
  const before = new Map<E, E>();
  if (!timestamps && !clips) return before;
  const twins = new Map<string, number>();
  // An edit of the export's rows leaves its clips as they are.
  const anyClips = new Map(
    [...(clips?.values() ?? [])].flatMap((one) => (isJsonObject(one) ? [...one] : [])),
  );
  for (const episode of episodes) {
    const key = rowsDigest(episode.values);
    const formerClips = clips && (clips.get(key) ?? anyClips);
    if (isJsonObject(formerClips)) before.set(episode, { ...episode, formerClips });
    const [digests, twin] = [timestamps?.get(key), twins.get(key) ?? 0];
    const recorded = typeof digests === "string" && digests.split(" ")[twin];
    if (!recorded) continue;
    twins.set(key, twin + 1);
    const values = new Map(episode.values);
    for (const [at, digest] of recorded.split("/").entries()) values.set(TIMED[at] ?? "", digest);
    before.set(episode, { ...(before.get(episode) ?? episode), values });
  }
  return before;
}
