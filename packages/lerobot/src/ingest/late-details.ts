import { getValue, typesEqual } from "@reelhouse/arrow";
import { inBlocks } from "@reelhouse/lerobot-folder/model";
import { parseStatsColumn } from "@reelhouse/lerobot-folder/stats";
import { type Field, Schema } from "apache-arrow";
import { episodeSchemaOf, statsColumn } from "../layout/episode-schema.ts";
import { cameraKeys } from "../layout/slots.ts";
import { detailColumns } from "../read/details.ts";
import type { LateDetails } from "../read/late-details.ts";
import type { OpenedVersion } from "../version/opened.ts";
import type { Recognised } from "./branch-episodes.ts";
import type { HashedRecording } from "./hashed-recording.ts";

const countColumn = (camera: string) => statsColumn(camera, "count");

/** By id, the version's episodes that have no statistics of some cameras. */
async function undescribedEpisodes(version: OpenedVersion) {
  const [cameras, stored] = [cameraKeys(version.info), version.columns("episodes")];
  const described = cameras.filter((camera) => stored.has(countColumn(camera)));
  const columns = described.map((camera) => stored.get(countColumn(camera)) ?? "");
  const [ids = [], contents = [], ...counts] = await version.entryTexts([
    "episode_id",
    "content_hash",
    ...columns,
  ]);
  const found = new Map<string | null, { number: number; cameras: string[]; edited: boolean }>();
  for (const [number, id] of ids.entries()) {
    const lacking = cameras.filter((camera) => !counts[described.indexOf(camera)]?.[number]);
    const edited = !id?.startsWith(contents[number] ?? "");
    if (lacking.length > 0) found.set(id, { number, cameras: lacking, edited });
  }
  return found;
}

/**
 * A recorder writes its episodes table last, so an episode that is appended early lacks its cameras'
 * statistics, and the table's own columns. Finds those that the recordings now have, by the episodes'
 * numbers in `parent`, and gives `schema` the columns for them.
 */
export async function findLateDetails(
  recordings: readonly HashedRecording[],
  recognised: Recognised,
  parent: OpenedVersion,
  schema: Schema,
) {
  const lateDetails = new Map<number, LateDetails>();
  let episodeSchema = schema;
  const cameras = cameraKeys(parent.info);
  // An export makes up the statistics that its episodes lack.
  const describing = recordings.filter(
    ({ source, recording }) =>
      !source.exportRecord &&
      cameras.some((camera) => recording.episodeSchema.names.includes(countColumn(camera))),
  );
  if (describing.length === 0 || recognised.size === 0) return { lateDetails, episodeSchema };
  const undescribed = await undescribedEpisodes(parent);
  for (const { recording, episodes, details: source } of describing) {
    const wanted = episodes.flatMap((episode) => {
      const found = recognised.get(episode);
      const stored = found && !found.difference && undescribed.get(found.id);
      return stored ? [{ ...stored, episode: episode.episode }] : [];
    });
    if (wanted.length === 0) continue;
    const cameraOf = ({ name }: Field) => parseStatsColumn(name)?.feature;
    const held = new Map(episodeSchema.fields.map(({ name, type }) => [name, type]));
    const offered = recording.episodeSchema.fields.filter((field) => {
      const camera = cameraOf(field);
      if (camera !== undefined) return cameras.includes(camera);
      return typesEqual(field.type, held.get(field.name) ?? field.type);
    });
    const united = episodeSchemaOf(parent.info, episodeSchema, new Schema(offered));
    const counts = united.select(cameras.map(countColumn));
    for (const block of inBlocks(wanted)) {
      const columns = detailColumns(
        await source.read(block.map(({ episode }) => episode)),
        counts,
        [],
      );
      for (const [row, { number, episode, cameras: lacking, edited }] of block.entries()) {
        // A count of 1 marks the stand-ins of an export that another tool has copied.
        const given = lacking.filter((camera) => {
          const column = columns[counts.names.indexOf(countColumn(camera))];
          return column && Number(getValue(column, row)) > 1;
        });
        if (given.length === 0 || lateDetails.has(number)) continue;
        // An own column may name frames, which a trim would have moved.
        const takes = (camera: string | undefined) => (camera ? given.includes(camera) : !edited);
        const names = offered.filter((field) => takes(cameraOf(field))).map(({ name }) => name);
        lateDetails.set(number, { source, episode, columns: names });
        episodeSchema = united;
      }
    }
  }
  return { lateDetails, episodeSchema };
}
