import { InvalidInputError } from "@reelhouse/io";
import { holdsFrameRanges } from "@reelhouse/lerobot-folder/model";
import { entryColumns } from "../layout/episode-entry.ts";
import {
  type Labels,
  type LabelType,
  type LabelValue,
  labelFields,
  labelTypeOf,
  typeOfValue,
  typesAgree,
} from "../layout/labels.ts";
import type { LabelInput } from "../options.ts";
import type { OpenedVersion } from "../version/opened.ts";

type Table = Pick<OpenedVersion, "info" | "episodeSchema">;

/** The names that LeRobot, Paimon and pandas give a meaning in an episodes table. */
const RESERVED =
  /^((stats|videos|images|data|meta)\/|_KEY_|(version_id|frame_index|_ROW_ID|_SEQUENCE_NUMBER|_VALUE_KIND|_LEVEL|rowkind|__index_level_\d+__)$)/i;
const MAX_NAME_LENGTH = 128;

const INTEGER = /^(0|-?[1-9]\d*)$/;
const FLOAT = /^(?=.*[.e])-?((0|[1-9]\d*)(\.\d+)?|\.\d+)(e[+-]?\d+)?$/i;
/** Where the label is known to be a number, `+3` and `03` are one too. */
const NUMERAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

const TYPE_WORDS: Readonly<Record<LabelType, string>> = {
  boolean: "true or false",
  integer: "numbers",
  float: "numbers",
  text: "text",
};

export const labelNames = ({ episodeSchema }: Table) =>
  labelFields(episodeSchema).map(({ name }) => name);

/** Whether the episodes table has a use for this name, other than for a label. */
export function isReserved(name: string, table: Table): boolean {
  const labels = labelNames(table);
  if (labels.includes(name)) return false;
  const others = table.episodeSchema.names.map(String).filter((column) => !labels.includes(column));
  const taken = [...entryColumns(table.info), ...others].map((column) => column.toLowerCase());
  return RESERVED.test(name) || holdsFrameRanges(name) || taken.includes(name.toLowerCase());
}

/** Refuses the names that cannot become columns beside the table's, and beside each other. */
export function checkLabelNames(names: Iterable<string>, table: Table): void {
  const known = labelNames(table);
  for (const name of names) {
    if (known.includes(name)) continue;
    const refuse = (cause: string, hint = "choose another name"): never => {
      const message = `a label cannot be named ${JSON.stringify(name)}: ${cause}`;
      throw new InvalidInputError("LABEL_NAME_INVALID", message, { hint });
    };
    if (
      name === "" ||
      name !== name.trim() ||
      name.length > MAX_NAME_LENGTH ||
      /[\p{Cc}\p{Cs}]/u.test(name)
    ) {
      refuse(`a name has 1 to ${MAX_NAME_LENGTH} printable characters, and no space at either end`);
    }
    if (isReserved(name, table)) refuse("the episodes table has its own use for that name");
    const twin = known.find((other) => other.toLowerCase() === name.toLowerCase());
    if (twin !== undefined) refuse(`SQL and Spark cannot tell it from ${twin}`, `write ${twin}`);
    known.push(name);
  }
}

/** The types of the labels that have a value. One that has none takes whatever comes next. */
export function typesInUse(
  { episodeSchema }: Table,
  labels: Iterable<Labels>,
): Map<string, LabelType> {
  const used = new Set([...labels].flatMap((own) => [...own.keys()]));
  return new Map(
    labelFields(episodeSchema).flatMap(({ name, type }) =>
      used.has(name) ? [[name, labelTypeOf(type) ?? "text"] as const] : [],
    ),
  );
}

/** What a typed word stands for. It stays text unless another type gives back all that it says. */
export function parseLabel(text: string, type?: LabelType): LabelValue {
  if (type === "text") return text;
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === "true";
  const numeric = type === "integer" || type === "float";
  if (numeric ? /^[+-]?\d+$/.test(text) : INTEGER.test(text)) {
    return BigInt.asIntN(64, BigInt(text)) === BigInt(text) ? BigInt(text) : text;
  }
  const isFloat = (numeric ? NUMERAL : FLOAT).test(text) && Number.isFinite(Number(text));
  return isFloat ? Number(text) : text;
}

export const shownLabel = (value: LabelValue) =>
  typeof value === "string" ? JSON.stringify(value) : String(value);

export function invalidValue(name: string, cause: string, hint: string): InvalidInputError {
  return new InvalidInputError("LABEL_VALUE_INVALID", `the label ${name} ${cause}`, { hint });
}

/** The value as one of the label's type. A fraction stays one, and makes an integer label a float. */
export function fitLabel(name: string, value: LabelValue, type: LabelType | undefined): LabelValue {
  if (typeof value === "string" && /\p{Cs}/u.test(value)) {
    throw invalidValue(name, "is given text that is not valid Unicode", "correct the text");
  }
  if (typeof value === "bigint" && BigInt.asIntN(64, value) !== value) {
    throw invalidValue(name, `cannot hold ${value}, which has over 64 bits`, "give it as text");
  }
  if (type === "integer" && Number.isSafeInteger(value)) return BigInt(value);
  if (type === undefined || typesAgree(type, typeOfValue(value))) return value;
  const message = `the label ${name} holds ${TYPE_WORDS[type]}, so it cannot be ${shownLabel(value)}`;
  throw new InvalidInputError("LABEL_TYPE_MISMATCH", message, {
    hint: `give it ${TYPE_WORDS[type]}, choose another name, or first remove it with --unset ${name}`,
  });
}

/** The value that a caller gives a label of this type, or a new one. */
export function labelOfInput(
  name: string,
  input: LabelInput,
  type: LabelType | undefined,
): LabelValue {
  if (typeof input === "object" && input && "literal" in input) {
    const value = parseLabel(input.literal);
    if (typeof value !== "string") return fitLabel(name, value, type);
    throw invalidValue(
      name,
      `cannot be ${value}`,
      "give true, false, or a finite number of 64 bits",
    );
  }
  if (typeof input === "object" && typeof input?.parse === "string") {
    if (input.parse !== "") return fitLabel(name, parseLabel(input.parse, type), type);
    throw invalidValue(
      name,
      "is given no value",
      `--unset ${name} removes it, and ${name}:text= makes it empty text`,
    );
  }
  if (typeof input === "number" && Number.isFinite(input)) {
    return fitLabel(name, Number.isSafeInteger(input) ? BigInt(input) : input, type);
  }
  if (typeof input === "boolean" || typeof input === "bigint" || typeof input === "string") {
    return fitLabel(name, input, type);
  }
  throw invalidValue(
    name,
    `cannot be ${String(input)}`,
    "give a boolean, a finite number or a string",
  );
}
