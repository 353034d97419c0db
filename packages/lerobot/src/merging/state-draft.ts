import { deriveInfo, formatJson } from "@reelhouse/lerobot-folder/model";
import { checkChunkFits } from "@reelhouse/lerobot-folder/stats";
import type { FilesChange } from "@reelhouse/table-core/versions";
import { copyOf } from "../edits/edit.ts";
import type { ColumnMap } from "../layout/column-map.ts";
import { frameSlots } from "../layout/slots.ts";
import { type Draft, lineageOf } from "../publish/draft.ts";
import { actionStatsOf, unexplainedReplaced } from "../read/action-stats.ts";
import { sidecarsOf } from "../read/sidecars.ts";
import type { Content } from "../version/content.ts";
import type { OpenedVersion } from "../version/opened.ts";
import type { DatasetState } from "./state.ts";
import type { Pair } from "./three-way.ts";

/** Each slot takes a column in which stored rows have it, so that those need not be written again. */
function frameColumns(content: Content): ColumnMap {
  const holders = content.episodes.flatMap((episode) =>
    [episode, episode.donor?.episode ?? []].flat(),
  );
  const columns = new Map<string, string>();
  for (const { name } of frameSlots(content)) {
    const taken = new Set([undefined, ...columns.values()]);
    const holder = holders.find(
      ({ storedRows, patches }) =>
        !patches?.has(name) && !taken.has(storedRows.reader.columns.get(name)),
    );
    const column = (holder ?? holders[0])?.storedRows.reader.columns.get(name);
    if (column !== undefined && !taken.has(column)) columns.set(name, column);
  }
  return columns;
}

/** Whether the state has the very rows of `version`, and needs no other statistics. */
function keepsRows(
  { content, relative }: DatasetState,
  version: OpenedVersion,
  before: DatasetState,
): boolean {
  const [was, is] = [before.content, content].map(({ info }) =>
    formatJson(info.json.get("features") ?? null),
  );
  return (
    was === is &&
    JSON.stringify(relative) === JSON.stringify(before.relative) &&
    content.episodes.length === before.content.episodes.length &&
    content.episodes.every(
      ({ edited, details }, at) =>
        !edited && details.source.version === version && details.episode === at,
    )
  );
}

/** The draft of a merged state. `before` is the state of `ours`, which will be its parent. */
export async function draftOfState(
  { ours, theirs }: Pair<OpenedVersion>,
  state: DatasetState,
  before: DatasetState,
  change: string,
): Promise<Draft> {
  const { content, rules, relative, scores, known, formerStats } = state;
  const { hidden, warnings } = await sidecarsOf(ours);
  const files: FilesChange = {
    from: ours.stored,
    without: [...hidden, ...[...before.files.keys()].filter((path) => !state.files.has(path))],
    files: [...state.files].flatMap(([path, { file, sha256 }]) =>
      before.files.get(path)?.sha256 === sha256 ? [] : [file],
    ),
  };
  const lineage = { ...lineageOf(ours), rules };
  if (keepsRows(state, ours, before)) {
    const copy = await copyOf(ours, change);
    const info = deriveInfo(content.info, { totalTasks: ours.info.totalTasks });
    const labels = new Map(
      content.episodes.flatMap(({ labels }, number) => (labels ? [[number, labels] as const] : [])),
    );
    const infoText =
      formatJson(info.json) === formatJson(ours.info.json) ? copy.infoText : undefined;
    const { episodeSchema } = content;
    return {
      ...copy,
      base: { version: ours, labels },
      info,
      infoText,
      episodeSchema,
      lineage,
      files,
      scores,
      known,
    };
  }
  if (relative) checkChunkFits(relative, content.episodes);
  const retired = [ours, theirs].flatMap((version) => [
    ...version.extra.retired_columns,
    ...version.columns("frames").values(),
  ]);
  return {
    ...content,
    change,
    lineage: { columns: { ...lineage.columns, frames: frameColumns(content) }, retired, rules },
    files,
    scores,
    known,
    formerStats,
    actionStats: { relative, unexplained: [] },
    followWarnings: [...warnings, ...unexplainedReplaced(await actionStatsOf(ours), ours.ref)],
  };
}
