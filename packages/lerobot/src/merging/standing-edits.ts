import { type Rule, type RuleBody, type RuleOf, ruleIds } from "../layout/rules.ts";
import type { Conflicts } from "./conflicts.ts";
import { type MergedFeature, ofFeature } from "./feature-names.ts";
import type { RuleMerge } from "./rule-lists.ts";
import { converted, type DatasetState } from "./state.ts";
import { otherSide, SIDES, type Side, type Trio } from "./three-way.ts";

// Each version is given the standing edits that it lacks. Afterwards the three can be compared
// value for value, and an episode that only one side has is as an append would have made it.

type Role = keyof Trio<unknown>;
type States = Trio<DatasetState>;

const notHadBy = <R extends Rule>(state: DatasetState | undefined, rules: readonly R[]) => {
  const had = new Set(state ? ruleIds(state.rules) : []);
  return rules.filter(({ id }) => !had.has(id));
};

/** The rules that a side has `gained` since the base, and those whose edits it has `undone`. */
function changesOf<R extends Rule>(states: States, side: Side, of: (state: DatasetState) => R[]) {
  const { base } = states;
  return {
    gained: notHadBy(base ?? states[otherSide(side)], of(states[side])),
    undone: base ? notHadBy(states[side], of(base)) : [],
  };
}

/** Returns the sides that have chosen dimensions in a way that the other cannot be given. */
function planSelections(
  states: States,
  feature: MergedFeature,
  rules: RuleMerge,
  give: (role: Role, rules: readonly Rule[]) => void,
): Side[] {
  const changes = <Kind extends "select" | "values">(side: Side, kind: Kind) =>
    changesOf(states, side, (state) => ofFeature(feature, kind)(state.rules) as RuleOf<Kind>[]);
  const selects = { ours: changes("ours", "select"), theirs: changes("theirs", "select") };
  const positional = (list: readonly RuleOf<"select">[]) =>
    list.map((rule) => ({ ...rule, feature: feature.name, before: [] }));
  const [ours, theirs] = SIDES.map((side) =>
    JSON.stringify(Object.values(selects[side]).map((list) => list.map((rule) => rule.positions))),
  );
  if (ours === theirs) {
    give("base", positional(selects.ours.gained));
    if (selects.ours.gained.length > 0) rules.overrule("ours", ofFeature(feature, "select"));
    return [];
  }
  const choosers = SIDES.filter((side) => Object.values(selects[side]).flat().length > 0);
  const [side] = choosers;
  if (!side || choosers.length > 1) return choosers;
  const [{ gained, undone }, other] = [selects[side], otherSide(side)];
  const dropsDimensions = undone.some(({ positions, size }) => new Set(positions).size < size);
  if (dropsDimensions || changes(other, "values").gained.length > 0) return choosers;
  const inverses = undone.toReversed().map((rule) => ({
    ...rule,
    size: rule.positions.length,
    positions: Array.from({ length: rule.size }, (_, at) => rule.positions.indexOf(at)),
  }));
  give("base", positional([...inverses, ...gained]));
  give(other, positional([...inverses, ...notHadBy(states[other], gained)]));
  return [];
}

/** A side's changes of tasks' texts. An undone one runs backwards, unless it had joined two tasks. */
function taskRenames(states: States, side: Side) {
  const { gained, undone } = changesOf(states, side, ({ rules }) =>
    rules.standing.filter((rule) => rule.kind === "task"),
  );
  const { tasks } = states[side].content.vocabularies;
  const inverses = undone
    .filter(({ to }) => tasks.numberOf(to) === undefined)
    .map((rule) => ({ ...rule, from: rule.to, to: rule.from }));
  return [...inverses.toReversed(), ...gained].map((rule) => ({
    rule,
    undone: !gained.includes(rule),
  }));
}

function planTasks(
  states: States,
  rules: RuleMerge,
  conflicts: Conflicts,
  give: (role: Role, rules: readonly Rule[]) => void,
): void {
  const renames = { ours: taskRenames(states, "ours"), theirs: taskRenames(states, "theirs") };
  for (const side of SIDES) {
    const other = otherSide(side);
    for (const { rule, undone } of renames[side]) {
      const others = renames[other].map((one) => one.rule);
      const twin = others.some(({ from, to }) => from === rule.from && to === rule.to);
      const rival = others.find(
        ({ from, to }) => from === rule.from || from === rule.to || to === rule.from,
      );
      if (twin || !rival) {
        if (!twin || side === "ours") give("base", [rule]);
        if (!twin) give(other, undone ? [rule] : notHadBy(states[other], [rule]));
        continue;
      }
      if (side === conflicts.winner && !undone) give(other, [rule]);
      if (side === "theirs") continue;
      const does = ({ from, to }: RuleOf<"task">) =>
        `renames the task ${JSON.stringify(from)} to ${JSON.stringify(to)}`;
      const winner = conflicts.add(
        { kind: "task", name: rule.from },
        { ours: does(rule), theirs: does(rival) },
      );
      rules.overrule(winner, ({ standing }) =>
        standing.filter(({ id }) => id === rule.id || id === rival.id),
      );
    }
  }
}

/** The three versions with the same names, dimensions and task texts, as far as they can have them. */
export async function alignStates(
  states: States,
  features: readonly MergedFeature[],
  rules: RuleMerge,
  conflicts: Conflicts,
) {
  const renames = (role: Role): Rule[] => {
    const pairs = features.flatMap(({ names: { [role]: own }, name }): [string, string][] =>
      own === undefined || own === name ? [] : [[own, name]],
    );
    return pairs.length > 0 ? [unlisted({ kind: "rename", pairs })] : [];
  };
  const edits = { base: renames("base"), ours: renames("ours"), theirs: renames("theirs") };
  const give = (role: Role, more: readonly Rule[]) => void edits[role].push(...more);
  const reselected = new Map(
    features
      .filter(({ names }) => names.ours !== undefined && names.theirs !== undefined)
      .map((feature) => [feature.name, planSelections(states, feature, rules, give)]),
  );
  planTasks(states, rules, conflicts, give);
  const aligned: States = {
    base: states.base && (await converted(states.base, edits.base)),
    ours: await converted(states.ours, edits.ours),
    theirs: await converted(states.theirs, edits.theirs),
  };
  return { aligned, reselected };
}

/** An edit that is applied like a rule, and joins no list. */
export const unlisted = (body: RuleBody): Rule => ({ ...body, id: "" });
