import { InvalidInputError } from "@reelhouse/io";
import { counted, some } from "@reelhouse/io/words";
import type { RecordedFile, RelativeAction, Warning } from "@reelhouse/lerobot-folder/model";
import {
  arrowTypeOf,
  deriveInfo,
  makeFeature,
  RELATIVE_STATS_PATH,
  STANDARD_FEATURES,
} from "@reelhouse/lerobot-folder/model";
import { Schema } from "apache-arrow";
import {
  describeDifference,
  featuresOnlyIn,
  featureType,
  realDifferences,
} from "../layout/compatibility.ts";
import { episodeSchemaOf } from "../layout/episode-schema.ts";
import { EpisodeIds } from "../layout/identity/episode.ts";
import { KnownEpisodes } from "../layout/identity/known.ts";
import { cameraKeys } from "../layout/slots.ts";
import { unionOf } from "../layout/vocabulary.ts";
import type { MergeOptions } from "../options.ts";
import { kindReplaced } from "../read/action-stats.ts";
import { followWithStats } from "../read/follow.ts";
import { knownOf } from "../read/known.ts";
import { readLabels } from "../read/labels.ts";
import { type Content, countFrames } from "../version/content.ts";
import { checkRenames, renameStats } from "../version/feature-names.ts";
import { type Renames, removeFeatures, renameContent, uniteFeatures } from "../version/features.ts";
import { withLabels } from "../version/labels.ts";
import type { OpenedVersion } from "../version/opened.ts";
import type { Outcome } from "../version/outcome.ts";
import { ScoreList } from "../version/score-list.ts";
import { scoresOfEpisodes } from "../version/scores.ts";
import type { Dataset } from "../version/version.ts";
import { labelNames, typesInUse } from "./label-values.ts";
import { publishNew } from "./new-dataset.ts";
import { unitedRules } from "./united-rules.ts";

interface Input {
  readonly version: OpenedVersion;
  readonly content: Content;
}

/** Each way in which two inputs really differ, with the option that resolves it. */
function obstacles(first: Input, other: Input, options: MergeOptions): string[] {
  const [ours, theirs] = [first.content.info, other.content.info];
  const [a, b] = [first.version.ref, other.version.ref];
  const [onlyOurs, onlyTheirs] = [featuresOnlyIn(ours, theirs), featuresOnlyIn(theirs, ours)];
  const spareCameras = cameraKeys(ours).filter((name) => onlyOurs.includes(name));
  const leaveOut = "--common-features leaves it out";
  const lines = [
    ...realDifferences(ours, theirs).map((found) => {
      const cure =
        found.subject === "fps"
          ? "no option resolves this, since frames are never resampled"
          : leaveOut;
      return `${describeDifference(found, a, b)}; ${cure}`;
    }),
    ...onlyOurs.map((name) => `${name} is in ${a}, but not in ${b}; ${leaveOut}`),
    ...onlyTheirs.map((name) => {
      const twin = cameraKeys(theirs).includes(name) ? spareCameras.shift() : undefined;
      const rename = twin === undefined ? "" : `--rename ${name}=${twin} joins the two, or `;
      return `${name} is in ${b}, but not in ${a}; ${rename}${leaveOut}`;
    }),
  ];
  if (ours.robotType !== theirs.robotType && options.robotType === undefined) {
    const found = {
      subject: "robot_type",
      ours: `${ours.robotType}`,
      theirs: `${theirs.robotType}`,
    };
    lines.push(
      `${describeDifference(found, a, b)}; --robot-type <name> accepts both under that name`,
    );
  }
  return lines;
}

/** Gives each standard column in which the inputs differ the widest type: none can be left out. */
function withStandardTypes(inputs: readonly Input[]): Input[] {
  const widened = new Map(
    [...STANDARD_FEATURES.keys()].flatMap((name) => {
      const found = inputs.flatMap(({ content }) => content.info.features.get(name) ?? []);
      if (new Set(found.map(featureType)).size < 2) return [];
      return [[name, makeFeature(name === "timestamp" ? "float64" : "int64", [1])] as const];
    }),
  );
  if (widened.size === 0) return [...inputs];
  return inputs.map(({ version, content }) => {
    const fields = content.schema.fields.map((field) => {
      const feature = widened.get(field.name);
      return field.clone({ type: (feature && arrowTypeOf(feature)) ?? field.type });
    });
    const features = new Map([...content.info.features, ...widened]);
    const info = deriveInfo(content.info, { features });
    const schema = new Schema(fields, content.schema.metadata);
    return { version, content: { ...content, info, schema } };
  });
}

/** A label that none of an input's episodes has any more leaves its type to the others. */
async function withoutIdleLabels(inputs: readonly Input[]): Promise<Input[]> {
  const held = await Promise.all(inputs.map(({ version }) => readLabels(version)));
  const used = inputs.map(({ version }, at) => typesInUse(version, held[at]?.values() ?? []));
  return inputs.map(({ version, content }, at) => {
    const idle = labelNames(version).filter(
      (name) => !used[at]?.has(name) && used.some((types) => types.has(name)),
    );
    return { version, content: withLabels(content, new Map(), idle) };
  });
}

/** The features that some input lacks, or has in another form. */
function uncommonFeatures([first, ...others]: readonly Input[]): string[] {
  const names = others.flatMap(({ content: { info } }) => {
    const ours = first?.content.info ?? info;
    const unlike = realDifferences(ours, info).map(({ subject }) => subject);
    return [...featuresOnlyIn(ours, info), ...featuresOnlyIn(info, ours), ...unlike];
  });
  return [...new Set(names)].filter((name) => name !== "fps");
}

function united(inputs: readonly Content[], robotType: string | undefined) {
  const ids = new EpisodeIds();
  const all = inputs.flatMap(({ episodes }) => episodes);
  const episodes = all.map((episode) => ({ ...episode, id: ids.take(episode.id) }));
  const { info, schema } = inputs
    .map(({ info, schema }) => ({ info, schema }))
    .reduce(uniteFeatures);
  const vocabularies = inputs.map((input) => input.vocabularies).reduce(unionOf);
  const content: Content = {
    info: deriveInfo(info, {
      totalEpisodes: episodes.length,
      totalFrames: countFrames(episodes),
      totalTasks: vocabularies.tasks.texts.length,
      keys: robotType === undefined ? [] : [["robot_type", robotType]],
    }),
    schema,
    episodeSchema: episodeSchemaOf(info, ...inputs.map(({ episodeSchema }) => episodeSchema)),
    vocabularies,
    episodes,
  };
  return { content, repeats: episodes.filter(({ id }, at) => id !== all[at]?.id).length };
}

/** What refers to the inputs' rows, for their `episodes` in the result. The first input has its way. */
async function unitedSidecars(inputs: readonly Input[], { episodes }: Content, renames: Renames) {
  const files = new Map<string, RecordedFile>();
  const [scores, warnings] = [new ScoreList([]), [] as Warning[]];
  let relative: RelativeAction | undefined;
  let first = 0;
  for (const { version, content } of inputs) {
    const own = await followWithStats(version, content, renames);
    for (const file of own.files) if (!files.has(file.path)) files.set(file.path, file);
    const ids = new Map(content.episodes.map(({ id }, at) => [id, episodes[first + at]?.id ?? id]));
    for (const score of scoresOfEpisodes(own.scores, ids)) scores.add(score, version.ref);
    if (first === 0) relative = own.relative;
    warnings.push(...own.warnings, ...kindReplaced(own.relative, relative, version.ref));
    first += content.episodes.length;
  }
  if (inputs.length > 1) files.delete(RELATIVE_STATS_PATH);
  return {
    files: { files: [...files.values()] },
    scores: scores.scores,
    actionStats: { relative, unexplained: [] },
    followWarnings: [...warnings, ...scores.warnings],
  };
}

/** Makes a new dataset of the episodes of these versions, in order. Video is linked, not copied. */
export async function mergeVersions(
  dataset: Dataset,
  versions: readonly OpenedVersion[],
  options: MergeOptions,
): Promise<Outcome> {
  if (versions.length === 0) {
    throw new InvalidInputError("RESULT_EMPTY", "a merge needs versions", {
      hint: "name at least one",
    });
  }
  const renames = new Map(Object.entries(options.rename ?? {}));
  checkRenames(
    versions.map(({ info }) => info),
    renames,
  );
  let inputs: Input[] = [];
  for (const version of versions) {
    const own = new Map([...renames].filter(([from]) => version.info.features.has(from)));
    inputs.push({ version, content: renameContent(await version.content(), own) });
  }
  inputs = await withoutIdleLabels(withStandardTypes(inputs));
  const warnings: Warning[] = [];
  const uncommon = options.commonFeatures ? uncommonFeatures(inputs) : [];
  if (uncommon.length > 0) {
    warnings.push({ code: "FEATURES_LEFT_OUT", message: `left out ${some(uncommon, 20)}` });
    inputs = inputs.map(({ version, content }) => {
      const own = uncommon.filter((name) => content.info.features.has(name));
      return { version, content: removeFeatures(content, own) };
    });
  }
  const [first, ...others] = inputs as [Input, ...Input[]];
  const details = others.flatMap((other) => obstacles(first, other, options));
  if (details.length > 0) {
    throw new InvalidInputError(
      "FEATURES_INCOMPATIBLE",
      "the versions differ too much to be merged",
      {
        details,
        hint: "nothing was written; add the options that the list names",
      },
    );
  }

  const { content, repeats } = united(
    inputs.map((input) => input.content),
    options.robotType,
  );
  if (repeats > 0) {
    const message = `the result repeats ${counted(repeats, "episode")} that several versions have`;
    warnings.push({
      code: "EPISODES_REPEATED",
      message,
      hint: "`reelhouse delete` removes a repeat",
    });
  }
  const merged = {
    dataset,
    content,
    change: `merged ${some(versions.map(({ ref }) => ref))}`,
    rules: unitedRules(versions, content, renames, uncommon),
    ...(await unitedSidecars(inputs, content, renames)),
    known: KnownEpisodes.union(await Promise.all(versions.map(knownOf))),
    formerStats: versions.map(({ stored }) => renameStats(stored.columns.stats_json, renames)),
    warnings,
  };
  const [outcome] = await publishNew("merge", [merged], options);
  return outcome as Outcome;
}
