// Control characters, and the marks that reorder text on screen.
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
const WIDE =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}\uff01-\uff60]/gu;
const SHORT_ESCAPES: Readonly<Record<string, string>> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** One line that a terminal shows as it is: users' text cannot move the cursor or set colours. */
export function printable(text: string): string {
  return text.replace(
    UNPRINTABLE,
    (char) => SHORT_ESCAPES[char] ?? `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** JSON that is safe on a terminal, with integers of any size exact and bytes as base64. */
export function formatJson(value: unknown, indent = 2): string {
  const marker = crypto.randomUUID();
  const text = JSON.stringify(
    value,
    (_, item: unknown) => {
      if (typeof item === "bigint") return `${marker}${item}`;
      if (item instanceof Uint8Array) return Buffer.from(item).toString("base64");
      return item instanceof Map ? Object.fromEntries(item) : item;
    },
    indent,
  );
  return text
    .replace(new RegExp(`"${marker}(-?\\d+)"`, "g"), "$1")
    .split("\n")
    .map(printable)
    .join("\n");
}

function widthOf(text: string): number {
  return [...text.replace(/\p{M}/gu, "")].length + (text.match(WIDE)?.length ?? 0);
}

export type Cell = string | number | bigint;

/** Aligns rows in columns. A column that holds numbers is aligned to the right. */
export function columns(rows: readonly (readonly Cell[])[]): string[] {
  const widths: number[] = [];
  const numeric = new Set<number>();
  const texts = rows.map((row) =>
    row.map((cell, column) => {
      if (typeof cell !== "string") numeric.add(column);
      const text = typeof cell === "string" ? printable(cell) : cell.toLocaleString("en-US");
      widths[column] = Math.max(widths[column] ?? 0, widthOf(text));
      return text;
    }),
  );
  const pad = (text: string, column: number): string => {
    const padding = " ".repeat((widths[column] ?? 0) - widthOf(text));
    return numeric.has(column) ? padding + text : text + padding;
  };
  return texts.map((row) => row.map(pad).join("  ").trimEnd());
}

/** `2026-03-01 14:05`, in the local time zone. */
export function localTime(time: Date): string {
  const shifted = new Date(time.getTime() - time.getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, 16).replace("T", " ");
}

/** A library's field name as `--json` spells it. */
export const snakeCase = (name: string) =>
  name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
