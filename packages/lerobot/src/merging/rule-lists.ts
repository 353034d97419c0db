import { mergeRules, nameAfter, type Rule, type RuleList } from "../layout/rules.ts";
import { otherSide, type Side, type Trio } from "./three-way.ts";

/** A feature as it came: under this name, from the start or after the rule that freed the name. */
interface Origin {
  readonly name: string;
  readonly after?: string;
}

/** Of the feature that has this name after `rules`. */
export function originOf(rules: readonly Rule[], feature: string): Origin {
  let name = feature;
  for (const rule of rules.toReversed()) {
    const pairs = rule.kind === "rename" ? rule.pairs : [];
    const former = pairs.find(([, to]) => to === name)?.[0];
    const freed = rule.kind === "remove" ? [rule.feature] : pairs.map(([from]) => from);
    if (former !== undefined) name = former;
    else if (freed.includes(name)) return { name, after: rule.id };
  }
  return { name };
}

const featuresIn = (rule: Rule): string[] =>
  rule.kind === "rename"
    ? rule.pairs.map(([from]) => from)
    : "feature" in rule
      ? [rule.feature]
      : [];

/** Those of a list's rules that are about the feature that came under this name. */
export function rulesAbout({ standing }: RuleList, origin: string): Rule[] {
  return standing.filter((rule, at) =>
    featuresIn(rule).some((name) => originOf(standing.slice(0, at), name).name === origin),
  );
}

/** Chooses the rules of a list that a conflict is about. */
export type RuleChoice = (list: RuleList) => readonly Rule[];

/** Merges lists of rules, of which some may have lost a conflict. */
export class RuleMerge {
  #lists: Trio<RuleList>;
  readonly #original: Trio<RuleList>;

  constructor(lists: Trio<RuleList>) {
    this.#lists = lists;
    this.#original = lists;
  }

  /** Of these rules, the result has the winner's and no other. */
  overrule(winner: Side, choose: RuleChoice): void {
    const without = (side: Side | "base") => {
      const [list, original] = [this.#lists[side], this.#original[side]];
      const chosen = original ? choose(original) : [];
      return list && { ...list, standing: list.standing.filter((rule) => !chosen.includes(rule)) };
    };
    const loser = otherSide(winner);
    this.#lists = { ...this.#lists, base: without("base"), [loser]: without(loser) };
  }

  /** Each rule names its feature as the rules before it do now, which may be the other side's. */
  finish(): RuleList {
    const { base = { standing: [], past: [] }, ours, theirs } = this.#lists;
    const merged = mergeRules(base, ours, theirs);
    const standing: Rule[] = [];
    for (const rule of merged.standing) {
      const source = this.#original[ours.standing.includes(rule) ? "ours" : "theirs"].standing;
      const nameNow = (feature: string) => {
        const { name, after } = originOf(source.slice(0, source.indexOf(rule)), feature);
        const start = standing.findIndex(({ id }) => id === after) + 1;
        return nameAfter(standing.slice(start), name) ?? feature;
      };
      if (rule.kind === "rename") {
        standing.push({ ...rule, pairs: rule.pairs.map(([from, to]) => [nameNow(from), to]) });
      } else standing.push("feature" in rule ? { ...rule, feature: nameNow(rule.feature) } : rule);
    }
    return { ...merged, standing };
  }
}
