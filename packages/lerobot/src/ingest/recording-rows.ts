import { concat } from "@reelhouse/arrow";
import type { Recording } from "@reelhouse/lerobot-folder/model";
import { type SlotValues, toSlots } from "../layout/feature-columns.ts";
import { imagePathSlot, type Slot } from "../layout/slots.ts";

/**
 * Each listed episode's values of `slots`, numbered as in the recording. With an image slot among
 * them, an episode may come in parts.
 */
export async function* readSlots(
  { info, schema, readRows }: Pick<Recording, "info" | "schema" | "readRows">,
  episodes: readonly number[],
  slots: readonly Slot[],
  signal: AbortSignal | undefined,
): AsyncGenerator<SlotValues> {
  const slotNames = new Set(slots.map(({ name }) => name));
  const columns = schema.names
    .map(String)
    .filter((name) => slotNames.has(name) || slotNames.has(imagePathSlot(name)));
  async function* read(some: readonly number[]) {
    for await (const rows of readRows(some, columns)) {
      signal?.throwIfAborted();
      yield toSlots(info, rows, slots);
    }
  }
  // The images' file names come with the images, and so in parts.
  const hasNamesAlone = columns.some((name) => !slotNames.has(name));
  if (!hasNamesAlone) return yield* read(episodes);
  for (const episode of episodes) {
    const parts: SlotValues[] = [];
    for await (const part of read([episode])) parts.push(part);
    yield joinSlots(parts, slots);
  }
}

export function joinSlots(parts: readonly SlotValues[], slots: readonly Slot[]): SlotValues {
  return new Map(
    slots.map(({ name, type }) => {
      const pieces = parts.flatMap((part) => part.get(name) ?? []);
      return [name, (pieces.length === 1 && pieces[0]) || concat(pieces, type)];
    }),
  );
}
