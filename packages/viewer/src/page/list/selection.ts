// Which episodes an address asks for, and in what order.
import type { EpisodeList, Flags } from "../../messages.ts";
import { typedCount, typedNumber } from "../format.ts";
import { type Field, isNumeric, labelValue, type Value } from "./fields.ts";

/** What is known of the episodes beside their list. */
export interface Notes {
  readonly marked: ReadonlySet<number>;
  readonly flags?: Flags["episodes"];
  readonly fields?: readonly Field[];
  /** An episode that passes every filter. */
  readonly kept?: number | undefined;
}

type Test = (episode: number) => boolean;

export const OPERATORS = {
  is: "is",
  not: "is not",
  min: "≥",
  max: "≤",
  has: "contains",
  set: "is set",
  unset: "is unset",
} as const;

export const isFieldKey = (key: string) => /^(label|score)\./.test(key);

/** Whether the address sorts or filters by a key with this start. */
export const needs = (query: URLSearchParams, start: string) =>
  [...query.keys(), sortOf(query).key].some((key) => key.startsWith(start));

export function sortOf(query: URLSearchParams) {
  const text = query.get("sort") ?? "";
  const name = text.replace(/^-/, "");
  const known = ["task", "length", "flags", "marked"].includes(name) || isFieldKey(name);
  const key = known ? name : "episode";
  return { key, descending: text === `-${key}` };
}

/** `min:3` is at least 3. A text without an operator is a value to equal. */
export function conditionOf(text: string) {
  const [, name = "", rest = ""] = /^(\w+):(.*)$/s.exec(text) ?? [];
  return Object.hasOwn(OPERATORS, name)
    ? { operator: name as keyof typeof OPERATORS, operand: rest }
    : { operator: "is" as const, operand: text };
}

/** NaN for what is no number where the field holds numbers. */
export function operandOf(type: Field["type"], text: string): Value {
  const isPlain = !isNumeric(type) || /^-?\d+$/.test(text);
  return isPlain ? labelValue(type, text) : typedNumber(text);
}

function fieldTest(field: Field | undefined, condition: string): Test {
  const { operator, operand: text } = conditionOf(condition);
  const operand = operandOf(field?.type ?? "text", text);
  const isUnfinished = text === "" || Number.isNaN(operand);
  return (episode) => {
    const value = field?.values[episode] ?? null;
    if (operator === "set" || operator === "unset")
      return (value === null) === (operator === "unset");
    if (isUnfinished) return true;
    if (operator === "is" || operator === "not") return (value === operand) === (operator === "is");
    if (value === null) return false;
    if (operator === "has") return String(value).toLowerCase().includes(text.toLowerCase());
    return operator === "min" ? value >= operand : value <= operand;
  };
}

/** A text in double quotes must be the whole task. */
function taskTest({ texts, tasks }: EpisodeList, wanted: string): Test {
  const [, whole] = /^"(.*)"$/s.exec(wanted) ?? [];
  const part = wanted.toLowerCase();
  const matches = texts.map((text) => text === whole || text.toLowerCase().includes(part));
  return (episode) => tasks[episode]?.some((task) => matches[task]) ?? false;
}

function testOf(list: EpisodeList, notes: Notes, key: string, text: string): Test | undefined {
  const count = typedCount(text);
  if (key === "task") return taskTest(list, text);
  if (key === "min") return (episode) => !((list.lengths[episode] ?? 0) < count);
  if (key === "max") return (episode) => !((list.lengths[episode] ?? 0) > count);
  if (key === "marked") return (episode) => notes.marked.has(episode);
  if (key === "flag") {
    return (episode) => {
      const flags = notes.flags?.[episode] ?? [];
      if (text === "none") return flags.length === 0;
      return flags.some(({ code }) => text === "any" || code === text);
    };
  }
  const field = notes.fields?.find((field) => field.key === key);
  return isFieldKey(key) ? fieldTest(field, text) : undefined;
}

const collator = new Intl.Collator(undefined, { numeric: true });

/** Numbers that sort as the values do. Comparing 20,000 texts again and again would be slow. */
function ranksOf(values: readonly (Value | null)[]): (number | null)[] {
  const compare = (a: Value, b: Value) =>
    typeof a === "string" || typeof b === "string"
      ? collator.compare(`${a}`, `${b}`)
      : a < b
        ? -1
        : Number(a > b);
  const distinct = [...new Set(values)].filter((value) => value !== null && !Number.isNaN(value));
  const ranks = new Map((distinct as Value[]).sort(compare).map((value, rank) => [value, rank]));
  return values.map((value) => (value === null ? null : (ranks.get(value) ?? null)));
}

function sortValues({ texts, lengths, tasks }: EpisodeList, notes: Notes, key: string) {
  if (key === "length") return lengths;
  if (key === "task") return ranksOf(tasks.map(([first = -1]) => texts[first] ?? null));
  if (key === "flags") return lengths.map((_, episode) => notes.flags?.[episode]?.length ?? 0);
  if (key === "marked") return lengths.map((_, episode) => Number(notes.marked.has(episode)));
  const field = notes.fields?.find((field) => field.key === key);
  return field ? ranksOf(field.values) : [...lengths.keys()];
}

/** Episodes without a value come last, in either direction. */
export function selectEpisodes(list: EpisodeList, query: URLSearchParams, notes: Notes): number[] {
  const tests = [...query].flatMap(([key, text]) => (text && testOf(list, notes, key, text)) || []);
  const episodes = [...list.lengths.keys()].filter(
    (episode) => episode === notes.kept || tests.every((test) => test(episode)),
  );
  const { key, descending } = sortOf(query);
  const sign = descending ? -1 : 1;
  const places = sortValues(list, notes, key).map((value) =>
    value === null ? Number.MAX_SAFE_INTEGER : sign * value,
  );
  return episodes.sort((a, b) => (places[a] ?? 0) - (places[b] ?? 0));
}
