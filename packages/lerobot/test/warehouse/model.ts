// What users expect of a dataset, as plain as can be. It knows takes, and no hashes or files.
import { TASKS, TOP, WRIST } from "../../../../testing/recordings/index.ts";

export interface Episode {
  /** The take, or for a variant that was added beside it, `VARIANT` more. */
  readonly key: number;
  readonly take: number;
  readonly firstStep: number;
  readonly length: number;
  readonly task: string;
  /** The recorded joints that its action holds, in order. */
  readonly joints: readonly number[];
}

export interface Rule {
  readonly kind: string;
  readonly change?: (episode: Episode) => Partial<Episode>;
}

export type Answer = "keep" | "update" | "add";

export interface Model {
  readonly dataset: string;
  readonly episodes: readonly Episode[];
  readonly deleted: readonly number[];
  /** By key, also of those that have gone. */
  readonly labels: Readonly<Record<number, object>>;
  /** The same for the label of a split. Which side an episode gets at first is left open. */
  readonly sides: Readonly<Record<number, unknown>>;
  /** By take, for its changed recording. */
  readonly answers: Readonly<Record<number, Answer>>;
  readonly rules: readonly Rule[];
  readonly cameras: readonly string[];
  readonly names: readonly string[] | null;
  readonly info: Readonly<Record<string, unknown>>;
  readonly files: Readonly<Record<string, string>>;
}

export const VARIANT = 1000;
export const NOTES = "notes.txt";

/** What every folder of the robot has. */
export const AS_RECORDED = {
  cameras: [TOP, WRIST],
  names: null,
  info: { robot_type: "test_arm", room: undefined },
  files: { [NOTES]: "as recorded" },
};

export const recorded = (take: number): Episode => ({
  key: take,
  take,
  firstStep: 0,
  length: 2 + ((take * 7) % 11),
  task: TASKS[take % 3],
  joints: [0, 1, 2, 3],
});

export const reworded = (take: number): Episode => ({ ...recorded(take), task: "Reworded" });

export const has = ({ episodes }: Model, key: number) => episodes.some((one) => one.key === key);
export const knows = (model: Model, key: number) => has(model, key) || model.deleted.includes(key);
export const stands = ({ rules }: Model, kind: string) => rules.some((rule) => rule.kind === kind);

function under(rules: readonly Rule[], episode: Episode): Episode {
  const result = { ...episode };
  for (const { change } of rules) Object.assign(result, change?.(result));
  return result;
}

export const edited = (model: Model, keys: number[], change: Rule["change"]): Model => ({
  ...model,
  episodes: model.episodes.map((one) =>
    keys.includes(one.key) ? { ...one, ...change(one) } : one,
  ),
});

/** A standing edit changes every episode, and those that come later. */
export const withRule = (model: Model, rule: Rule): Model => ({
  ...model,
  episodes: model.episodes.map((episode) => under([rule], episode)),
  rules: [...model.rules, rule],
});

export const without = (model: Model, keys: number[]): Model => ({
  ...model,
  episodes: model.episodes.filter(({ key }) => !keys.includes(key)),
  deleted: [...model.deleted, ...keys],
});

/** Each take once, a deleted one only on request, and nothing else changes. */
export function appended(
  model: Model,
  offered: readonly Episode[],
  restore = false,
  from: Pick<Model, "rules" | "files"> = { rules: [], files: AS_RECORDED.files },
): Model {
  const fresh = offered.filter(({ key }) => !(restore ? has : knows)(model, key));
  const rules = model.rules.filter((rule) => !from.rules.includes(rule));
  const bringsFiles = fresh.length > 0 && !stands(model, "file");
  return {
    ...model,
    episodes: [...model.episodes, ...fresh.map((episode) => under(rules, episode))],
    deleted: model.deleted.filter((key) => !fresh.some((one) => one.key === key)),
    files: { ...(bringsFiles && from.files), ...model.files },
  };
}

/** The first answer for a take's changed recording is the one that counts. */
export function answered(model: Model, takes: number[], answer: Answer, restore: boolean): Model {
  const open = takes.filter((take) => !model.answers[take]);
  const answers = { ...model.answers, ...Object.fromEntries(open.map((take) => [take, answer])) };
  const updated = edited({ ...model, answers }, answer === "update" ? open : [], ({ take }) => ({
    task: under(model.rules, reworded(take)).task,
  }));
  const offered = takes.map((take) => ({
    ...reworded(take),
    key: answers[take] === "add" ? VARIANT + take : take,
  }));
  return appended(updated, offered, restore);
}

export const imported = (model: Model, takes: number[]): Model => ({
  ...model,
  ...AS_RECORDED,
  episodes: takes.map(recorded),
  deleted: model.deleted.filter((key) => !takes.includes(key)),
  rules: model.rules.filter(({ kind }) => kind === "split_label"),
});
