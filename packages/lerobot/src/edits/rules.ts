import { InvalidInputError } from "@reelhouse/io";
import { counted, some } from "@reelhouse/io/words";
import { type RuleBody, withoutRules } from "../layout/rules.ts";
import type { PublishOptions } from "../options.ts";
import { adopting, type Draft } from "../publish/draft.ts";
import { applyRules } from "../read/apply-rules.ts";
import type { OpenedVersion } from "../version/opened.ts";
import type { Outcome } from "../version/outcome.ts";
import { listRules, rulesOf } from "../version/rules.ts";
import type { Ref } from "../version/version.ts";
import { beginEdit, copyOf, draftOf, publishEdit } from "./edit.ts";

/** `parent`, with the rule applied to its episodes and kept for later ones. */
export async function draftUnder(
  parent: OpenedVersion,
  rule: RuleBody,
  change: string,
): Promise<Draft> {
  const { content, conversion } = await applyRules(await parent.content(), [{ id: "", ...rule }]);
  const { renames, selections } = conversion;
  return adopting(await draftOf(parent, content, change, renames, selections), rule);
}

/** Ends rules, by their numbers in the version that the user saw. No stored episode changes. */
export async function removeRules(
  ref: Ref,
  numbers: readonly number[],
  options: PublishOptions,
): Promise<Outcome> {
  const editing = await beginEdit(ref, options);
  const { seen } = editing;
  const listed = listRules(rulesOf(seen));
  const chosen = [...new Set(numbers)].map((number) => {
    const rule = listed.find((one) => one.number === number);
    if (rule) return rule;
    throw new InvalidInputError("RULE_NOT_FOUND", `${seen.ref} has no rule ${number}`, {
      hint: `it has ${counted(listed.length, "rule")}; \`reelhouse rules ${seen.ref}\` numbers them from 1`,
    });
  });
  const isChosen = ({ id }: { id: string }) => chosen.some((rule) => rule.id === id);
  return publishEdit(editing, "rules", options, async (parent) => {
    const rules = rulesOf(parent);
    if (!rules.standing.some(isChosen)) return { unchanged: "no such rule stands" };
    const described = some(chosen.map(({ description }) => `"${description}"`));
    const draft = await copyOf(parent, `later appends no longer ${described}`);
    return { ...draft, lineage: { ...draft.lineage, rules: withoutRules(rules, isChosen) } };
  });
}
