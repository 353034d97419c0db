import { Schema } from "apache-arrow";
import type { RuleList } from "../layout/rules.ts";
import { dealOut } from "../layout/shares.ts";
import { schemaWithLabels } from "../version/labels.ts";
import type { Conflicts } from "./conflicts.ts";
import type { Compared } from "./episode-views.ts";
import type { MergedLabels } from "./labels.ts";
import type { RuleMerge } from "./rule-lists.ts";
import type { DatasetState } from "./state.ts";
import { changedSide, mapTrio, otherSide, type Trio } from "./three-way.ts";

const splitsIn = (list: RuleList | undefined) =>
  (list?.standing ?? []).filter((rule) => rule.kind === "split_label");

/** The labels that keep a split, in any of the versions. */
export function splitLabelsOf({ base, ours, theirs }: Trio<DatasetState>): Set<string> {
  return new Set(
    [base, ours, theirs].flatMap((state) => splitsIn(state?.rules).map(({ label }) => label)),
  );
}

/** A split that one side has made extends to the other's episodes. One that it has taken away goes from them too. */
export function followSplits(
  states: Trio<DatasetState>,
  episodes: readonly Compared[],
  merged: MergedLabels,
  rules: RuleMerge,
  conflicts: Conflicts,
): MergedLabels {
  const labels = new Map([...merged.labels].map(([id, own]) => [id, new Map(own)]));
  let { fields } = merged.schema;
  for (const name of splitLabelsOf(states)) {
    const ofLabel = (list: RuleList) => splitsIn(list).filter(({ label }) => label === name);
    const splits = mapTrio(states, (state) => ofLabel(state.rules).at(-1));
    const ids = mapTrio(splits, (rule) => rule?.id);
    if (ids.ours === ids.theirs) continue;
    const side =
      changedSide(ids) ??
      conflicts.add({ kind: "label", name }, `keep different splits in the label ${name}`);
    rules.overrule(side, ofLabel);
    const others = episodes
      .filter((one) => !one.episodes[side] && one.episodes[otherSide(side)])
      .map(({ name: { id } }) => id);
    const rule = splits[side];
    if (rule) {
      const dealt = new Set(
        others.filter((id) => !rule.shares.some(([part]) => part === labels.get(id)?.get(name))),
      );
      const held = [...labels].flatMap(([id, own]) => (dealt.has(id) ? [] : [own.get(name)]));
      for (const id of dealt) labels.get(id)?.delete(name);
      for (const [id, part] of dealOut(rule.shares, rule.seed, held, [...dealt]))
        labels.get(id)?.set(name, part);
    } else if (!states[side].content.episodeSchema.names.includes(name)) {
      for (const id of others) labels.get(id)?.delete(name);
      if (![...labels.values()].some((own) => own.has(name)))
        fields = fields.filter((field) => field.name !== name);
    }
  }
  return { labels, schema: schemaWithLabels(new Schema(fields), labels.values()) };
}
