import { hash } from "node:crypto";
import { getColumn } from "@reelhouse/table-core/internal";
import type { RecordBatch } from "apache-arrow";
import { type Vocabularies, vocabulariesOf } from "../draft/vocabulary.ts";
import { isJsonObject, type JsonObject } from "../folder/json.ts";
import { type Digests, digestColumns } from "../identity/episode.ts";
import { digestValues } from "../identity/values.ts";
import { toSlots } from "../layout/feature-columns.ts";
import { frameSlots, slotsOfKind } from "../layout/slots.ts";
import type { Recording } from "../recording.ts";

// An episode with rewritten timestamps hashes to another id. So `meta/reelhouse.json` maps a digest
// of its rows as written to that of its recorded timestamps, or to several for twins, in order.
// This only proposes a hash: it is a stored episode's if every other value and packet is the same.

const KEY = "rewritten_timestamps";

/** The same under any names of the features, and any number of the episode. */
const rowsDigest = (values: Digests) =>
  hash("sha256", [...values.values()].sort().join()).slice(0, 32);

/** Collects what an export must record of the episodes whose timestamps it rewrites. */
export class Rewrites {
  readonly #recorded = new Map<string, string[]>();
  #vocabularies: Vocabularies | undefined;

  constructor(private readonly recording: Recording) {}

  add(stored: RecordBatch, written: RecordBatch): void {
    const recorded = digestValues(getColumn(stored, "timestamp"));
    if (recorded === undefined) return;
    const { info } = this.recording;
    this.#vocabularies ??= vocabulariesOf(this.recording);
    const values = toSlots(info, written, slotsOfKind(frameSlots(this.recording), "values"));
    const key = rowsDigest(digestColumns(values, info, this.#vocabularies));
    this.#recorded.set(key, [...(this.#recorded.get(key) ?? []), recorded]);
  }

  /** Keys for `meta/reelhouse.json`. */
  encode(): Record<string, unknown> {
    const entries = [...this.#recorded].map(([rows, twins]) => [rows, twins.join(" ")]);
    return entries.length > 0 ? { [KEY]: Object.fromEntries(entries) } : {};
  }
}

/** Each episode whose timestamps an export says that it rewrote, with the digests that it had before. */
export function beforeRewrites<E extends { readonly values: Digests }>(
  episodes: readonly E[],
  origin: JsonObject | undefined,
): Map<E, E> {
  const stated = origin?.get(KEY);
  const before = new Map<E, E>();
  if (!isJsonObject(stated)) return before;
  const twins = new Map<string, number>();
  for (const episode of episodes) {
    const key = rowsDigest(episode.values);
    const [digests, twin] = [stated.get(key), twins.get(key) ?? 0];
    const recorded = typeof digests === "string" && digests.split(" ")[twin];
    if (!recorded) continue;
    twins.set(key, twin + 1);
    before.set(episode, { ...episode, values: new Map(episode.values).set("timestamp", recorded) });
  }
  return before;
}
