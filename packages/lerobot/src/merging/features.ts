import { formatJson, jointNames, STANDARD_FEATURES } from "@reelhouse/lerobot-folder/model";
import { realDifferences, typeDifferences } from "../layout/compatibility.ts";
import { ruleIds } from "../layout/rules.ts";
import { cameraKeys, imagePathSlot } from "../layout/slots.ts";
import { labelColumns } from "../layout/vocabulary.ts";
import { type Conflicts, opposed } from "./conflicts.ts";
import { type Compared, covers, sameFrames, sameIn, slotsIn } from "./episode-views.ts";
import { isRemoved, type MergedFeature, ofFeature } from "./feature-names.ts";
import type { RuleMerge } from "./rule-lists.ts";
import type { DatasetState } from "./state.ts";
import { otherSide, SIDES, type Side, type Trio } from "./three-way.ts";

export interface FeatureMerge {
  /** Under the merged names. */
  readonly states: Trio<DatasetState>;
  readonly episodes: readonly Compared[];
  readonly rules: RuleMerge;
  readonly conflicts: Conflicts;
}

export const slotsOfFeature = (name: string) => [name, imagePathSlot(name)];

function changesValues({ views }: Compared, name: string, side: Side): boolean {
  const view = views[side];
  return !!view && slotsOfFeature(name).some((slot) => sameIn(slot, views.base, view) === false);
}

/** Whether the feature's values have come from a file, or it was removed and added again. */
export function mayBeReplaced(
  { states }: Pick<FeatureMerge, "states">,
  feature: MergedFeature,
): boolean {
  return [states.base, states.ours, states.theirs].some(
    (state) => state && ofFeature(feature, "values", "remove")(state.rules).length > 0,
  );
}

/** A removed camera that comes back conflicts with the episodes that were appended without it. */
function staysRemoved(
  { states, episodes, rules, conflicts }: FeatureMerge,
  feature: MergedFeature,
  holder: Side,
): boolean {
  const { name, names } = feature;
  const other = otherSide(holder);
  const wasRemoved = states.base && ofFeature(feature, "remove")(states.base.rules).length > 0;
  if (
    !wasRemoved ||
    names[other] !== undefined ||
    !cameraKeys(states[holder].content.info).includes(name)
  )
    return false;
  const lacking = episodes.filter(({ views }) => !views[holder]);
  for (const { name: episode } of lacking) {
    conflicts.add(
      { kind: "feature", name, episode },
      opposed(holder, `brings ${name} back`, "has this episode without it"),
    );
  }
  if (lacking.length === 0 || conflicts.winner === holder) return false;
  rules.overrule(other, ofFeature(feature));
  return true;
}

/** Whether the result lacks a feature. Its removal conflicts with a change to it. */
export function isDropped(merge: FeatureMerge, feature: MergedFeature): boolean {
  const { states, episodes, rules, conflicts } = merge;
  const { names, name, displaced = false } = feature;
  const holder = SIDES.find((side) => names[side] !== undefined);
  if (!holder) return true;
  if (!isRemoved(feature)) return displaced || staysRemoved(merge, feature, holder);
  if (!states.base) return true;
  const [before, after] = [states.base, states[holder]].map(({ content }) =>
    formatJson(content.info.features.get(name)?.json ?? null),
  );
  const changed =
    names[holder] !== names.base ||
    before !== after ||
    episodes.some((one) => changesValues(one, name, holder));
  if (!changed) return true;
  const does = opposed(holder, `changes ${names.base}`, "removes it");
  const winner = conflicts.add({ kind: "feature", name: names[holder] }, does);
  const stays = winner === holder && !displaced;
  rules.overrule(stays ? holder : otherSide(holder), ofFeature(feature));
  return !stays;
}

/** The episodes in which the sides differ because a feature's values were replaced throughout. */
function replacedIn(merge: FeatureMerge, feature: MergedFeature): Compared[] {
  const { name } = feature;
  const info = merge.states.base?.content.info;
  if (!info?.features.has(name)) return [];
  const shared = merge.episodes.filter(({ views }) => views.ours && views.theirs);
  const differing = shared.filter(
    ({ views: { ours, theirs } }) => theirs && sameIn(name, ours, theirs) === false,
  );
  if (mayBeReplaced(merge, feature)) return differing;
  // The rule may have been removed, and a version of layout 1 has none.
  const editedByEpisode =
    STANDARD_FEATURES.has(name) || labelColumns(info).has(name) || cameraKeys(info).includes(name);
  return !editedByEpisode && differing.length === shared.length ? differing : [];
}

/**
 * Of a rule that was removed only the id is left, and it may have reordered dimensions without
 * names. Only episodes that both sides have, all with equal values, show that it has not.
 */
function mayHaveReordered({ states, episodes }: FeatureMerge, name: string, side: Side): boolean {
  const feature = states[side].content.info.features.get(name);
  if (!states.base || !feature || jointNames(feature).length > 0) return false;
  const had = new Set(
    [states.base, states[otherSide(side)]].flatMap(({ rules }) => ruleIds(rules)),
  );
  const [size = 1, ...more] = feature.shape;
  if (size < 2 || more.length > 0 || states[side].rules.past.every((id) => had.has(id)))
    return false;
  const shared = episodes.filter(({ views }) => views.ours && views.theirs);
  return shared.length === 0 || shared.some((one) => changesValues(one, name, side));
}

/** The sides that have given a feature's values another type or meaning. */
function redefiners(
  merge: FeatureMerge,
  feature: MergedFeature,
  reselected: readonly Side[],
): Side[] {
  const { states } = merge;
  const { name } = feature;
  const [ourNames, theirNames] = SIDES.map((side) =>
    ofFeature(
      feature,
      "names",
    )(states[side].rules)
      .map(({ id }) => id)
      .join(),
  );
  // Other names for the joints say nothing of the values if `feature names` gave them.
  const differences = ourNames === theirNames ? realDifferences : typeDifferences;
  const unlike = (a: DatasetState | undefined, b: DatasetState) =>
    !a?.content.info.features.has(name) ||
    differences(a.content.info, b.content.info).some(({ subject }) => subject === name);
  const differing = replacedIn(merge, feature);
  return SIDES.filter(
    (side) =>
      reselected.includes(side) ||
      mayHaveReordered(merge, name, side) ||
      (unlike(states.ours, states.theirs) && unlike(states.base, states[side])) ||
      differing.some((one) => changesValues(one, name, side)),
  );
}

/** Whether the result needs values of the feature that only `side` has. */
function needsOwn(compared: Compared, name: string, side: Side): boolean {
  const { base, [side]: own, [otherSide(side)]: other } = compared.views;
  if (!own || !slotsOfFeature(name).some((slot) => slotsIn(own).includes(slot))) return false;
  return (
    !other || changesValues(compared, name, side) || (!covers(other, own) && !sameFrames(base, own))
  );
}

/**
 * The side that a feature of both must wholly come from, if their values cannot stand side by side,
 * and the episodes that are lost with it, since only the other side has them.
 */
export function findAuthority(
  merge: FeatureMerge,
  feature: MergedFeature,
  reselected: readonly Side[],
) {
  const { episodes, rules, conflicts } = merge;
  const { name } = feature;
  const [side, second] = redefiners(merge, feature, reselected);
  if (!side) return undefined;
  const inTheWay = second ? [] : episodes.filter((one) => needsOwn(one, name, otherSide(side)));
  if (!second && inTheWay.length === 0) return { side, lost: [] };

  if (second)
    conflicts.add({ kind: "feature", name }, `give ${name} different types, dimensions or values`);
  for (const { name: episode } of inTheWay) {
    const does = opposed(
      side,
      `changes the dimensions or values of ${name} in all its episodes`,
      `has ${name} in this episode in a form that cannot follow`,
    );
    conflicts.add({ kind: "feature", name, episode }, does);
  }
  const { winner } = conflicts;
  rules.overrule(winner, ofFeature(feature, "select", "values", "names"));
  const lost = episodes.filter(
    (one) => !one.views[winner] && needsOwn(one, name, otherSide(winner)),
  );
  return { side: winner, lost };
}
