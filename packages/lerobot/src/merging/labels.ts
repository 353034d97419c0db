import { typeName } from "@reelhouse/arrow";
import { Schema } from "apache-arrow";
import {
  type Labels,
  type LabelValue,
  labelFields,
  labelTypeOf,
  sameLabel,
  typeOfValue,
} from "../layout/labels.ts";
import { schemaWithLabels } from "../version/labels.ts";
import type { Conflicts } from "./conflicts.ts";
import type { Compared } from "./episode-views.ts";
import type { DatasetState } from "./state.ts";
import { changedSide, keysOf, mapTrio, type Side, type Trio } from "./three-way.ts";

export interface MergedLabels {
  /** By episode id. */
  readonly labels: ReadonlyMap<string, Labels>;
  /** The columns that hold them. */
  readonly schema: Schema;
}

const NONE: Labels = new Map();

const kindOf = (type: string | undefined) =>
  type === "integer" || type === "float" ? "number" : type;

const setting = (name: string, value: LabelValue | undefined) =>
  value === undefined
    ? `unsets ${name}`
    : `sets ${name} to ${typeof value === "string" ? JSON.stringify(value) : value}`;

function labelsOf(
  { name: episode, episodes }: Compared,
  states: Trio<DatasetState>,
  undoing: boolean,
  conflicts: Conflicts,
) {
  const found = mapTrio(states, ({ labels }) => labels.get(episode.id) ?? NONE);
  if (!episodes.ours || !episodes.theirs || (undoing && !episodes.base))
    return new Map(found[episode.side]);
  const merged = new Map<string, LabelValue>();
  for (const name of keysOf(found)) {
    const values = mapTrio(found, (labels) => labels.get(name));
    const side =
      changedSide(values, sameLabel) ??
      conflicts.add(
        { kind: "label", name, episode },
        { ours: setting(name, values.ours), theirs: setting(name, values.theirs) },
      );
    const value = values[side];
    if (value !== undefined) merged.set(name, value);
  }
  return merged;
}

/** Merges each label of each episode. A label has one type, so values of two conflict. */
export function mergeLabels(
  states: Trio<DatasetState>,
  episodes: readonly Compared[],
  undoing: boolean,
  conflicts: Conflicts,
): MergedLabels {
  const labels = new Map(
    episodes.map((one) => [one.name.id, labelsOf(one, states, undoing, conflicts)]),
  );
  const columns = mapTrio(
    states,
    ({ content }) =>
      new Map(labelFields(content.episodeSchema).map((field) => [field.name, field])),
  );
  const fields = keysOf(columns).flatMap((name) => {
    const found = mapTrio(columns, (all) => all.get(name));
    const kindOn = (side: Side) => kindOf(found[side] && labelTypeOf(found[side].type));
    const kindIn = (own: Labels) => {
      const value = own.get(name);
      return value === undefined ? [] : [kindOf(typeOfValue(value))];
    };
    const kinds = new Set([...labels.values()].flatMap(kindIn));
    let side = changedSide(mapTrio(found, (field) => field && typeName(field.type))) ?? "ours";
    if (kinds.size > 1) {
      const does = (one: Side) => `has the label ${name} as a ${kindOn(one)}`;
      side = conflicts.add({ kind: "label", name }, { ours: does("ours"), theirs: does("theirs") });
      for (const own of labels.values()) if (kindIn(own)[0] !== kindOn(side)) own.delete(name);
    }
    const field = found[side];
    return field && (kinds.size === 0 || kinds.has(kindOn(side))) ? [field] : [];
  });
  return { labels, schema: schemaWithLabels(new Schema(fields), labels.values()) };
}
