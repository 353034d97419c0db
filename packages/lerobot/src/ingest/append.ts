import { typesEqual } from "@reelhouse/arrow";
import { counted, some } from "@reelhouse/io/words";
import { RELATIVE_STATS_PATH } from "@reelhouse/lerobot-folder/model";
import { copyOf } from "../edits/edit.ts";
import type { Answer } from "../layout/identity/form.ts";
import { companionSlots, frameSlots, type Slot } from "../layout/slots.ts";
import { lineageOf } from "../publish/draft.ts";
import type { NoChange } from "../publish/publish.ts";
import { actionStatsOf, unexplainedReplaced } from "../read/action-stats.ts";
import { followEdit } from "../read/follow.ts";
import { sidecarsOf } from "../read/sidecars.ts";
import type { OpenedVersion } from "../version/opened.ts";
import type { Dataset } from "../version/version.ts";
import type { HashedRecording } from "./hashed-recording.ts";
import { planImport } from "./import.ts";
import {
  filesOf,
  type ImportPlan,
  type PlannedEpisode,
  planEpisodes,
  provenanceOf,
  recordedOf,
} from "./import-plan.ts";
import { findLateDetails } from "./late-details.ts";
import { joinScores } from "./scores.ts";
import { endOf, misfits, refuseDifferences, type Shape, unitedShape } from "./shape.ts";
import { type SortedEpisodes, sortEpisodes } from "./sort-episodes.ts";
import { indexesOf } from "./stored-episodes.ts";
import { updateEpisodes } from "./update.ts";
import { featureWarnings, statsWarnings } from "./warnings.ts";

/** The episodes to add or to update, and the shape that the version has with them. */
async function episodesToAppend(sorted: SortedEpisodes, parent: OpenedVersion, restore: boolean) {
  const { info, schema, episodeSchema, dataset } = parent;
  const updated =
    sorted.updates.length > 0
      ? await updateEpisodes(parent, sorted.updates, sorted.known)
      : undefined;
  const { episodes: _, ...start } = updated?.content ?? {
    ...{ info, schema, episodeSchema, episodes: [] },
    vocabularies: await parent.vocabularies(),
  };
  let shape: Shape = start;
  const warnings = [...(updated?.warnings ?? [])];
  const indexFor = indexesOf(parent, restore);
  const newEpisodes = new Map<HashedRecording, PlannedEpisode[]>(updated?.refilmed);
  for (const [hashed, identities] of sorted.fresh) {
    const [{ recording }, fresh] = [hashed, [...identities.keys()]];
    if (fresh.length === 0) continue;
    // Only now: an export of a version that had other features brings nothing, and is no fault.
    refuseDifferences(misfits(shape.info, recording.info), dataset.name, recording.name);
    const matches = await (await indexFor(hashed)).match(hashed, fresh);
    const planned = planEpisodes(fresh, endOf(shape), matches, (one) => identities.get(one) ?? {});
    const refilmed = newEpisodes.get(hashed) ?? [];
    // Recordings store their new episodes in their own order.
    newEpisodes.delete(hashed);
    newEpisodes.set(
      hashed,
      [...refilmed, ...planned].sort((a, b) => a.recorded.episode - b.recorded.episode),
    );
    warnings.push(...featureWarnings(shape.info, dataset.name, recording));
    shape = unitedShape(shape, hashed, fresh);
  }
  return { newEpisodes, shape, updated, warnings };
}

/** Such as `added 2 episodes, and updated 1 episode`. */
function changeOf(counts: Readonly<Record<string, number | undefined>>): string {
  return Object.entries(counts)
    .flatMap(([verb, count]) => (count ? `${verb} ${counted(count, "episode")}` : []))
    .join(", and ");
}

/** Whether the parent's files can stay as they are: no column of theirs has had to widen. */
function keepsTypes(before: readonly Slot[], after: readonly Slot[]): boolean {
  const types = new Map(after.map(({ name, type }) => [name, type]));
  return before.every(({ name, type }) => typesEqual(type, types.get(name) ?? type));
}

/** `parent`, followed by the recordings' episodes that its branch neither has nor has deleted. */
export async function planAppend(
  recordings: readonly HashedRecording[],
  parent: OpenedVersion,
  restore: boolean,
  answer?: Answer,
): Promise<ImportPlan | NoChange> {
  const sorted = await sortEpisodes(recordings, parent, restore, answer);
  const { repeats, recognised } = sorted;
  const selected = await episodesToAppend(sorted, parent, restore);
  const { newEpisodes, shape, updated } = selected;
  const warnings = [...sorted.warnings, ...selected.warnings];
  const added = recordedOf(newEpisodes);
  const sidecars = await sidecarsOf(parent);
  const hasScores = recordings.some(({ recording }) => recording.scores?.length);
  const { scores, rescored, known, ...joined } = await joinScores(
    recordings,
    { added, repeats, recognised },
    sidecars.scores,
    hasScores ? await parent.entries() : [],
    sorted.known,
  );
  warnings.push(...joined.warnings);
  const extendable =
    !updated &&
    keepsTypes(frameSlots(parent), frameSlots(shape)) &&
    keepsTypes(companionSlots(parent.episodeSchema), companionSlots(shape.episodeSchema));
  const describing = extendable ? recordings : [];
  const { lateDetails, episodeSchema } = await findLateDetails(
    describing,
    recognised,
    parent,
    shape.episodeSchema,
  );
  const change = changeOf({
    added: added.length,
    updated: updated?.count,
    "ignored the changes to": sorted.ignored,
    "passed over": sorted.passedOver,
    scored: rescored,
    "filled in the camera statistics of": lateDetails.size,
  });
  if (added.length === 0 && !updated && lateDetails.size === 0 && change) {
    return { ...(await copyOf(parent, change)), newEpisodes, scores, known, warnings };
  }
  if (!change) {
    const names = some(recordings.map(({ recording }) => recording.name));
    const unchanged = `${names} ${recordings.length > 1 ? "have" : "has"} no new episode`;
    return { unchanged, warnings };
  }

  const before = await actionStatsOf(parent);
  const { relative } = before;
  const paths = new Set(sidecars.files.map(({ path }) => path));
  const followed = updated?.removed.length ? await followEdit(parent, updated.content) : undefined;
  const stated = recordings.flatMap(({ recording }) => [
    recording.statsText,
    recording.formerStatsText,
  ]);
  return {
    ...shape,
    episodeSchema,
    ...provenanceOf(newEpisodes),
    ...(extendable && { base: { version: parent, lateDetails } }),
    change,
    episodes: extendable ? [] : (updated?.content ?? (await parent.content())).episodes,
    newEpisodes,
    scores,
    lineage: lineageOf(parent),
    files: {
      from: parent.stored,
      without: [...sidecars.hidden, RELATIVE_STATS_PATH],
      files: [
        ...(followed?.filesChange.files ?? []),
        ...filesOf(newEpisodes, false).filter(({ path }) => !paths.has(path)),
      ],
    },
    actionStats: { relative, unexplained: [] },
    followWarnings: [
      ...sidecars.warnings,
      ...unexplainedReplaced(before, parent.ref),
      ...statsWarnings(newEpisodes.keys(), relative),
    ],
    known,
    formerStats: [parent.stored.columns.stats_json, ...stated],
    warnings,
  };
}

/** An append to a dataset that does not exist starts it. */
export async function planFirstAppend(
  recordings: readonly HashedRecording[],
  dataset: Dataset,
): Promise<ImportPlan> {
  const plan = await planImport(recordings, undefined, dataset);
  const created = {
    code: "DATASET_CREATED",
    message: `there was no dataset ${dataset.name}, so this starts it`,
  };
  const change = `added ${counted(plan.info.totalEpisodes, "episode")}`;
  return { ...plan, change, warnings: [...(plan.warnings ?? []), created] };
}
