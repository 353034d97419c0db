import { digestColumns } from "../layout/identity/episode.ts";
import {
  FROM_THE_START,
  featureOfSlot,
  frameSlots,
  renameSlot,
  slotsOfKind,
} from "../layout/slots.ts";
import { readValues } from "../read/rows.ts";
import { type Episode, numbered } from "../version/content.ts";
import type { OpenedVersion } from "../version/opened.ts";

/** The rows of `episode` that `other` has too, where both are trims of one recording. */
function overlap(episode: Episode, other: Episode): Episode {
  const skipped = Math.max(0, other.trimmedFrames - episode.trimmedFrames);
  const end = Math.min(episode.length, other.trimmedFrames + other.length - episode.trimmedFrames);
  const storedRows = { ...episode.storedRows, offset: episode.storedRows.offset + skipped };
  return { ...episode, storedRows, length: end - skipped };
}

/**
 * For each pair of episode numbers, the features of both versions that differ in the rows that both
 * have, by their names in `to`. Reads those rows, and no picture.
 */
export async function changedValues(
  from: OpenedVersion,
  to: OpenedVersion,
  pairs: readonly (readonly [before: number, after: number])[],
  renames: ReadonlyMap<string, string>,
): Promise<string[][]> {
  if (pairs.length === 0) return [];
  const [before, after] = await Promise.all([from.content(), to.content()]);
  const [olds = [], news = []] = [before, after].map((content) =>
    slotsOfKind(frameSlots(content), "values").map(({ name }) => name),
  );
  const common = new Map(olds.map((old) => [renameSlot(old, renames), old]));
  for (const name of common.keys()) if (!news.includes(name)) common.delete(name);

  const shared = pairs.flatMap(([a, b], at) => {
    const [old, now] = [before.episodes[a], after.episodes[b]];
    const rows = old && now && { at, old: overlap(old, now), now: overlap(now, old) };
    return rows && rows.now.length > 0 ? [rows] : [];
  });
  const digests = async function* (side: "old" | "now", names: Iterable<string>) {
    const content = side === "old" ? before : after;
    const episodes = numbered(shared.map((rows) => rows[side]));
    for await (const [, values] of readValues(content, episodes, [...names])) {
      yield digestColumns(values, content.info, content.vocabularies);
    }
  };

  const changed = pairs.map((): string[] => []);
  const [earlier, later] = [digests("old", common.values()), digests("now", common.keys())];
  try {
    for (const { at, old, now } of shared) {
      const [{ value: was }, { value: is }] = await Promise.all([earlier.next(), later.next()]);
      const restarted = old.trimmedFrames !== now.trimmedFrames;
      changed[at] = [...common]
        .filter(([name, former]) => was?.get(former) !== is?.get(name))
        .map(([slot]) => featureOfSlot(after.info, slot))
        .filter((name) => !(restarted && FROM_THE_START.includes(name)));
    }
  } finally {
    await Promise.allSettled([earlier.return(), later.return()]);
  }
  return changed;
}
