import { ReelhouseError } from "@reelhouse/io";
import { Field, Schema } from "apache-arrow";
import {
  LABEL_COLUMN_TYPES,
  type LabelPatch,
  type LabelValue,
  labelColumn,
  labelValues,
  sameLabel,
  typeOfValue,
} from "../layout/labels.ts";
import type { Content, Episode } from "./content.ts";

/** Whether the column gives these values back as they are. */
export function holdsLabels(field: Field, values: readonly LabelValue[]): boolean {
  try {
    return labelValues(labelColumn(field, values)).every((held, at) => sameLabel(held, values[at]));
  } catch (error) {
    if (error instanceof ReelhouseError) return false;
    throw error;
  }
}

/** The values that the patches set, by label. */
export function valuesByLabel(patches: Iterable<LabelPatch>): Map<string, LabelValue[]> {
  const values = new Map<string, LabelValue[]>();
  for (const patch of patches) {
    for (const [name, value] of patch) {
      if (value !== null) values.get(name)?.push(value) ?? values.set(name, [value]);
    }
  }
  return values;
}

/**
 * The schema with a column that holds each value of the patches, and without the `removed` labels.
 * The caller sees to it that a label's values, old and new, are all numbers or all of one type.
 */
export function schemaWithLabels(
  episodeSchema: Schema,
  patches: Iterable<LabelPatch>,
  removed: readonly string[] = [],
): Schema {
  const fields = new Map(episodeSchema.fields.map((field) => [field.name, field]));
  for (const name of removed) fields.delete(name);
  for (const [name, values] of valuesByLabel(patches)) {
    const field = fields.get(name);
    if (field && holdsLabels(field, values)) continue;
    const types = new Set(values.map(typeOfValue));
    if (types.has("integer") && field && holdsLabels(field, [0.5])) types.add("float");
    const [type = "text"] = types.has("float") ? ["float" as const] : types;
    fields.set(name, new Field(name, LABEL_COLUMN_TYPES[type], true));
  }
  return new Schema([...fields.values()], episodeSchema.metadata);
}

/** The episode with this patch on top of any that it has. */
export function withLabelPatch(episode: Episode, patch: LabelPatch | undefined): Episode {
  return patch?.size
    ? { ...episode, labels: new Map([...(episode.labels ?? []), ...patch]) }
    : episode;
}

/** `content` with patches by episode id. See `schemaWithLabels`. */
export function withLabels<C extends Pick<Content, "episodeSchema" | "episodes">>(
  content: C,
  patches: ReadonlyMap<string, LabelPatch>,
  removed: readonly string[] = [],
): C {
  return {
    ...content,
    episodeSchema: schemaWithLabels(content.episodeSchema, patches.values(), removed),
    episodes: content.episodes.map((episode) => withLabelPatch(episode, patches.get(episode.id))),
  };
}
