import { groupBy } from "@reelhouse/io";
import type { Change } from "../../changes.ts";
import type { EpisodeList, LabelColumn, ScoreColumn } from "../../messages.ts";

/** An integer is a bigint only where a number would round it. */
export type Value = string | number | bigint;

/** A label, or a figure of a score: something that the list shows, sorts and filters by. */
export interface Field {
  /** As addresses name it: `label.success`, `score.progress mean`. */
  readonly key: string;
  readonly title: string;
  readonly type: LabelColumn["type"];
  readonly values: readonly (Value | null)[];
}

export const isNumeric = (type: Field["type"]) => type === "integer" || type === "float";

export function labelValue(type: Field["type"], text: string): Value {
  if (!isNumeric(type)) return type === "boolean" ? text.toLowerCase() : text;
  return /^-?\d+$/.test(text) && !Number.isSafeInteger(Number(text)) ? BigInt(text) : Number(text);
}

/** Enough to sort and filter a label that is not published yet. */
function likelyType(texts: readonly string[]): Field["type"] {
  if (texts.every((text) => /^(true|false)$/i.test(text))) return "boolean";
  return texts.every((text) => /^-?(0|[1-9]\d*)(\.\d+)?$/.test(text)) ? "float" : "text";
}

/** The labels as they will be after a publish, and then the scores. */
export function fieldsOf(
  list: EpisodeList,
  scores: readonly ScoreColumn[],
  changes: readonly Change[],
  numberOf: (id: string) => number | undefined,
): Field[] {
  const pending = groupBy(
    changes.filter((change) => change.kind === "label"),
    ({ name }) => name,
  );
  const names = new Set([...list.labels.map(({ name }) => name), ...pending.keys()]);
  const labels = [...names].map((name): Field => {
    const column = list.labels.find((label) => label.name === name);
    const texts = [...(column?.values ?? list.ids.map(() => null))];
    for (const { episodeId, value } of pending.get(name) ?? []) {
      const episode = numberOf(episodeId);
      if (episode !== undefined) texts[episode] = value;
    }
    const type = column?.type ?? likelyType(texts.filter((text) => text !== null));
    const values = texts.map((text) => (text === null ? null : labelValue(type, text)));
    return { key: `label.${name}`, title: name, type, values };
  });
  const figures = scores.map(({ name, values }): Field => {
    return { key: `score.${name}`, title: name, type: "float", values };
  });
  return [...labels, ...figures];
}

/** Each item with how often it occurs, the most frequent first. */
export function tally<T>(items: Iterable<T>): [T, number][] {
  const counts = new Map<T, number>();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]);
}

export function commonValues({ type, values }: Field): string[] {
  if (type === "boolean") return ["true", "false"];
  return tally(values).flatMap(([value]) => (value === null ? [] : [String(value)]));
}
