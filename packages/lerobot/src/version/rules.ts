import { describeRule, NO_RULES, type RuleList, renameRules, withRules } from "../layout/rules.ts";
import type { OpenedVersion } from "./opened.ts";
import type { StandingEdit } from "./outcome.ts";

/**
 * A version's rules. One of layout 1 has none as such: it lists its renames, and its frames table
 * still has the column of each feature that was removed, under the name that it came with.
 */
export function rulesOf(version: Pick<OpenedVersion, "extra" | "info"> | undefined): RuleList {
  if (!version) return NO_RULES;
  const { rules, renamed_features: renames = [], retired_columns: retired } = version.extra;
  if (rules) return rules;
  const [sources, targets] = [renames.map(([from]) => from), renames.map(([, to]) => to)];
  const isGone = (name: string) =>
    !sources.includes(name) && (!version.info.features.has(name) || targets.includes(name));
  const removed = new Set(retired.map((column) => column.replace(/(\/path)?(__\d+)?$/, "")));
  const removals = [...removed]
    .filter(isGone)
    .map((feature) => ({ kind: "remove" as const, feature }));
  return withRules(NO_RULES, ...removals, ...renameRules(renames));
}

export function listRules({ standing }: RuleList): StandingEdit[] {
  return standing.map((rule, at) => {
    return { number: at + 1, id: rule.id, kind: rule.kind, description: describeRule(rule) };
  });
}
