import { ConflictError, InvalidInputError } from "@reelhouse/io";
import {
  buildColumn,
  cast,
  getColumn,
  getValues,
  isValid,
  take,
} from "@reelhouse/table-core/internal";
import { type Data, DataType, Field, Schema } from "apache-arrow";
import type { Content, Episode, Patch } from "../draft/content.ts";
import { leafOf } from "../folder/column-types.ts";
import { counted, some } from "../folder/findings.ts";
import { featureOfColumn } from "../folder/inferred-features.ts";
import {
  arrowTypeOf,
  deriveInfo,
  type Feature,
  makeFeature,
  STANDARD_FEATURES,
} from "../folder/info.ts";
import { conform } from "../folder/row-reader.ts";
import type { Ref } from "../history/version.ts";
import { episodeSchemaOf } from "../layout/episode-schema.ts";
import type { AddFeatureOptions } from "../options.ts";
import type { Outcome } from "../publish/publish.ts";
import { isCamera } from "../stats/stats.ts";
import { beginEdit, draftOf, publishEdit } from "./edit.ts";
import { type FeatureFile, readFeatureFile } from "./feature-file.ts";
import { checkKnown, checkNewName, featureExists } from "./feature-names.ts";
import { Chosen } from "./selection.ts";

interface NewFeature {
  readonly name: string;
  readonly feature: Feature;
  readonly values: Data;
}

function invalid(file: FeatureFile, message: string, hint: string): InvalidInputError {
  return new InvalidInputError("FEATURE_FILE_INVALID", message, { file: file.name, hint });
}

function newFeature(file: FeatureFile, column: string, options: AddFeatureOptions): NewFeature {
  const { name = column, dtype } = options;
  checkNewName(name);
  const data = getColumn(file.rows, column);
  if (data.nullCount > 0) {
    const first = [...Array(data.length).keys()].find((row) => !isValid(data, row)) ?? 0;
    throw invalid(
      file,
      `${column} has no value in ${counted(data.nullCount, "row")}, first in row ${first + 1}`,
      "fill them in: LeRobot cannot train on nulls",
    );
  }
  const found = featureOfColumn(name, data);
  const feature = dtype === undefined ? found : makeFeature(dtype, found.shape);
  const type =
    feature.dtype === "image" || feature.dtype === "video" ? undefined : arrowTypeOf(feature);
  if (!type) {
    throw invalid(
      file,
      `${column} cannot be added as ${feature.dtype}`,
      "use numbers, booleans or text, with a dtype such as float32",
    );
  }
  // Asking for a narrower float is asking to round.
  const rounds =
    dtype !== undefined && DataType.isFloat(leafOf(type)) && DataType.isFloat(leafOf(data.type));
  const plain = conform(data, arrowTypeOf(found) ?? type, column);
  return {
    name,
    feature,
    values: rounds ? buildColumn(type, getValues(plain), column) : cast(plain, type, column),
  };
}

function newFeatures(file: FeatureFile, options: AddFeatureOptions): NewFeature[] {
  const columns = options.columns ?? file.columns.filter((name) => !STANDARD_FEATURES.has(name));
  for (const column of columns) checkKnown(column, file.columns, "column");
  if (columns.length === 0)
    throw invalid(file, "the file has no column beside its keys", "add one with the values");
  if (options.name !== undefined && columns.length > 1) {
    throw invalid(
      file,
      `one name is given for the columns ${some(columns)}`,
      "choose one with --columns",
    );
  }
  return [...new Set(columns)].map((column) => newFeature(file, column, options));
}

function withFeatures(
  content: Content,
  added: readonly NewFeature[],
  episodes: readonly Episode[],
): Content {
  const features = new Map([
    ...content.info.features,
    ...added.map(({ name, feature }) => [name, feature] as const),
  ]);
  const fields = new Map(content.schema.fields.map((field) => [field.name, field]));
  for (const { name, values } of added) fields.set(name, new Field(name, values.type, true));
  const info = deriveInfo(content.info, { features });
  return {
    ...content,
    info,
    schema: new Schema([...fields.values()], content.schema.metadata),
    episodeSchema: episodeSchemaOf(info, content.episodeSchema),
    episodes,
  };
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
    return {
      ...(await draftOf(parent, withFeatures(content, added, episodes), change)),
      warnings: file.warnings,
    };
  });
}
