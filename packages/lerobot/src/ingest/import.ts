import { InvalidInputError } from "@reelhouse/io";
import { counted } from "@reelhouse/io/words";
import { ifSound } from "@reelhouse/table-core/versions";
import { episodeSchemaOf } from "../layout/episode-schema.ts";
import { KnownEpisodes } from "../layout/identity/known.ts";
import { lineageOf } from "../publish/draft.ts";
import { describeActionStats } from "../read/action-stats.ts";
import { knownOf } from "../read/known.ts";
import type { OpenedVersion } from "../version/opened.ts";
import type { Dataset } from "../version/version.ts";
import { BranchEpisodes, type Recognised, withHistories } from "./branch-episodes.ts";
import { knownOfExport, knownOfOtherBranches } from "./exported.ts";
import type { HashedEpisode, HashedRecording } from "./hashed-recording.ts";
import {
  filesOf,
  type ImportPlan,
  type PlannedEpisode,
  planEpisodes,
  provenanceOf,
  recordedOf,
} from "./import-plan.ts";
import { repeatsAmong } from "./repeats.ts";
import { checkRules, rulesAfterImport } from "./rules.ts";
import { joinScores, scoresAsFormer } from "./scores.ts";
import { endOf, misfits, refuseDifferences, type Shape, unitedShape } from "./shape.ts";
import { refuseOtherParts } from "./share.ts";
import { indexesOf } from "./stored-episodes.ts";
import { featureWarnings, sourceWarnings, statsWarnings } from "./warnings.ts";

export function noSources(): InvalidInputError {
  return new InvalidInputError("RESULT_EMPTY", "there is no folder to import", {
    hint: "name at least one",
  });
}

/** An export that comes back is the same episode, however it has been edited. It adds to `used`. */
export function idKeeper(recognised: Recognised, used: Set<string>) {
  const equalled = new Set(
    [...recognised.values()].flatMap((one) => (one.difference ? [] : one.id)),
  );
  return (episode: HashedEpisode): { id?: string; start?: number | undefined } => {
    const { id, form, difference } = recognised.get(episode) ?? {};
    if (!id || used.has(id)) return {};
    if (difference && (difference.rivals.length > 0 || equalled.has(id))) return {};
    used.add(id);
    return { id, start: form?.start };
  };
}

/** All episodes of the first recording and the new ones of the others, and the shape that they give. */
async function episodesToImport(
  first: HashedRecording,
  recordings: readonly HashedRecording[],
  parent: OpenedVersion | undefined,
  dataset: Dataset,
) {
  const { name, info, schema } = first.recording;
  const episodeSchema = episodeSchemaOf(info, first.recording.episodeSchema);
  let shape: Shape = { info, schema, episodeSchema, vocabularies: first.vocabularies };
  const repeats = await repeatsAmong(recordings);
  const warnings = sourceWarnings(recordings, repeats.size);
  const indexFor = indexesOf(parent, true);
  const newEpisodes = new Map<HashedRecording, PlannedEpisode[]>();
  const before = parent && (await ifSound(knownOf(parent)));
  const others = parent && (await knownOfOtherBranches(parent));
  let known = before?.withPresentAs("absent") ?? KnownEpisodes.NONE;
  let related = false;
  const used = new Set<string>();
  for (const hashed of recordings) {
    const fresh = hashed.episodes.filter((episode) => !repeats.has(episode));
    const start = hashed === first ? { episode: 0, firstRow: 0 } : endOf(shape);
    if (hashed !== first) {
      const { recording } = hashed;
      if (parent) await checkRules(parent, hashed, fresh);
      const problem = `${recording.name} does not fit the folders before it`;
      const ours = newEpisodes.size > 1 ? "the folders before it" : name;
      refuseDifferences(misfits(shape.info, recording.info), ours, recording.name, problem);
      if (fresh.length === 0) continue;
      warnings.push(...featureWarnings(shape.info, name, recording));
      shape = unitedShape(shape, hashed, fresh);
    }
    const exported = await knownOfExport(hashed.source, dataset);
    if (exported) known = KnownEpisodes.union([known, exported.withPresentAs("absent")]);
    const all = others ? known.withFormsOf(others) : known;
    const recognised = await new BranchEpisodes(all).recognise(hashed, { withAbsent: true });
    known = withHistories(known, all, recognised);
    related ||= exported !== undefined || recognised.size > 0;
    const matches = await (await indexFor(hashed)).match(hashed, fresh);
    const planned = planEpisodes(fresh, start, matches, idKeeper(recognised, used));
    newEpisodes.set(hashed, planned);
  }
  if (parent && before) refuseOtherParts(newEpisodes, parent, before);
  // Other recordings altogether start the dataset anew.
  if (!related) known = known.with(known.idsIn("deleted").map((id) => [id, { state: "absent" }]));
  return { newEpisodes, shape, repeats, known, warnings };
}

/**
 * A version equal to the first recording, followed by the new episodes of the others. Episodes and
 * video that the dataset has are not stored again.
 */
export async function planImport(
  recordings: readonly HashedRecording[],
  parent: OpenedVersion | undefined,
  dataset: Dataset,
): Promise<ImportPlan> {
  const [first] = recordings;
  if (!first) throw noSources();
  const { newEpisodes, shape, repeats, known, warnings } = await episodesToImport(
    first,
    recordings,
    parent,
    dataset,
  );
  const joined = await joinScores(recordings, { added: recordedOf(newEpisodes), repeats });
  const replaced = parent && joined.scores.length > 0 ? await ifSound(scoresAsFormer(parent)) : [];
  const { infoText, statsText, formerLengths } = first.recording;
  const { relative, unexplained } = first.actionStats;
  if (relative && formerLengths) {
    warnings.push({
      code: "ACTION_STATS_INFERRED",
      message: `the action statistics are taken to be ${describeActionStats(relative)}, as far as the salvaged rows tell`,
      file: "meta/stats.json",
      hint: "`reelhouse stats --relative-action --exclude-joints` corrects that",
    });
  }
  const isAlone = newEpisodes.size === 1;
  const keepsStats = isAlone && statsText !== undefined;
  const salvaged = first.source.findings.some(({ severity }) => severity === "dropped");
  const { rules, warnings: ended } = await rulesAfterImport(
    first.source,
    recordings.length === 1,
    parent,
    dataset,
  );
  warnings.push(...joined.warnings, ...ended);
  if (!keepsStats) warnings.push(...statsWarnings(newEpisodes.keys(), relative));
  return {
    ...shape,
    ...provenanceOf(newEpisodes),
    ...(isAlone && { infoText, statsText }),
    change: `imported ${counted(shape.info.totalEpisodes, "episode")}`,
    episodes: [],
    newEpisodes,
    scores: joined.scores,
    actionStats: { relative, unexplained: keepsStats ? unexplained : [] },
    formerStats: recordings.flatMap(({ recording }) => [
      recording.statsText,
      recording.formerStatsText,
    ]),
    lineage: { ...lineageOf(parent), rules },
    files: { files: filesOf(newEpisodes, isAlone && !salvaged) },
    known: known.with(replaced ?? []),
    warnings,
  };
}
