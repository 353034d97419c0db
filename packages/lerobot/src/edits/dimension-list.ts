import { InvalidInputError } from "@reelhouse/io";
import { nearest, some } from "@reelhouse/io/words";

/** The vector that a list chooses from. `names` is empty if its dimensions have none. */
export interface Vector {
  readonly feature: string;
  readonly size: number;
  readonly names: readonly string[];
}

export function invalidDimensions(message: string, hint: string): InvalidInputError {
  return new InvalidInputError("DIMENSIONS_INVALID", message, { hint });
}

/** The items of a JSON array, such as `[0, "wrist, left"]`. None for any other text. */
function jsonItems(text: string): unknown[] | undefined {
  if (!/^\s*\[/.test(text)) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    // A name may begin with a bracket.
    return undefined;
  }
}

/** `a,b`, where `\,` is a comma in a name. */
const wordsOf = (text: string) =>
  text.split(/(?<!\\),/).map((word) => word.replaceAll("\\,", ",").trim());

/** Names from a list, a JSON array or `a,b,c`. */
export function namesOf(list: string | readonly unknown[]): readonly unknown[] {
  return typeof list === "string" ? (jsonItems(list) ?? wordsOf(list)) : list;
}

function positionOf({ feature, size, names }: Vector, item: unknown): number {
  const at = typeof item === "string" ? names.indexOf(item) : item;
  if (typeof item === "string" && at !== names.lastIndexOf(item)) {
    const message = `${feature} has several dimensions named ${JSON.stringify(item)}`;
    throw invalidDimensions(message, "choose them by position");
  }
  if (typeof at === "number" && Number.isInteger(at) && at >= 0 && at < size) return at;
  const near = typeof item === "string" ? nearest(item, names) : undefined;
  const named = names.length > 0 ? `: ${some(names, 20)}` : ", without names";
  throw new InvalidInputError(
    "DIMENSION_NOT_FOUND",
    `${feature} has no dimension ${JSON.stringify(item)}`,
    { hint: near === undefined ? `it has 0 to ${size - 1}${named}` : `did you mean ${near}?` },
  );
}

/** A name, a position, or a range with both its ends, up or down. */
function positionsOfWord(vector: Vector, word: string): number[] {
  const [, first, last = first] = /^(\d{1,15})(?:\s*-\s*(\d{1,15}))?$/.exec(word) ?? [];
  const [from, to] = [Number(first), Number(last)];
  const isName = vector.names.includes(word);
  if (first === undefined || (isName && Math.max(from, to) >= vector.size)) {
    return [positionOf(vector, word)];
  }
  if (isName && (from !== to || vector.names[from] !== word)) {
    throw invalidDimensions(
      `${word} is both a position and a name in ${vector.feature}`,
      'give a JSON array, in which numbers are positions and strings are names: [0,1] or ["1","2"]',
    );
  }
  const count = Math.abs(positionOf(vector, to) - positionOf(vector, from)) + 1;
  return Array.from({ length: count }, (_, at) => (from < to ? from + at : from - at));
}

/** The positions that a list, a JSON array or a text such as `0-2,gripper` chooses, in its order. */
export function positionsOf(vector: Vector, list: string | readonly unknown[]): number[] {
  const items = typeof list === "string" ? jsonItems(list) : list;
  const positions = items
    ? items.map((item) => positionOf(vector, item))
    : wordsOf(`${list}`).flatMap((word) => positionsOfWord(vector, word));
  if (positions.length === 0) {
    throw invalidDimensions(
      "no dimension is chosen",
      "`reelhouse feature remove` removes them all",
    );
  }
  const chosen = new Set<number>();
  for (const at of positions) {
    if (chosen.has(at)) {
      const message = `dimension ${vector.names[at] ?? at} of ${vector.feature} is chosen twice`;
      throw invalidDimensions(message, "name each once");
    }
    chosen.add(at);
  }
  return positions;
}
