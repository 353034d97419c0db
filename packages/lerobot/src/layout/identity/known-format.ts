import { gunzipSync, gzipSync } from "node:zlib";
import * as z from "zod/mini";
import { type LabelValue, typeOfValue } from "../labels.ts";
import type { KnownById } from "./known.ts";

/** The attachments `known-0`, `known-1`, …. Where several have an episode, the last one counts. */
export const knownPieceName = (at: number) => `known-${at}`;

/** The key of an export's `meta/reelhouse.json` that holds one such piece, in base64. */
export const KNOWN_KEY = "known_episodes";

const MAX_BYTES = 500 << 20;

const [text, count] = [z.string(), z.int().check(z.nonnegative())];
const ID = text.check(z.regex(/^[0-9a-f]{32}(-\d+)?$/));
const ANSWER = z.nullable(z.enum(["keep", "update", "add"]));
/** Content hash, start, length, position in `slots`, digests and answer. */
const FORM = z.tuple([text, count, count, count, text, ANSWER]);
const STATE = z.enum(["present", "deleted", "absent"]);
/** Name, type, and the value as text. */
const LABEL = z.tuple([text, z.enum(["boolean", "integer", "float", "text"]), text]);
const SHAPE = z.object({
  slots: z.array(z.array(text)),
  episodes: z.array(z.tuple([ID, STATE, z.array(FORM), z.array(z.tuple([count, count, text]))])),
  /** Id, side and labels, of the episodes that have gone with either. */
  gone: z.optional(z.array(z.tuple([ID, z.nullable(z.enum(["own", "other"])), z.array(LABEL)]))),
});

const LABEL_READERS = {
  boolean: (value: string) => value === "true",
  integer: BigInt,
  float: Number,
  text: String,
};

/** Only the `stored` form has labels and sides: an export must not tell of episodes that it lacks. */
export function encodeKnown(known: KnownById, stored = false): Uint8Array {
  const lists = new Map<string, number>();
  const numberOf = (slots: readonly string[]) => {
    const key = JSON.stringify(slots);
    if (!lists.has(key)) lists.set(key, lists.size);
    return lists.get(key);
  };
  const episodes = [...known].map(([id, { state, forms, formerScores }]) => [
    id,
    state,
    forms.map(({ contentHash, start, length, slots, digests, answer = null }) => {
      return [contentHash, start, length, numberOf(slots), digests, answer];
    }),
    formerScores,
  ]);
  const slots = [...lists.keys()].map((key) => JSON.parse(key));
  const gone = [...(stored ? known : [])].flatMap(([id, { side = null, labels }]) => {
    const texts = [...(labels ?? [])].map(([name, value]) => [
      name,
      typeOfValue(value),
      `${value}`,
    ]);
    return side || labels ? [[id, side, texts]] : [];
  });
  return gzipSync(JSON.stringify({ slots, episodes, gone }), { level: 1 });
}

/** Bytes that have no checksum are `untrusted`. It throws on any that it cannot read. */
export function decodeKnown(bytes: Uint8Array, untrusted = false): KnownById {
  const json = JSON.parse(gunzipSync(bytes, { maxOutputLength: MAX_BYTES }).toString());
  const {
    slots,
    episodes,
    gone = [],
  }: z.infer<typeof SHAPE> = untrusted ? SHAPE.parse(json) : json;
  const remarks = new Map(
    gone.map(([id, side, texts]) => {
      const values = texts.map(([name, type, value]): [string, LabelValue] => [
        name,
        LABEL_READERS[type](value),
      ]);
      return [
        id,
        { side: side ?? undefined, labels: values.length > 0 ? new Map(values) : undefined },
      ];
    }),
  );
  return new Map(
    episodes.map(([id, state, stored, formerScores]) => {
      const forms = stored.map(([contentHash, start, length, list, digests, answer]) => {
        const form = { contentHash, start, length, slots: slots[list] ?? [], digests };
        return answer ? { ...form, answer } : form;
      });
      return [id, { state, forms, formerScores, ...remarks.get(id) }];
    }),
  );
}
