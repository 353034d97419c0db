import {
  nameAfter,
  type Rule,
  type RuleBody,
  type RuleList,
  renameRules,
  ruleIds,
  shareOf,
  withRules,
} from "../layout/rules.ts";
import { unitedShare } from "../layout/shares.ts";
import type { Content } from "../version/content.ts";
import type { Renames } from "../version/features.ts";
import type { OpenedVersion } from "../version/opened.ts";
import { rulesOf } from "../version/rules.ts";

const RULES_OF_SHAPE = [
  "remove",
  "rename",
  "names",
  "select",
  "values",
  "robot_type",
  "task",
  "file",
];

/** A merge of parts takes what any of them would. Each split label is extended as the first has it. */
function splitRules(lists: readonly RuleList[]): RuleBody[] {
  const shares = lists.flatMap((list) => [shareOf(list)].filter((share) => share !== undefined));
  const share = unitedShare(shares);
  const isPart = shares.length > 0 && share.every((bands) => bands.length > 0);
  const labels = lists.flatMap(({ standing }) =>
    standing.filter((rule) => rule.kind === "split_label"),
  );
  const firsts = labels.filter((rule) => labels.find(({ label }) => label === rule.label) === rule);
  return [...(isPart ? [{ kind: "share", share } as const] : []), ...firsts];
}

/** The rules of a dataset that is merged of `versions`: theirs, and then what the merge itself did. */
export function unitedRules(
  versions: readonly OpenedVersion[],
  { info, vocabularies }: Content,
  renames: Renames,
  removed: readonly string[],
): RuleList {
  const lists = versions.map(rulesOf);
  const had = lists.map((list) => new Set(ruleIds(list)));
  const isCommon = (id: string) => had.every((ids) => ids.has(id));
  const standing = new Map<string, Rule>();
  const blocked = new Set<string>();
  for (const list of lists) {
    for (const [at, rule] of list.standing.entries()) {
      if (!RULES_OF_SHAPE.includes(rule.kind)) continue;
      const isOwn = !isCommon(rule.id);
      // Another version uses the text, so it is no mistake here.
      if (isOwn && rule.kind === "task" && vocabularies.tasks.texts.includes(rule.from)) continue;
      // Nothing would tell from which of the robots a folder comes.
      const reorders = rule.kind === "select" && rule.positions.length === rule.size;
      if (isOwn && reorders && rule.before.length === 0) {
        const feature = nameAfter(list.standing.slice(at), rule.feature);
        if (feature !== undefined) blocked.add(feature);
      } else standing.set(rule.id, rule);
    }
  }
  const past = [...new Set(lists.flatMap((list) => list.past))].filter(
    (id) => isCommon(id) && !standing.has(id),
  );
  const robots = new Set(versions.map((version) => version.info.robotType));
  robots.delete(info.robotType);
  return withRules(
    { standing: [...standing.values()], past },
    ...[...blocked].map((feature): RuleBody => ({ kind: "values", feature, merged: true })),
    ...splitRules(lists),
    ...renameRules(renames),
    ...removed.map((feature): RuleBody => ({ kind: "remove", feature })),
    ...[...robots].map((from): RuleBody => ({ kind: "robot_type", from, to: info.robotType })),
  );
}
