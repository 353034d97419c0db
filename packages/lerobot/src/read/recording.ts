import { concatBatches, projectBatch } from "@reelhouse/table-core/internal";
import type { RecordBatch } from "apache-arrow";
import { type Content, numbered } from "../draft/content.ts";
import { videoKeys } from "../folder/info.ts";
import { episodeAt } from "../folder/row-reader.ts";
import type { OpenedVersion } from "../history/opened.ts";
import type { RecordedFile, Recording } from "../recording.ts";
import { readClips, type StoredClip } from "./clips.ts";
import { DetailBlock } from "./details.ts";
import { readRows, readValues } from "./rows.ts";

export async function filesOf({ stored }: OpenedVersion): Promise<RecordedFile[]> {
  const files: RecordedFile[] = [];
  for await (const file of stored.files()) files.push(file);
  return files;
}

/** `content`, which is `version`'s or a part of it, as the writer of folders takes it. */
export async function recordingOf(version: OpenedVersion, content: Content) {
  const { info, schema, episodeSchema, vocabularies } = content;
  const { info_json, stats_json } = version.stored.columns;
  const whole = content === (await version.content());
  const episodes = numbered(content.episodes);
  const clips: Map<string, StoredClip>[] = await readClips(episodes, videoKeys(info));
  const listed = (numbers: readonly number[]) =>
    numbers.map((number) => episodeAt(episodes, number));
  const tables = new Map<string, RecordBatch>();
  if (vocabularies.tasks.table.numCols > 2) tables.set("tasks", vocabularies.tasks.table);
  if (vocabularies.subtasks) tables.set("subtasks", vocabularies.subtasks.table);
  const recording: Recording = {
    name: version.ref,
    info,
    infoText: whole ? info_json : undefined,
    statsText: whole ? stats_json : undefined,
    formerStatsText: whole ? undefined : stats_json,
    schema,
    episodeSchema,
    tasks: vocabularies.tasks.texts,
    tables,
    files: await filesOf(version),
    episodes: episodes.map(({ length, tasks }, at) => ({
      length,
      tasks,
      clips: clips[at] ?? new Map(),
    })),
    readRows: (numbers, columns) =>
      readRows(
        content,
        listed(numbers),
        columns ? projectBatch(concatBatches([], schema), columns).schema : schema,
      ),
    async readEpisodeColumns(numbers) {
      const block = await DetailBlock.read(content, listed(numbers));
      const stale = block.staleFeatures;
      let row = 0;
      for await (const [, values] of readValues(
        content,
        stale.length > 0 ? listed(numbers) : [],
        stale,
      )) {
        block.update(row++, values);
      }
      return block.finish();
    },
  };
  const videos = new Set(clips.flatMap((own) => [...own.values()].map(({ video }) => video)));
  return { recording, videos: [...videos] };
}
