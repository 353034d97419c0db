import { InvalidInputError } from "@reelhouse/io";
import { some } from "@reelhouse/io/words";
import type { RelativeAction, Selections, Warning } from "@reelhouse/lerobot-folder/model";
import {
  type ActionStats,
  checkChunkFits,
  countJoints,
  StatsRecogniser,
  statedStats,
} from "@reelhouse/lerobot-folder/stats";
import { numericRows } from "../layout/feature-columns.ts";
import { type Content, numbered } from "../version/content.ts";
import type { Renames } from "../version/features.ts";
import type { OpenedVersion } from "../version/opened.ts";
import { readValues } from "./rows.ts";

const FILE = "meta/stats.json";
const CHOOSE = "`reelhouse stats` with --relative-action or --absolute chooses";

/** A version that does not record it has its rows compared with its `stats.json`. */
export async function actionStatsOf(version: OpenedVersion): Promise<ActionStats> {
  const { extra, stored, info } = version;
  if (extra.action_stats) return extra.action_stats;
  // Every other operation computed the file, and made it absolute.
  const keepsText = ["import", "revert", "compact"].includes(stored.operation) || !stored.parentId;
  if (!keepsText) return { unexplained: [] };
  const content = await version.content();
  const recogniser = new StatsRecogniser({
    stats: statedStats(stored.columns.stats_json),
    info,
    lengths: content.episodes.map(({ length }) => length),
  });
  const episodes = numbered(content.episodes);
  for await (const [, values] of readValues(content, episodes, recogniser.features)) {
    recogniser.add(numericRows(content, values));
  }
  return recogniser.finish();
}

/** The word on statistics of `name`, a folder or a version, that computed ones are to replace. */
export function unexplainedReplaced({ unexplained }: ActionStats, name: string): Warning[] {
  if (unexplained.length === 0) return [];
  return [
    {
      code: "STATS_REPLACED",
      message: `the statistics of ${some([...unexplained])} in ${name} fit its rows neither as absolute nor as relative ones, and computed ones replace them`,
      file: FILE,
      hint: "if they were set on purpose, put them back in the export before training",
    },
  ];
}

export function describeActionStats(relative: RelativeAction | undefined): string {
  if (!relative) return "absolute";
  const { chunkSize, excluded } = relative;
  const but = excluded.length > 0 ? `, but for joint ${excluded.join(", ")}` : "";
  return `relative over chunks of ${chunkSize}${but}`;
}

/** The word on action statistics of `name` that give way to those of another kind. */
export function kindReplaced(
  theirs: RelativeAction | undefined,
  ours: RelativeAction | undefined,
  name: string,
): Warning[] {
  const [before, after] = [theirs, ours].map(describeActionStats);
  if (before === after) return [];
  const message = `the action statistics of ${name} are ${before}, and those of the result are ${after}`;
  return [{ code: "ACTION_STATS_DIFFER", message, file: FILE, hint: CHOOSE }];
}

export function renameRelative(relative: RelativeAction | undefined, renames: Renames) {
  const rename = (name: string) => renames.get(name) ?? name;
  return (
    relative && { ...relative, action: rename(relative.action), state: rename(relative.state) }
  );
}

/** The joints that stay absolute follow their dimensions. */
export function withSelectedJoints(
  relative: RelativeAction,
  selections: Selections,
): RelativeAction {
  const positions = selections.get(relative.action);
  const kept = positions?.flatMap((from, to) => (relative.excluded.includes(from) ? [to] : []));
  return { ...relative, excluded: kept ?? relative.excluded };
}

function selectRelative(relative: RelativeAction, { info }: Content, selections: Selections) {
  if (countJoints(info.features, relative)) return withSelectedJoints(relative, selections);
  const { action, state } = relative;
  throw new InvalidInputError(
    "RELATIVE_ACTION_UNFIT",
    `the statistics of ${action} are relative to ${state}, which would have fewer dimensions`,
    { file: FILE, hint: `select those of ${action} first, or run \`reelhouse stats --absolute\`` },
  );
}

/** The kind of action statistics to compute for `content`, which is `version`'s after an edit. */
export async function followActionStats(
  version: OpenedVersion,
  content: Content,
  renames: Renames,
  selections?: Selections,
) {
  const stats = await actionStatsOf(version);
  const warnings = unexplainedReplaced(stats, version.ref);
  const relative = renameRelative(stats.relative, renames);
  const { features } = content.info;
  if (!stats.relative || !relative || !features.has(relative.action)) return { warnings };
  if (
    features.has(relative.state) &&
    (selections?.has(relative.action) || selections?.has(relative.state))
  ) {
    checkChunkFits(relative, content.episodes);
    return { relative: selectRelative(relative, content, selections), warnings };
  }
  if (countJoints(features, relative) === countJoints(version.info.features, stats.relative)) {
    checkChunkFits(relative, content.episodes);
    return { relative, warnings };
  }
  warnings.push({
    code: "STATS_REPLACED",
    message: `${relative.action} can no longer be taken relative to ${relative.state}, so its statistics become absolute`,
    file: FILE,
    hint: "relative ones need a state with a value for each joint",
  });
  return { warnings };
}
