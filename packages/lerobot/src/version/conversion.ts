import {
  deriveInfo,
  type Feature,
  type Info,
  jointNames,
  type Selections,
  withDimensions,
  withJointNames,
} from "@reelhouse/lerobot-folder/model";
import { featuresOnlyIn, realDifferences } from "../layout/compatibility.ts";
import type { Rule, RuleOf } from "../layout/rules.ts";
import type { Renames } from "./features.ts";

/** What a list of rules comes to for one folder or version, in the order in which it is done. */
export interface Conversion {
  readonly removed: readonly string[];
  readonly renames: Renames;
  readonly selections: Selections;
  /** From a task's text to its new one. */
  readonly texts: ReadonlyMap<string, string>;
  /** Afterwards, but with the former totals. */
  readonly info: Info;
}

export interface RuleConversion extends Conversion {
  /** The rules that changed something. */
  readonly applied: readonly Rule[];
  /** The rules of features whose own values are left, where a file's should be. */
  readonly unmet: readonly Rule[];
  /** Those of `applied` that it may have had already: its features look the same either way. */
  readonly uncertain: readonly Rule[];
}

/** What rules are applied to. */
export interface Subject {
  readonly info: Info;
  readonly tasks: readonly string[];
  readonly files?: readonly { readonly path: string }[];
}

/** One of the subject's features on its way through the rules. */
interface Traced {
  readonly source: string;
  readonly feature: Feature;
  readonly positions?: readonly number[];
  readonly unmet?: readonly Rule[];
}

type Trace = ReadonlyMap<string, Traced>;

const same = <T>(a: readonly T[], b: readonly T[]) =>
  a.length === b.length && a.every((item, at) => item === b[at]);

const onlyPosition = (names: readonly string[], name = "") =>
  names.indexOf(name) === names.lastIndexOf(name) ? names.indexOf(name) : -1;

/** Where the rule's dimensions lie in this feature: by name if both have names, else by position. */
function positionsIn(feature: Feature, { size, before, positions }: RuleOf<"select">) {
  const names = jointNames(feature);
  if (names.length === 0 || before.length === 0 || same(names, before)) {
    return same(feature.shape, [size]) ? positions : undefined;
  }
  const found = positions.map((at) =>
    onlyPosition(before, before[at]) < 0 ? -1 : onlyPosition(names, before[at]),
  );
  return found.includes(-1) ? undefined : found;
}

function selected(traced: Traced, rule: RuleOf<"select">): Traced {
  const { feature } = traced;
  const found = positionsIn(feature, rule);
  if (!found || (found.length === feature.shape[0] && found.every((from, to) => from === to))) {
    return traced;
  }
  const positions = found.map((at) => traced.positions?.[at] ?? at);
  return { ...traced, feature: withDimensions(feature, found), positions };
}

function named(traced: Traced, { before, names }: RuleOf<"names">): Traced {
  const { feature } = traced;
  const own = jointNames(feature);
  if ((feature.shape[0] ?? 1) !== names.length || same(own, names)) return traced;
  // In another order, each joint takes its own new name.
  const moved = own.map((name) => names[onlyPosition(before, name)] ?? "");
  if (own.length > 0 && !moved.includes("")) {
    return { ...traced, feature: withJointNames(feature, moved) };
  }
  const fits = own.every((name, at) => name === before[at] || name === names[at]);
  return fits ? { ...traced, feature: withJointNames(feature, names) } : traced;
}

/** A feature that must keep its name blocks the rename that wants it, which may block another. */
function renamed(trace: Trace, { pairs }: RuleOf<"rename">): Trace {
  const renames = new Map(pairs.filter(([from]) => trace.has(from)));
  while (renames.size > 0) {
    const names = [...trace.keys()].map((name) => renames.get(name) ?? name);
    const blocked = [...renames].findLast(([, to]) => onlyPosition(names, to) < 0);
    if (!blocked) return new Map([...trace].map(([name, one]) => [renames.get(name) ?? name, one]));
    renames.delete(blocked[0]);
  }
  return trace;
}

/** `trace` itself, if the rule finds nothing to do. */
function step(trace: Trace, rule: Rule): Trace {
  if (rule.kind === "rename") return renamed(trace, rule);
  const traced = "feature" in rule ? trace.get(rule.feature) : undefined;
  if (!traced || !("feature" in rule)) return trace;
  if (rule.kind === "remove") return new Map([...trace].filter(([name]) => name !== rule.feature));
  const next =
    rule.kind === "values"
      ? { ...traced, unmet: [...(traced.unmet ?? []), rule] }
      : rule.kind === "names"
        ? named(traced, rule)
        : selected(traced, rule);
  return next === traced ? trace : new Map(trace).set(rule.feature, next);
}

function traceFeatures({ features }: Info, rules: readonly Rule[]) {
  let trace: Trace = new Map(
    [...features].map(([source, feature]) => [source, { source, feature }]),
  );
  const applied = rules.filter((rule) => {
    const before = trace;
    trace = step(trace, rule);
    return trace !== before && rule.kind !== "values";
  });
  const converted = new Map([...trace].map(([name, { feature }]) => [name, feature]));
  return { rules, trace, applied, features: converted };
}

type Attempt = ReturnType<typeof traceFeatures>;

/** A robot's fix, or an export, stands for a few neighbouring rules, or for all up to some. */
const MAX_RUN = 8;

/** The rules without a run of those that the subject may have had already. */
function* withRunsLeftOut(info: Info, { rules }: Attempt): Generator<Attempt> {
  const runs = rules.filter(({ kind }) => ["remove", "rename", "names", "select"].includes(kind));
  for (let end = 1; end <= runs.length; end++) {
    for (let start = end - 1; start >= 0; start--) {
      if (start > 0 && end - start > MAX_RUN) continue;
      const run = new Set(runs.slice(start, end));
      yield traceFeatures(
        info,
        rules.filter((rule) => !run.has(rule)),
      );
    }
  }
}

/**
 * All rules apply, unless the features show that some have been: without them they come nearer to
 * `target` in one respect, and no further in any.
 */
function bestAttempt(info: Info, rules: readonly Rule[], target: Info) {
  const distances = ({ features }: Attempt) => {
    const own = { ...info, features };
    const found = [realDifferences(target, own), featuresOnlyIn(target, own)];
    return [...found, featuresOnlyIn(own, target)].map(({ length }) => length);
  };
  const origins = ({ trace }: Attempt) =>
    [...trace]
      .map(([name, { source, positions }]) => JSON.stringify([name, source, positions]))
      .sort();
  let best = traceFeatures(info, rules);
  for (;;) {
    const now = distances(best);
    const others = [...withRunsLeftOut(info, best)].filter((other) =>
      distances(other).every((distance, at) => distance <= (now[at] ?? 0)),
    );
    const nearer = others.find((other) => !same(distances(other), now));
    if (!nearer) {
      const rival = others.find((other) => !same(origins(other), origins(best)));
      return { ...best, uncertain: best.applied.filter((r) => rival && !rival.rules.includes(r)) };
    }
    best = nearer;
  }
}

/** What `rules` do to a subject. With a `target`, it is spared those that it has evidently had. */
export function conversionOf(
  { info, tasks, files = [] }: Subject,
  rules: readonly Rule[],
  target?: Info,
): RuleConversion {
  const { trace, features, uncertain, ...attempt } = target
    ? bestAttempt(info, rules, target)
    : { ...traceFeatures(info, rules), uncertain: [] };
  const applied = new Set(attempt.applied);
  let [texts, robotType] = [tasks, info.robotType];
  for (const rule of rules) {
    if (rule.kind === "task" && texts.includes(rule.from)) {
      texts = texts.map((text) => (text === rule.from ? rule.to : text));
      applied.add(rule);
    } else if (rule.kind === "robot_type" && robotType === rule.from) {
      robotType = rule.to;
      applied.add(rule);
    } else if (rule.kind === "file" && files.some(({ path }) => path === rule.path)) {
      applied.add(rule);
    }
  }
  const changed = (pairs: [string, string][]) => new Map(pairs.filter(([a, b]) => a !== b));
  const sources = new Set([...trace.values()].map(({ source }) => source));
  const keys = robotType === info.robotType ? [] : [["robot_type", robotType] as const];
  return {
    removed: [...info.features.keys()].filter((name) => !sources.has(name)),
    renames: changed([...trace].map(([name, { source }]) => [source, name])),
    selections: new Map(
      [...trace].flatMap(([name, { positions }]) => (positions ? [[name, positions]] : [])),
    ),
    texts: changed(tasks.map((text, at) => [text, texts[at] ?? text])),
    info: applied.size > 0 ? deriveInfo(info, { features, keys }) : info,
    applied: rules.filter((rule) => applied.has(rule)),
    unmet: [...trace.values()].flatMap(({ unmet = [] }) => unmet),
    uncertain,
  };
}
