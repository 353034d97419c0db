import { gunzipSync, gzipSync } from "node:zlib";
import * as z from "zod/mini";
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
const SHAPE = z.object({
  slots: z.array(z.array(text)),
  episodes: z.array(z.tuple([ID, STATE, z.array(FORM), z.array(z.tuple([count, count, text]))])),
});

export function encodeKnown(known: KnownById): Uint8Array {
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
  return gzipSync(JSON.stringify({ slots, episodes }), { level: 1 });
}

/** Bytes that have no checksum are `untrusted`. It throws on any that it cannot read. */
export function decodeKnown(bytes: Uint8Array, untrusted = false): KnownById {
  const json = JSON.parse(gunzipSync(bytes, { maxOutputLength: MAX_BYTES }).toString());
  const { slots, episodes }: z.infer<typeof SHAPE> = untrusted ? SHAPE.parse(json) : json;
  return new Map(
    episodes.map(([id, state, stored, formerScores]) => {
      const forms = stored.map(([contentHash, start, length, list, digests, answer]) => {
        const form = { contentHash, start, length, slots: slots[list] ?? [], digests };
        return answer ? { ...form, answer } : form;
      });
      return [id, { state, forms, formerScores }];
    }),
  );
}
