import { ruleIds } from "../layout/rules.ts";
import { frameSlots } from "../layout/slots.ts";
import { chooseEpisode } from "./episode-choice.ts";
import type { Compared } from "./episode-views.ts";
import { type MergedFeature, ofFeature } from "./feature-names.ts";
import {
  type FeatureMerge,
  findAuthority,
  isDropped,
  mayBeReplaced,
  slotsOfFeature,
} from "./features.ts";
import { type Sweeping, stays, versionsOf } from "./presence.ts";
import type { Shared } from "./rows.ts";
import { splitLabelsOf } from "./split-labels.ts";
import { mapTrio, mergeOrder, SIDES, type Side } from "./three-way.ts";

/** Which episodes and features the result has, and where their values come from. */
export interface Decision {
  /** In their order. */
  readonly episodes: readonly Compared[];
  /** Those of them that both sides have. */
  readonly shared: readonly Shared[];
  /** Left out with a feature's values that lost a conflict. */
  readonly lost: readonly Compared[];
  /** The features that a side has, and the result has not. */
  readonly dropped: readonly string[];
  /** The features that come wholly from one side. */
  readonly authorities: ReadonlyMap<string, Side>;
}

type Reselected = ReadonlyMap<string, readonly Side[]>;

function sweepingEdits(
  merge: FeatureMerge,
  features: readonly MergedFeature[],
  reselected: Reselected,
): Sweeping {
  const { states } = merge;
  const isUnselected = (feature: MergedFeature) =>
    (states.base ? ofFeature(feature, "select")(states.base.rules) : []).some(({ id }) =>
      SIDES.some((side) => !ruleIds(states[side].rules).includes(id)),
    );
  const isSwept = (feature: MergedFeature) =>
    Object.values(feature.names).includes(undefined) ||
    !!reselected.get(feature.name)?.length ||
    isUnselected(feature) ||
    mayBeReplaced(merge, feature);
  const slots = new Set(features.filter(isSwept).flatMap(({ name }) => slotsOfFeature(name)));
  const labels = splitLabelsOf(states);
  return { slot: (name) => slots.has(name), label: (name) => labels.has(name) };
}

/** A pure function of the three versions' digests. `merge.episodes` are all that either side has. */
export function decide(
  merge: FeatureMerge,
  features: readonly MergedFeature[],
  reselected: Reselected,
  undoing: boolean,
): Decision {
  const { states, conflicts } = merge;
  const sweeping = sweepingEdits(merge, features, reselected);
  const staying = {
    ...merge,
    episodes: merge.episodes.filter((one) => stays(one, states, sweeping, conflicts)),
  };
  const dropped = features.filter((feature) => isDropped(staying, feature)).map(({ name }) => name);
  const found = features.flatMap((feature) => {
    const selectors = !dropped.includes(feature.name) && reselected.get(feature.name);
    const authority = selectors && findAuthority(staying, feature, selectors);
    return authority ? [{ name: feature.name, ...authority }] : [];
  });
  const authorities = new Map(found.map(({ name, side }) => [name, side]));
  const lost = new Set(found.flatMap((authority) => authority.lost));

  const byId = new Map(
    staying.episodes.filter((one) => !lost.has(one)).map((one) => [one.name.id, one]),
  );
  const orders = mapTrio(states, ({ content }) => content.episodes.map(({ id }) => id));
  const returns = (id: string) => undoing || states.base?.known.stateOf(id) === "deleted";
  const episodes = mergeOrder(orders, returns).flatMap((id) => byId.get(id) ?? []);

  const held = new Set(
    SIDES.flatMap((side) => frameSlots(states[side].content).map(({ name }) => name)),
  );
  const slots = new Map(
    features
      .filter(({ name }) => !dropped.includes(name))
      .flatMap(({ name }) =>
        slotsOfFeature(name)
          .filter((slot) => held.has(slot))
          .map((slot) => [slot, authorities.get(name)] as const),
      ),
  );
  const shared = episodes.flatMap((one): Shared[] => {
    const {
      name,
      views,
      episodes: { ours, theirs },
    } = one;
    if (!ours || !theirs || !views.ours || !views.theirs) return [];
    const versions = versionsOf(one, { ours: views.ours, theirs: views.theirs }, states, undoing);
    return [{ name, ours, theirs, ...chooseEpisode(versions, slots, name, conflicts) }];
  });
  return { episodes, shared, lost: [...lost], dropped, authorities };
}
