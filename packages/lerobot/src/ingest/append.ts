import { typesEqual } from "@reelhouse/table-core/internal";
import { type Difference, featuresOnlyIn, realDifferences } from "../draft/compatibility.ts";
import { type Content, countFrames } from "../draft/content.ts";
import { type Draft, lineageOf } from "../draft/draft.ts";
import { type Renames, renameFeatures, uniteFeatures, withTotals } from "../draft/features.ts";
import { unionOf } from "../draft/vocabulary.ts";
import { counted, some } from "../folder/findings.ts";
import { type Info, taskColumns, videoKeys } from "../folder/info.ts";
import type { Destination } from "../history/branch.ts";
import type { OpenedVersion } from "../history/opened.ts";
import { EpisodeIds } from "../identity/episode.ts";
import { episodeSchemaOf } from "../layout/episode-schema.ts";
import { cameraKeys, companionSlots, frameSlots, type Slot } from "../layout/slots.ts";
import type { AppendOptions, Warning } from "../options.ts";
import { type NoChange, type Outcome, publishChange } from "../publish/publish.ts";
import type { Recording } from "../recording.ts";
import { draftOfSource, refuseDifferences } from "./import.ts";
import { Incoming, type IncomingEpisode } from "./incoming.ts";
import { Intake, type Wanted } from "./intake.ts";
import type { Source } from "./source.ts";
import { Stock } from "./stock.ts";

/** The dataset's renames that apply to a folder which still has the old names. */
function renamesFor(parent: OpenedVersion | undefined, { info }: Recording): Renames {
  const all = [...lineageOf(parent).renames];
  const applicable = all.filter(([from]) => info.features.has(from));
  const vacated = new Set(applicable.map(([from]) => from));
  return new Map(applicable.filter(([, to]) => !info.features.has(to) || vacated.has(to)));
}

function checkFit(parent: OpenedVersion, theirs: Info, source: string): void {
  const cameras = cameraKeys(parent.info).filter((name) => !theirs.features.has(name));
  const absent = cameras.map(
    (subject): Difference => ({ subject, ours: "a camera", theirs: "missing" }),
  );
  refuseDifferences([...realDifferences(parent.info, theirs), ...absent], parent, source);
}

function featureWarnings({ info, dataset }: OpenedVersion, theirs: Recording): Warning[] {
  const [added, lacking] = [featuresOnlyIn(theirs.info, info), featuresOnlyIn(info, theirs.info)];
  const hint =
    "LeRobot cannot train on nulls: `reelhouse feature` fills a feature in, or removes it";
  const { robotType } = theirs.info;
  const found = [
    added.length > 0 && {
      code: "FEATURE_ADDED",
      message: `${theirs.name} adds ${some(added)}, which the earlier episodes have as null`,
      hint,
    },
    lacking.length > 0 && {
      code: "FEATURE_LACKING",
      message: `${theirs.name} lacks ${some(lacking)}, which its episodes get as null`,
      hint,
    },
    robotType !== null &&
      robotType !== info.robotType && {
        code: "ROBOT_TYPE_DIFFERS",
        message: `${theirs.name} is of the robot ${robotType}, and ${dataset.name} of ${info.robotType}`,
        hint: "if that is a mistake, `reelhouse revert` the version before",
      },
  ];
  return found.filter((warning) => warning !== false);
}

/** Sorts the source's episodes into those to add and those that the branch has, or had. */
async function sift(parent: OpenedVersion, intake: Intake, stock: Stock, restore: boolean) {
  const { incoming } = intake;
  const [ids = [], contents = []] = await parent.entryTexts(["episode_id", "content_hash"]);
  const present = new Set(ids.map(String));
  const deleted = await parent.deletedIds();
  const suspects = await intake.compare(stock, [...present, ...deleted]);
  // An edited episode is also known by what it holds now.
  const occurrences = new EpisodeIds();
  const held = new Set(contents.map((hash) => occurrences.take(String(hash))));
  const [byId, byContent] = [new EpisodeIds(), new EpisodeIds()];
  const fresh: IncomingEpisode[] = [];
  const known = new Map<IncomingEpisode, string>();
  let wereDeleted = 0;
  for (const episode of incoming.episodes) {
    if (suspects.has(episode)) {
      const entry = incoming.entryOf(episode);
      const id = byId.take(incoming.sourceHash(episode, entry));
      const isHeld = held.has(byContent.take(entry.contentHash));
      if (present.has(id) || isHeld) continue;
      if (deleted.has(id) && !restore) {
        wereDeleted++;
        continue;
      }
      known.set(episode, id);
    }
    fresh.push(episode);
  }
  return { fresh, known, suspects, wereDeleted };
}

/** Whether the parent's files can stay as they are: no column of theirs has had to widen. */
function keepsTypes(before: readonly Slot[], after: readonly Slot[]): boolean {
  const types = new Map(after.map(({ name, type }) => [name, type]));
  return before.every(({ name, type }) => typesEqual(type, types.get(name) ?? type));
}

async function newFiles(parent: OpenedVersion, { files }: Recording) {
  if (files.length === 0) return [];
  const paths = new Set<string>();
  for await (const { path } of parent.stored.files()) paths.add(path);
  return files.filter(({ path }) => !paths.has(path));
}

async function unitedShape(
  parent: OpenedVersion,
  incoming: Incoming,
  fresh: readonly IncomingEpisode[],
) {
  const { recording } = incoming;
  const { info, schema } = uniteFeatures(parent, recording);
  const used = new Set(fresh.flatMap(({ tasks }) => tasks));
  const annotated = taskColumns(info).length > 1;
  const tasks = incoming.vocabularies.tasks.only((text) => annotated || used.has(text));
  const vocabularies = unionOf(await parent.vocabularies(), { ...incoming.vocabularies, tasks });
  const totals = {
    totalEpisodes: info.totalEpisodes + fresh.length,
    totalFrames: info.totalFrames + countFrames(fresh),
    totalTasks: vocabularies.tasks.texts.length,
  };
  const episodeSchema = episodeSchemaOf(info, parent.episodeSchema, recording.episodeSchema);
  return { info: withTotals(info, totals), schema, episodeSchema, vocabularies } satisfies Omit<
    Content,
    "episodes"
  >;
}

async function planAppend(
  { findings, revision }: Source,
  intake: Intake,
  parent: OpenedVersion,
  restore: boolean,
): Promise<Draft | NoChange> {
  const { recording } = intake.incoming;
  const stock = await Stock.take(parent, videoKeys(recording.info), restore);
  const { fresh, known, suspects, wereDeleted } = await sift(parent, intake, stock, restore);
  const warnings: Warning[] = [...findings];
  if (wereDeleted > 0) {
    warnings.push({
      code: "EPISODES_WERE_DELETED",
      message: `left out ${counted(wereDeleted, "episode")} that had been deleted from the dataset`,
      hint: "--restore brings deleted episodes back",
    });
  }
  if (fresh.length === 0) return { unchanged: `${recording.name} has no new episode`, warnings };

  const wanted = await intake.want(fresh, stock, suspects);
  const shape = await unitedShape(parent, intake.incoming, fresh);
  const extendable =
    keepsTypes(frameSlots(parent), frameSlots(shape)) &&
    keepsTypes(companionSlots(parent.episodeSchema), companionSlots(shape.episodeSchema));
  const earlier = extendable ? [] : (await parent.content()).episodes;
  const deleted = await parent.deletedIds();
  const restored = new Set([...known.values()].filter((id) => deleted.has(id)));
  return {
    ...shape,
    change: `added ${counted(fresh.length, "episode")}`,
    ...(extendable && { base: { version: parent } }),
    async episodes(target) {
      const ids = new EpisodeIds();
      const start = { episode: parent.info.totalEpisodes, firstRow: parent.info.totalFrames };
      const idOf = (hash: string, { source }: Wanted) => ids.take(known.get(source) ?? hash);
      return [...earlier, ...(await intake.store(target, wanted, start, idOf))];
    },
    lineage: lineageOf(parent),
    files: { from: parent.stored, files: await newFiles(parent, recording) },
    deletedIds:
      restored.size > 0 ? new Set([...deleted].filter((id) => !restored.has(id))) : deleted,
    formerStats: [parent.stored.columns.stats_json, recording.statsText, recording.formerStatsText],
    sourceRevision: revision,
    findings: [...findings],
    warnings: [...warnings, ...featureWarnings(parent, recording)],
  };
}

/** Adds the source's episodes that the branch neither has nor has deleted. Starts a dataset if need be. */
export async function appendSource(
  destination: Destination,
  source: Source,
  options: AppendOptions,
): Promise<Outcome> {
  const { recording } = source;
  let intake: Intake | undefined;
  const plan = async (parent: OpenedVersion | undefined) => {
    const renames = renamesFor(parent, recording);
    if (parent) checkFit(parent, renameFeatures(recording, renames).info, recording.name);
    if (!intake || JSON.stringify([...intake.incoming.renames]) !== JSON.stringify([...renames])) {
      intake = new Intake(await Incoming.identify(recording, renames, options));
    }
    if (parent) return planAppend(source, intake, parent, options.restore === true);
    const draft = await draftOfSource(source, intake, undefined);
    const created = {
      code: "DATASET_CREATED",
      message: `there was no dataset ${destination.dataset.name}, so this starts it`,
    };
    const change = `added ${counted(recording.episodes.length, "episode")}`;
    return { ...draft, change, warnings: [...source.findings, created] };
  };
  return publishChange(destination, { operation: "append", plan }, options);
}
