import { counted, some } from "@reelhouse/io/words";
import {
  deriveInfo,
  type Info,
  taskColumns,
  type Warning,
  type WorkOptions,
  withFractionalTimes,
} from "@reelhouse/lerobot-folder/model";
import { countJoints } from "@reelhouse/lerobot-folder/stats";
import { Schema } from "apache-arrow";
import { withTaskLists } from "../edits/task-lists.ts";
import { episodeSchemaOf } from "../layout/episode-schema.ts";
import { KnownEpisodes } from "../layout/identity/known.ts";
import { labelChanges, labelFields } from "../layout/labels.ts";
import { unionOf } from "../layout/vocabulary.ts";
import { describeActionStats } from "../read/action-stats.ts";
import { settled } from "../read/subset.ts";
import type { Content } from "../version/content.ts";
import { withLabelPatch } from "../version/labels.ts";
import type { Conflicts } from "./conflicts.ts";
import { type Decision, decide } from "./decision.ts";
import { mergeDetails } from "./details.ts";
import { compareEpisodes, sameFrames } from "./episode-views.ts";
import { mergeFeatureNames } from "./feature-names.ts";
import { mergeFiles } from "./files.ts";
import { mergeInfo, mergeSplits } from "./info.ts";
import { type MergedLabels, mergeLabels } from "./labels.ts";
import { type Carried, combineEpisodes } from "./rows.ts";
import { RuleMerge } from "./rule-lists.ts";
import { mergeScores } from "./scores.ts";
import { followSplits } from "./split-labels.ts";
import { alignStates, unlisted } from "./standing-edits.ts";
import { converted, type DatasetState } from "./state.ts";
import {
  awaitTrio,
  changedSide,
  mapTrio,
  otherSide,
  SIDES,
  type Side,
  type Trio,
} from "./three-way.ts";

export interface Merged {
  readonly state: DatasetState;
  /** The ids of our episodes that it changes. */
  readonly changed: ReadonlySet<string>;
  readonly warnings: readonly Warning[];
}

type States = Trio<DatasetState>;

const takesFrom = (
  side: Side,
  { ours, theirs, frames, givers, task }: Decision["shared"][number],
) =>
  (frames === side && !sameFrames(ours, theirs)) ||
  (frames !== side && task !== undefined) ||
  [...givers.values()].includes(side);

/** Whether the result has the rows of `side`, and no others. */
function hasRowsOf(side: Side, { episodes, shared }: Decision, states: States): boolean {
  const own = states[side].content.episodes;
  return (
    episodes.length === own.length &&
    episodes.every((one) => one.episodes[side]) &&
    own.every(({ patches }) => !patches) &&
    !shared.some((one) => takesFrom(otherSide(side), one))
  );
}

async function mergeContent(
  states: States,
  { info, schema }: Pick<Content, "info" | "schema">,
  carried: readonly Carried[],
  labels: MergedLabels,
): Promise<Content> {
  const contents = mapTrio(states, ({ content }) => content);
  const leader =
    changedSide(
      mapTrio(contents, ({ vocabularies }) => JSON.stringify(vocabularies.tasks.texts)),
    ) ?? "ours";
  const vocabularies = unionOf(
    contents[leader].vocabularies,
    contents[otherSide(leader)].vocabularies,
  );
  const columns = SIDES.map((side) => {
    const { episodeSchema } = contents[side];
    const own = new Set(labelFields(episodeSchema).map(({ name }) => name));
    const merged = (name: string) => labels.schema.fields.filter((field) => field.name === name);
    return new Schema(
      episodeSchema.fields.flatMap((field) => (own.has(field.name) ? merged(field.name) : [field])),
    );
  });
  const united = episodeSchemaOf(info, ...columns, labels.schema);
  const episodes = carried.map(({ episode, carrier }) =>
    withLabelPatch(
      episode,
      labelChanges(states[carrier].labels.get(episode.id), labels.labels.get(episode.id)),
    ),
  );
  const episodeSchema = episodes.some(({ resized }) => resized)
    ? withFractionalTimes(united)
    : united;
  const content = { info, schema, episodeSchema, vocabularies, episodes };
  const mixesTasks =
    episodes.some(({ donor, relabelled }) => donor || relabelled) ||
    SIDES.some((side) => `${taskColumns(contents[side].info)}` !== `${taskColumns(info)}`);
  const result = await settled(mixesTasks ? await withTaskLists(content) : content);
  const splits = mergeSplits(
    contents,
    episodes.map(({ id }) => id),
  );
  return splits ? { ...result, info: deriveInfo(result.info, { splits }) } : result;
}

function mergeRelative(states: States, { features }: Info, conflicts: Conflicts) {
  const does = (side: Side) =>
    `makes the action's statistics ${describeActionStats(states[side].relative)}`;
  const side =
    changedSide(mapTrio(states, ({ relative }) => JSON.stringify(relative))) ??
    conflicts.add(
      { kind: "info", name: "statistics" },
      { ours: does("ours"), theirs: does("theirs") },
    );
  const { relative } = states[side];
  return relative && countJoints(features, relative) ? relative : undefined;
}

/** What an undo removes counts as deleted, so that the next append does not bring it back. */
function mergeKnown(states: States, { episodes, lost }: Decision, undoing: boolean): KnownEpisodes {
  const { base = KnownEpisodes.NONE, ours, theirs } = mapTrio(states, ({ known }) => known);
  const merged = KnownEpisodes.merge(base, ours, theirs);
  const staying = new Set(episodes.map(({ name }) => name.id));
  const gone = [...merged.idsIn("present"), ...(undoing ? ours.idsIn("present") : [])].filter(
    (id) => !staying.has(id),
  );
  return merged.with([
    ...gone.map((id) => [id, { state: "deleted" }] as const),
    ...lost.map(
      ({ name: { id } }) =>
        [id, { state: ours.stateOf(id) === "deleted" ? "deleted" : "absent" }] as const,
    ),
    ...[...staying].map((id) => [id, { state: "present" }] as const),
  ]);
}

function warningsOf({ episodes, lost }: Decision, states: States, info: Info): Warning[] {
  const warnings = SIDES.flatMap((side): Warning[] => {
    const missing = [...info.features.keys()].filter(
      (name) => !states[side].content.info.features.has(name),
    );
    const count = episodes.filter((one) => !one.episodes[otherSide(side)]).length;
    if (missing.length === 0 || count === 0) return [];
    const message = `${some(missing)} stays empty in ${counted(count, "episode")}`;
    return [
      {
        code: "FEATURE_LACKING",
        message,
        hint: "export --without it; `reelhouse feature add --replace` fills any feature but a camera",
      },
    ];
  });
  if (lost.length === 0) return warnings;
  const message = `left out ${counted(lost.length, "episode")} whose values do not fit the features that stay`;
  return [
    ...warnings,
    {
      code: "EPISODES_LEFT_OUT",
      message,
      hint: "they do not count as deleted, so an append can add them again",
    },
  ];
}

/**
 * The three-way merge, by episode id. It reads rows to compare them, and writes nothing. Each
 * conflict is noted in `conflicts`, and settled for their winner.
 */
export async function mergeStates(
  given: States,
  undoing: boolean,
  conflicts: Conflicts,
  work: WorkOptions,
): Promise<Merged> {
  const rules = new RuleMerge(mapTrio(given, (state) => state.rules));
  const features = mergeFeatureNames(given, rules, conflicts);
  const { aligned, reselected } = await alignStates(given, features, rules, conflicts);
  const compared = await compareEpisodes(
    mapTrio(aligned, ({ content }) => content),
    work,
  );
  const decision = decide(
    { states: aligned, episodes: [...compared.values()], rules, conflicts },
    features,
    reselected,
    undoing,
  );
  const { episodes, shared, authorities } = decision;

  const removals = decision.dropped.map((feature) => unlisted({ kind: "remove", feature }));
  const states = await awaitTrio(mapTrio(aligned, (state) => converted(state, removals)));
  const contents = mapTrio(states, ({ content }) => content);
  const byId = mapTrio(
    contents,
    (content) => new Map(content.episodes.map((episode) => [episode.id, episode])),
  );
  const own = (side: Side, id: string) => byId[side].get(id) as Content["episodes"][number];
  const both = shared.map((one) => ({
    ...one,
    ours: own("ours", one.name.id),
    theirs: own("theirs", one.name.id),
  }));
  const only = (side: Side) =>
    episodes.filter((one) => !one.episodes[otherSide(side)]).map(({ name }) => own(side, name.id));
  const carried = await combineEpisodes(contents, both, only("theirs"), conflicts, work);
  const redescribed = await mergeDetails(contents, both, carried, conflicts);

  const bringers = new Set(SIDES.filter((side) => only(side).length > 0));
  const shape = mergeInfo({ contents, features, authorities, bringers, undoing, rules, conflicts });
  const labels = followSplits(
    states,
    episodes,
    mergeLabels(states, episodes, undoing, conflicts),
    rules,
    conflicts,
  );
  const rows = episodes.map(
    ({ name: { id, side } }) => carried.get(id) ?? { carrier: side, episode: own(side, id) },
  );
  const content = await mergeContent(states, shape, rows, labels);
  const sameRows = {
    ours: hasRowsOf("ours", decision, aligned),
    theirs: hasRowsOf("theirs", decision, aligned),
  };
  const state: DatasetState = {
    content,
    labels: labels.labels,
    files: mergeFiles(states, sameRows, rules, conflicts),
    scores: await mergeScores(
      mapTrio(states, ({ scores }) => scores),
      episodes,
      conflicts,
    ),
    known: mergeKnown(states, decision, undoing),
    relative: mergeRelative(states, content.info, conflicts),
    formerStats: SIDES.flatMap((side) => states[side].formerStats),
    rules: rules.finish(),
  };
  const changed = new Set([
    ...redescribed,
    ...shared.filter((one) => takesFrom("theirs", one)).map(({ name }) => name.id),
    ...contents.ours.episodes
      .filter(
        ({ id, edited }) =>
          labels.labels.has(id) &&
          (edited || labelChanges(states.ours.labels.get(id), labels.labels.get(id)).size > 0),
      )
      .map(({ id }) => id),
  ]);
  return { state, changed, warnings: warningsOf(decision, states, content.info) };
}
