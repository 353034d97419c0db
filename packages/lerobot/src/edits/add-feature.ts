import { take } from "@reelhouse/arrow";
import { ConflictError } from "@reelhouse/io";
import { some } from "@reelhouse/io/words";
import type { Warning } from "@reelhouse/lerobot-folder/model";
import { deriveInfo, type Feature, numbersOf, taskColumns } from "@reelhouse/lerobot-folder/model";
import { isCamera } from "@reelhouse/lerobot-folder/stats";
import { Field, Schema } from "apache-arrow";
import { featureType } from "../layout/compatibility.ts";
import { episodeSchemaOf } from "../layout/episode-schema.ts";
import { nameAfter, type RuleBody } from "../layout/rules.ts";
import { labelColumns } from "../layout/vocabulary.ts";
import type { AddFeatureOptions } from "../options.ts";
import { adopting } from "../publish/draft.ts";
import { Chosen } from "../query/selection.ts";
import { settled } from "../read/subset.ts";
import type { Content, Episode, Patch } from "../version/content.ts";
import { withoutStats } from "../version/converted-columns.ts";
import { featureExists } from "../version/feature-names.ts";
import type { OpenedVersion } from "../version/opened.ts";
import type { Outcome } from "../version/outcome.ts";
import { rulesOf } from "../version/rules.ts";
import type { Ref } from "../version/version.ts";
import { beginEdit, draftOf, publishEdit } from "./edit.ts";
import { type FeatureFile, readFeatureFile } from "./feature-file.ts";
import { invalidFile, type NewFeature, newFeatures } from "./feature-values.ts";
import { withTaskLists } from "./task-lists.ts";

/** Integers under some names stand for texts, and are renumbered with them. */
function checkLabels(
  file: FeatureFile,
  { info, vocabularies }: Content,
  added: readonly NewFeature[],
) {
  const labels = labelColumns(info);
  return added.flatMap(({ name, values }): Warning[] => {
    const list = labels.get(name);
    const count = list && vocabularies[list]?.texts.length;
    if (count === undefined) return [];
    const meaning = `the numbers in ${name} stand for ${list}`;
    const hint = "if they do not, choose another name with --name, or a float with --dtype";
    const stray = numbersOf(values).find((number) => number < 0 || number >= count);
    if (stray !== undefined)
      throw invalidFile(file, `${meaning}, and there is none numbered ${stray}`, hint);
    return [{ code: "FEATURE_IS_LABEL", message: `${meaning}, and edits renumber them`, hint }];
  });
}

function typeWarnings({ info }: Content, added: readonly NewFeature[]): Warning[] {
  return added.flatMap(({ name, feature }) => {
    const [before, after] = [info.features.get(name) ?? feature, feature].map(featureType);
    if (before === after) return [];
    const message = `${name} was ${before} and is now ${after}, so folders with the former no longer append`;
    return [{ code: "FEATURE_TYPE_CHANGED", message, hint: "--dtype chooses the type" }];
  });
}

/** New values of the same shape keep what `info.json` says of them, such as the joints' names. */
function inPlaceOf(old: Feature | undefined, feature: Feature): Feature {
  if (old?.shape.join() !== feature.shape.join()) return feature;
  const { dtype } = feature;
  return { ...old, dtype, json: new Map(old.json).set("dtype", dtype) };
}

function withFeatures(
  content: Content,
  added: readonly NewFeature[],
  episodes: readonly Episode[],
): Content {
  const features = new Map([
    ...content.info.features,
    ...added.map(
      ({ name, feature }) => [name, inPlaceOf(content.info.features.get(name), feature)] as const,
    ),
  ]);
  const fields = new Map(content.schema.fields.map((field) => [field.name, field]));
  for (const { name, values } of added) fields.set(name, new Field(name, values.type, true));
  const info = deriveInfo(content.info, { features });
  const details = withoutStats(
    content.episodeSchema,
    added.map(({ name }) => name),
  );
  return {
    ...content,
    info,
    schema: new Schema([...fields.values()], content.schema.metadata),
    episodeSchema: episodeSchemaOf(info, details),
    episodes,
  };
}

/** A rule for each feature whose name the robot's folders use too, for other values. */
function valueRules(parent: OpenedVersion, added: readonly NewFeature[]): RuleBody[] {
  const { standing } = rulesOf(parent);
  const wasFreed = (name: string) => standing.some((rule) => nameAfter([rule], name) !== name);
  return added
    .filter(({ name }) => parent.info.features.has(name) || wasFreed(name))
    .map(({ name }) => ({ kind: "values", feature: name }));
}

/** Adds a file's columns as features. The file is held in memory; no stored file is rewritten. */
export async function addFeature(
  ref: Ref,
  path: string,
  options: AddFeatureOptions,
): Promise<Outcome> {
  const editing = await beginEdit(ref, options);
  const file = await readFeatureFile(path, await editing.seen.entries(), options);
  const added = newFeatures(file, options);
  const chosen = await Chosen.of(editing.seen, {});
  return publishEdit(editing, "feature", options, async (parent) => {
    const content = await parent.content();
    for (const { name, feature } of added) {
      if (content.info.features.has(name) && !options.replace) throw featureExists(name);
      if (isCamera(content.info.features.get(name) ?? feature)) throw featureExists(name);
    }
    const rowsOf = new Map(chosen.findIn(content).map((number, at) => [number, file.rowsOf[at]]));
    const episodes = content.episodes.map((episode, number): Episode => {
      const rows = rowsOf.get(number);
      if (!rows) {
        throw new ConflictError(
          "EPISODE_CHANGED",
          `another writer has added episode ${number}, for which the file has no rows`,
          {
            file: file.name,
            hint: "nothing was published; add its rows to the file, and run it again",
          },
        );
      }
      const patches = added.map(({ name, values }): [string, Patch] => [
        name,
        () => take(values, rows),
      ]);
      return { ...episode, edited: true, patches: new Map(patches) };
    });
    const change = `added ${some(added.map(({ name }) => name))}`;
    const result = withFeatures(content, added, episodes);
    const warnings = [
      ...file.warnings,
      ...checkLabels(file, result, added),
      ...typeWarnings(content, added),
    ];
    const labels = [content, result].flatMap(({ info }) => taskColumns(info));
    const namesTasks = added.some(({ name }) => labels.includes(name));
    const listed = namesTasks ? await settled(await withTaskLists(result)) : result;
    return adopting(
      { ...(await draftOf(parent, listed, change)), warnings },
      ...valueRules(parent, added),
    );
  });
}
