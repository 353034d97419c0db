import { InvalidArgumentError } from "commander";

/** More numbers than any dataset has episodes. */
const MAX_LISTED = 10_000_000;

const DURATION_UNITS: Readonly<Record<string, number>> = {
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
  d: 86_400_000,
  w: 604_800_000,
};

export function wholeNumber(text: string): number {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number, such as 3.");
}

export function positiveNumber(text: string): number {
  if (/^\d{1,15}$/.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError("Give a whole number from 1.");
}

/** `0.05` or `5%`, from 0 to 1. */
export function fraction(text: string): number {
  const [, digits, percent] = /^(\d+\.?\d*|\.\d+)(%?)$/.exec(text) ?? [];
  const value = Number(digits) / (percent ? 100 : 1);
  if (value <= 1) return value;
  throw new InvalidArgumentError("Give a share such as 0.2 or 20%.");
}

/** `0,2-5`: both ends of a range count. Repeating the option adds to the list. */
export function episodeList(text: string, earlier: number[] = []): number[] {
  const numbers = [...earlier];
  for (const item of text.replace(/^\s*\[(.*)\]\s*$/, "$1").split(",")) {
    const [, first, last = first] = /^\s*(\d{1,15})\s*(?:-\s*(\d{1,15})\s*)?$/.exec(item) ?? [];
    const [from, to] = [Number(first), Number(last)];
    if (!(from <= to) || numbers.length + to - from >= MAX_LISTED) {
      throw new InvalidArgumentError("Give numbers and ascending ranges, such as 0,2-5.");
    }
    for (let number = from; number <= to; number++) numbers.push(number);
  }
  return numbers;
}

/** `5:40`, `5:` or `:-10`, as Python slices. */
export function frameRange(text: string): { start?: number; end?: number } {
  const [whole, start, end] = /^(-?\d{1,15})?:(-?\d{1,15})?$/.exec(text) ?? [];
  if (!whole) throw new InvalidArgumentError("Give a range such as 5:40, 5: or :-10.");
  return { ...(start && { start: Number(start) }), ...(end && { end: Number(end) }) };
}

/** `90s`, `24h` or `7d`, in milliseconds. */
export function duration(text: string): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?)(ms|[smhdw])$/.exec(text) ?? [];
  if (text === "0") return 0;
  if (amount) return Number(amount) * (DURATION_UNITS[unit] ?? 0);
  throw new InvalidArgumentError("Give a time with its unit, such as 90s, 15m, 24h or 7d.");
}

/** `a,b`, where `\,` is a comma in a name. Repeating the option adds to the list. */
export function nameList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(/(?<!\\),/).map((name) => name.replaceAll("\\,", ","))];
}

/** `old=new`. Repeating the option adds a pair. */
export function namePair(text: string, earlier: [string, string][] = []): [string, string][] {
  const [, from, to] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (from && to) return [...earlier, [from, to]];
  throw new InvalidArgumentError("Give the old name and the new, as old=new.");
}
