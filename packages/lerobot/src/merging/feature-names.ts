import { nameAfter, type Rule, type RuleList, rulesBeyond } from "../layout/rules.ts";
import type { Conflicts } from "./conflicts.ts";
import { originOf, type RuleMerge, rulesAbout } from "./rule-lists.ts";
import type { DatasetState } from "./state.ts";
import { changedSide, keysOf, otherSide, SIDES, type Side, type Trio } from "./three-way.ts";

/** One feature, whatever each version calls it. */
export interface MergedFeature {
  /** None where the version lacks it. */
  readonly names: Trio<string | undefined>;
  /** What the merge calls it. No other feature has this name. */
  readonly name: string;
  /** Its name before any rule. */
  readonly origin: string;
  /** Set if it has lost its name to another feature, and so cannot stay. */
  readonly displaced?: boolean;
}

const namesIn = ({ content }: DatasetState) => [...content.info.features.keys()];

/** From each feature's name in `side` to that in `base`. A rename keeps the column, and leaves a rule. */
function namesInBase(base: DatasetState, side: DatasetState): Map<string, string> {
  const columnOf = ({ content }: DatasetState, name: string) =>
    content.episodes[0]?.storedRows.reader.columns.get(name);
  const [gained, lost] = [rulesBeyond(side.rules, base.rules), rulesBeyond(base.rules, side.rules)];
  const signs = [
    (old: string, now: string) => (columnOf(base, old) ?? 0) === columnOf(side, now),
    (old: string, now: string) => old !== now && nameAfter(lost, now) === old,
    (old: string, now: string) => nameAfter(gained, old) === now,
    (old: string, now: string) => old === now,
  ];
  const found = new Map<string, string>();
  const free = new Set(namesIn(base));
  for (const isSame of signs) {
    for (const now of namesIn(side).filter((name) => !found.has(name))) {
      const old = [...free].find((name) => isSame(name, now));
      if (old !== undefined && free.delete(old)) found.set(now, old);
    }
  }
  return found;
}

/** Without a base, the rules that only one side has tell what its features were called. */
function namesBeforeRules(states: Trio<DatasetState>, side: Side): Map<string, string> {
  const own = (of: Side) => rulesBeyond(states[of].rules, states[otherSide(of)].rules);
  const origins = (of: Side) =>
    new Map(namesIn(states[of]).map((name) => [name, originOf(own(of), name).name]));
  const other = otherSide(side);
  const shared = new Set(origins(other).values());
  const isOld = (origin: string) => nameAfter(own(other), origin) === undefined;
  return new Map([...origins(side)].filter(([, origin]) => shared.has(origin) || isOld(origin)));
}

function matched(states: Trio<DatasetState>): Trio<string | undefined>[] {
  const { base } = states;
  const byKey = (side: Side) => {
    const old = base ? namesInBase(base, states[side]) : namesBeforeRules(states, side);
    const keyOf = (name: string) => (old.has(name) ? `=${old.get(name)}` : `+${name}`);
    return new Map(namesIn(states[side]).map((name) => [keyOf(name), name]));
  };
  const sides = { ours: byKey("ours"), theirs: byKey("theirs") };
  const inBase = base ? namesIn(base).map((name) => `=${name}`) : [];
  return [...new Set([...keysOf(sides), ...inBase])].map((key) => ({
    base: key.startsWith("=") ? key.slice(1) : undefined,
    ours: sides.ours.get(key),
    theirs: sides.theirs.get(key),
  }));
}

/** Chooses a list's rules of these kinds that are about the feature. */
export const ofFeature =
  ({ origin }: Pick<MergedFeature, "origin">, ...kinds: Rule["kind"][]) =>
  (list: RuleList) =>
    rulesAbout(list, origin).filter(({ kind }) => kinds.length === 0 || kinds.includes(kind));

/** Whether the base had it, and a side has not. */
export const isRemoved = ({ names }: Pick<MergedFeature, "names">) =>
  names.base !== undefined && (names.ours === undefined || names.theirs === undefined);

/** Finds each feature in the three versions, and gives it one name. */
export function mergeFeatureNames(
  states: Trio<DatasetState>,
  rules: RuleMerge,
  conflicts: Conflicts,
): MergedFeature[] {
  const features = matched(states).map((names): MergedFeature => {
    const holder = SIDES.find((side) => names[side] !== undefined);
    const own = names[holder ?? "base"] ?? "";
    const origin = originOf(states[holder ?? "base"]?.rules.standing ?? [], own).name;
    let side = names.ours !== undefined && names.theirs !== undefined ? changedSide(names) : holder;
    if (!side && holder) {
      const does = (one: Side) => `renames ${names.base ?? origin} to ${names[one]}`;
      side = conflicts.add(
        { kind: "feature", name: own },
        { ours: does("ours"), theirs: does("theirs") },
      );
      rules.overrule(side, ofFeature({ origin }, "rename"));
    }
    return { names, origin, name: (side && names[side]) ?? own };
  });

  // Each side's own names are distinct, so a clash ends once the loser has the winner's name for it.
  for (let clashed = true; clashed; ) {
    clashed = false;
    for (const [at, feature] of features.entries()) {
      const { name, names } = feature;
      const rival = features.find((other) => other !== feature && other.name === name);
      if (!rival) continue;
      if (!isRemoved(feature) && (isRemoved(rival) || names[conflicts.winner] === name)) continue;
      const kept = isRemoved(feature) ? undefined : names[conflicts.winner];
      if (!isRemoved(feature)) {
        const winner = conflicts.add(
          { kind: "feature", name },
          `give the name ${name} to different features`,
        );
        rules.overrule(
          winner,
          kept === undefined ? ofFeature(feature) : ofFeature(feature, "rename"),
        );
      }
      features[at] = { ...feature, name: kept ?? `${name}\0${at}`, displaced: kept === undefined };
      clashed = true;
    }
  }
  return features;
}
