import { batchFromColumns, getColumn } from "@reelhouse/arrow";
import { episodeAt, videoKeys, type WorkOptions } from "@reelhouse/lerobot-folder/model";
import { parseStatsColumn } from "@reelhouse/lerobot-folder/stats";
import type { RecordBatch } from "apache-arrow";
import { described } from "../edits/trim.ts";
import { slotOf } from "../layout/feature-columns.ts";
import { digestValues } from "../layout/identity/values.ts";
import { cameraKeys } from "../layout/slots.ts";
import { readClips } from "../read/clips.ts";
import { hashedSlots } from "../read/hashes.ts";
import { readValues } from "../read/rows.ts";
import type { Content, DetailSource, Episode, Patch } from "../version/content.ts";
import type { HashedRecording } from "./hashed-recording.ts";
import type { PlannedEpisode } from "./import-plan.ts";

/** A stored episodes table with a folder's statistics of `cameras`. `numbers` gives its episodes. */
function withCameraStats(
  stored: DetailSource,
  folder: DetailSource,
  cameras: readonly string[],
  numbers: ReadonlyMap<number, number>,
): DetailSource {
  const columnsOf = (rows: RecordBatch) =>
    rows.schema.fields.map(({ name }) => [name, getColumn(rows, name)] as const);
  const read = async (episodes: readonly number[]) => {
    const theirs = await folder.read(episodes.map((episode) => numbers.get(episode) ?? -1));
    const stats = columnsOf(theirs).filter(([name]) =>
      cameras.includes(parseStatsColumn(name)?.feature ?? ""),
    );
    return batchFromColumns(new Map([...columnsOf(await stored.read(episodes)), ...stats]));
  };
  return { vocabularies: stored.vocabularies, read };
}

/**
 * Moves updated episodes of `content` onto the rows that were copied from their folder, for the
 * pictures there. They keep their frames, their values, and the cameras that have not changed.
 */
export async function refilm(
  content: Content,
  hashed: HashedRecording,
  planned: readonly (PlannedEpisode & Pick<Episode, "storedRows" | "footage">)[],
  work: WorkOptions,
): Promise<Map<number, Episode>> {
  const result = new Map<number, Episode>();
  const before = planned.map(({ episode, firstRow }) => {
    return { ...episodeAt(content.episodes, episode), episode, firstRow };
  });
  if (!before[0]) return result;
  const numbers = new Map(planned.map(({ episode, recorded }) => [episode, recorded.episode]));
  const source = withCameraStats(
    before[0].details.source,
    hashed.details,
    cameraKeys(content.info),
    numbers,
  );
  const moved = planned.map(({ storedRows, footage, refilms }, at) => {
    const [{ patches: _, ...episode }, offset] = [episodeAt(before, at), refilms?.offset ?? 0];
    return {
      ...episode,
      footage,
      storedRows: { ...storedRows, offset: storedRows.offset + offset },
      ...(offset > 0 && { resized: true as const }),
    };
  });
  const filmed = await described(content, moved, work);

  const names = hashedSlots(content).filter((name) => name !== "index");
  const copies = readValues(content, moved, names);
  for await (const [old, values] of readValues(content, before, names)) {
    const [[, copied], now] = [(await copies.next()).value, episodeAt(filmed, result.size)];
    const patches = new Map<string, Patch>();
    for (const [name, data] of values) {
      if (digestValues(data) !== digestValues(slotOf(copied, name))) patches.set(name, () => data);
    }
    const taken = planned[result.size]?.refilms?.cameras ?? [];
    const replaced = videoKeys(content.info).filter(
      (camera) => !taken.includes(camera) && now.pictures.get(camera) !== old.pictures.get(camera),
    );
    const [newClips = new Map()] = replaced.length > 0 ? await readClips([old], replaced) : [];
    const kept = <T>(ours: ReadonlyMap<string, T>, theirs: ReadonlyMap<string, T>) =>
      new Map([...theirs, ...[...ours].filter(([camera]) => newClips.has(camera))]);
    result.set(old.episode, {
      ...now,
      tasks: old.tasks,
      pictures: kept(old.pictures, now.pictures),
      footage: kept(old.footage, now.footage),
      details: { ...old.details, source },
      distrusted: true,
      patches,
      ...(newClips.size > 0 && { newClips }),
    });
  }
  await copies.return(undefined);
  return result;
}
