import { InvalidInputError } from "@reelhouse/io";
import { some } from "@reelhouse/io/words";
import { dimensionNames, type RelativeAction } from "@reelhouse/lerobot-folder/model";
import {
  ACTION,
  checkChunkFits,
  countJoints,
  jointsNamed,
  STATE,
} from "@reelhouse/lerobot-folder/stats";
import { cameraKeys } from "../layout/slots.ts";
import type { StatsOptions } from "../options.ts";
import { describeActionStats } from "../read/action-stats.ts";
import { relearnIfDamaged } from "../read/known.ts";
import type { Content } from "../version/content.ts";
import type { Outcome } from "../version/outcome.ts";
import type { Ref } from "../version/version.ts";
import { beginEdit, draftOf, publishEdit } from "./edit.ts";
import { pixelStatsKept } from "./pixel-stats.ts";

/** LeRobot's defaults. */
const CHUNK_SIZE = 50;
const EXCLUDED_JOINTS = ["gripper"];

function invalid(message: string, hint: string): InvalidInputError {
  return new InvalidInputError("OPTION_INVALID", message, { hint });
}

function checkOptions({ relativeAction, absolute, chunkSize, excludeJoints }: StatsOptions): void {
  if (relativeAction && absolute) {
    throw invalid(
      "statistics are either relative or absolute",
      "give one of --relative-action and --absolute",
    );
  }
  if (!relativeAction && (chunkSize !== undefined || excludeJoints)) {
    throw invalid(
      "only relative statistics have chunks and excluded joints",
      "add --relative-action",
    );
  }
  if (chunkSize !== undefined && !(Number.isSafeInteger(chunkSize) && chunkSize > 0)) {
    throw invalid(`a chunk cannot have ${chunkSize} frames`, "give the policy's chunk_size");
  }
}

function excludedJoints(names: readonly string[], joints: number, words: readonly string[]) {
  const found = words.flatMap((word) => {
    const positions = /^\d+$/.test(word) ? [Number(word)] : jointsNamed(names, [word]);
    if (word && positions.some((at) => at < joints)) return positions.filter((at) => at < joints);
    const known = names.length > 0 ? `a part of any of ${some([...names], 20)}, or ` : "";
    throw invalid(
      `the action has no joint ${JSON.stringify(word)}`,
      `give ${known}a position from 0 to ${joints - 1}`,
    );
  });
  return [...new Set(found)].sort((a, b) => a - b);
}

/** What the options leave open stays as it is in `before`. */
function chosenRelative(
  { info, episodes }: Content,
  before: RelativeAction | undefined,
  { chunkSize = before?.chunkSize ?? CHUNK_SIZE, excludeJoints }: StatsOptions,
): RelativeAction {
  const { action, state } = before ?? { action: ACTION, state: STATE };
  const joints = countJoints(info.features, { action, state });
  if (!joints) {
    throw new InvalidInputError(
      "FEATURE_MISMATCH",
      `relative statistics need the vectors ${action} and ${state}, with a state for each joint`,
      { hint: "`reelhouse show` lists the features, and `reelhouse feature` renames or adds one" },
    );
  }
  const names = dimensionNames(info.features.get(action)).slice(0, joints);
  const excluded = excludeJoints
    ? excludedJoints(names, joints, excludeJoints)
    : (before?.excluded ?? jointsNamed(names, EXCLUDED_JOINTS));
  const relative = { action, state, chunkSize, excluded };
  checkChunkFits(relative, episodes, "give a --chunk-size that an episode can fill");
  return relative;
}

/** Publishes the same episodes, with every statistic of their values computed from the rows. */
export async function recomputeStats(ref: Ref, options: StatsOptions): Promise<Outcome> {
  checkOptions(options);
  return publishEdit(await beginEdit(ref, options), "stats", options, async (parent) => {
    const content = await parent.content();
    const episodes = content.episodes.map((episode) => ({ ...episode, distrusted: true as const }));
    const relearnt = await relearnIfDamaged(parent);
    const draft = await draftOf(parent, { ...content, episodes }, "recomputed the statistics");
    let relative = options.absolute ? undefined : draft.actionStats.relative;
    if (options.relativeAction) relative = chosenRelative(content, relative, options);
    const kind =
      relative || options.absolute ? `; the action's are ${describeActionStats(relative)}` : "";
    return {
      ...draft,
      change: `${draft.change}${kind}`,
      actionStats: { relative, unexplained: [] },
      warnings: [...relearnt, ...pixelStatsKept(cameraKeys(content.info))],
    };
  });
}
