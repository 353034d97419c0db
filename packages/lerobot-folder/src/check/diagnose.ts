import { findColumn } from "@reelhouse/arrow";
import { InvalidInputError, type ObjectStore } from "@reelhouse/io";
import { counted } from "@reelhouse/io/words";
import type { Findings } from "../model/findings.ts";
import { videoKeys } from "../model/info.ts";
import type { JsonObject } from "../model/json.ts";
import { formatJson } from "../model/json.ts";
import type { Recording } from "../model/recording.ts";
import { findCameras, resolveCameras } from "../read/cameras.ts";
import { type CastProof, ColumnReconciler } from "../read/columns.ts";
import { type FileMemo, scanDataFiles } from "../read/data-files.ts";
import { readOrigin, readStatsDocument, STATS_PATH } from "../read/documents.ts";
import { readEpisodeTable } from "../read/episode-table.ts";
import { Folder, type FolderOptions, INFO_PATH } from "../read/folder.ts";
import { layoutOfRows } from "../read/layout.ts";
import { withListedTasks } from "../read/listed-tasks.ts";
import { RowCursor } from "../read/parquet-rows.ts";
import { type FoundEpisode, Placement } from "../read/placement.ts";
import { conform, type RowSource, readSlices, readTimestamps } from "../read/row-reader.ts";
import { readSubtasks, readTasks } from "../read/task-table.ts";
import { resolveTasks } from "../read/task-uses.ts";
import { Videos } from "../read/videos.ts";
import { judgeRows, settleLength } from "../read/wholeness.ts";
import { recoverEpisodes, recoverRows } from "../salvage/recovery.ts";
import { RecorderState } from "../salvage/unfinished.ts";
import { placeUnplacedEpisodes } from "../salvage/unplaced-episodes.ts";
import { statsSetAside } from "../stats/recognition.ts";
import { assemble, type KeptEpisode } from "./assemble.ts";
import { findScores } from "./find-scores.ts";

export interface DiagnoseOptions extends FolderOptions {
  /** Spends memory so that the rows are quick to read again. For one folder at a time. */
  readonly keepRows?: boolean | undefined;
  /** Of a folder whose recorder has not finished, takes the saved episodes and finds no fault in that. */
  readonly saved?: boolean | undefined;
  readonly memo?: FileMemo | undefined;
}

export const UNFINISHED_HINT =
  "the folder is being recorded, or its recorder was interrupted: `reelhouse append` takes the episodes that are saved";

/** A folder as salvage would take it, and all that is wrong with it. */
export interface Diagnosis {
  readonly recording: Recording;
  readonly findings: Findings;
  readonly origin: JsonObject | undefined;
  /** The folder's own number for each episode of `recording`. */
  readonly numbers: readonly number[];
  /** The episodes that the folder has or claims to have. */
  readonly total: number;
  /** Those of them that need no repair. */
  readonly sound: number;
  /** It has a `stats.json`, usable or not. */
  readonly hasStats: boolean;
  /** Its recorder runs, or was killed. */
  readonly unfinished: boolean;
  /** The episodes of `recording` that the episodes table lacks. */
  readonly unlisted: ReadonlySet<number>;
}

function castProof(source: RowSource): CastProof {
  return async (episodes, name, type) => {
    for (const { rows } of episodes) {
      for (const slice of await readSlices(source, rows, [name])) {
        const column = findColumn(slice, name);
        try {
          if (column) conform(column, type, name);
        } catch (error) {
          if (error instanceof InvalidInputError) return false;
          throw error;
        }
      }
    }
    return true;
  };
}

/** Compares the declared totals with what was found. Returns how many episodes are lost without trace. */
function checkTotals(
  folder: Folder,
  episodes: readonly FoundEpisode[],
  listed: number,
  whole: boolean,
  overwritten: number,
) {
  const { info, findings, files, used } = folder;
  const frames = episodes.reduce(
    (sum, { entry, rows }) => sum + (rows?.length ?? entry?.length ?? 0),
    0,
  );
  const absent = info.totalEpisodes - overwritten - Math.max(episodes.length, listed);
  const traces = () =>
    findings.hasErrors ||
    [...files.keys()].some((path) => /^videos\/.*\/[^.][^/]*\.mp4$/.test(path) && !used.has(path));
  if (absent > 0 && (!whole || traces())) {
    const message = `total_episodes is ${info.totalEpisodes}, but only ${episodes.length} can be found`;
    findings.drop("EPISODES_MISSING", message, { file: INFO_PATH }, "the others are lost");
    return absent;
  }
  if (
    findings.droppedEpisodes + overwritten === 0 &&
    (absent !== 0 || frames !== info.totalFrames)
  ) {
    const message = `the totals are ${counted(info.totalEpisodes, "episode")} and ${counted(info.totalFrames, "frame")}, but the folder has ${episodes.length} and ${frames}`;
    findings.warn("TOTALS_WRONG", message, { file: INFO_PATH });
  }
  return 0;
}

/** Reads all of a folder but its videos' payloads. Rejects only if it cannot be read at all. */
export async function diagnose(store: ObjectStore, options: DiagnoseOptions): Promise<Diagnosis> {
  const folder = await Folder.open(store, options);
  if (options.keepRows) folder.keptRows.enable();
  const { info, findings } = folder;
  const layout = layoutOfRows(folder);
  const origin = await readOrigin(folder);
  const stats = await readStatsDocument(folder);
  const subtasks = await readSubtasks(folder);
  const table = await readEpisodeTable(folder, (path, siblings) =>
    recoverEpisodes(folder, path, siblings, stats?.json),
  );
  const files = await scanDataFiles(
    folder,
    layout,
    (path, siblings) =>
      recoverRows(folder, path, siblings, { whole: stats?.json, episodes: table }),
    options.memo,
  );

  const episodes = new Placement(folder, layout, table, files).episodes();
  const tasks = await readTasks(folder, episodes);
  const wholeness = judgeRows(folder, episodes);
  const cursor = new RowCursor(folder);
  const placed = episodes.flatMap(({ number, rows }) => (rows ? [{ number, rows }] : []));
  const { features, layouts } = await findCameras(folder, episodes);
  const declared = { ...info, features };
  const columns = await new ColumnReconciler(
    declared,
    placed,
    findings,
    castProof(cursor),
  ).columns();

  const lastFile = files.at(-1);
  const crashed = lastFile?.damage?.code === "PARQUET_NO_FOOTER";
  const recorder = new RecorderState(folder, layout, table, lastFile, episodes);
  const resumedAt = options.saved ? recorder.resumedAt : undefined;
  const cameras = await resolveCameras(layouts, {
    folder,
    videos: new Videos(folder),
    episodes: wholeness,
    crash: crashed ? { torn: lastFile.torn === true, resumedAt } : undefined,
    exported: origin !== undefined,
    recover: placeUnplacedEpisodes,
    timestamps: (rows) => readTimestamps(cursor, rows, info.fps),
  });
  for (const name of videoKeys(declared)) if (!cameras.has(name)) columns.features.delete(name);
  for (const episode of episodes) {
    const filmed = [...cameras.values()].every(({ clips }) => clips.get(episode)?.exact);
    settleLength(folder, episode, wholeness.get(episode), cameras.size > 0 ? filmed : undefined);
  }
  const { uses, listed } = resolveTasks(episodes, tasks, findings);
  recorder.findUnencoded(episodes, cameras);
  const unfinished = recorder.isUnfinished;
  const takesSaved = unfinished && options.saved === true;
  const before = (end: number) =>
    takesSaved ? episodes.filter(({ number }) => number < end) : episodes;
  const [declaredEpisodes, saved] = [before(info.totalEpisodes), before(recorder.saved)];
  const untraced = takesSaved
    ? checkTotals(folder, declaredEpisodes, 0, false, recorder.overwritten.length)
    : checkTotals(folder, episodes, table.entries.size, table.whole, 0);

  const kept = saved.flatMap((episode): KeptEpisode[] => {
    const { number, entry, rows } = episode;
    const used = uses.get(episode);
    if (!rows || !used || findings.isDropped(number)) return [];
    const clips = [...cameras].flatMap(([name, camera]) => {
      const clip = camera.clips.get(episode);
      return clip ? [[name, clip] as const] : [];
    });
    return [{ number, entry, rows, tasks: used, clips: new Map(clips) }];
  });
  const total = saved.length + untraced;
  // Salvage makes another dataset, and a killed recorder's statistics may be an episode behind.
  const described = !findings.hasErrors && !takesSaved;
  const aside = statsSetAside(origin);
  const text = stats && aside ? formatJson(new Map([...stats.json, ...aside]), 4) : stats?.text;
  const [statsText, formerStatsText] = described ? [text] : [undefined, text];
  const parts = {
    columns,
    table: withListedTasks(table, listed),
    tasks,
    subtasks,
    cursor,
    statsText,
    formerStatsText,
    scores: await findScores(folder, kept),
    signal: options.signal,
  };
  const recording = assemble(folder, kept, parts);
  if (takesSaved) recorder.excuse(kept.length);
  else if (unfinished) findings.advise((finding) => recorder.explains(finding), UNFINISHED_HINT);
  return {
    recording,
    findings,
    origin,
    numbers: kept.map(({ number }) => number),
    total,
    sound: kept.filter(({ number }) => findings.isSound(number)).length,
    hasStats: folder.files.has(STATS_PATH),
    unfinished,
    unlisted: new Set(kept.flatMap(({ entry }, position) => (entry ? [] : [position]))),
  };
}
