const whole = new Intl.NumberFormat("en");
const moment = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const grouped = (number: number) => whole.format(number);

export const dateTime = (iso: string) => moment.format(new Date(iso));

export const capitalised = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

/** A reading in a few characters, whose width stays calm while it plays. */
export function reading(value: number | null | undefined): string {
  if (value === null || value === undefined) return "–";
  const size = Math.abs(value);
  if (Number.isSafeInteger(value)) return String(value);
  if (size >= 1e15 || size < 1e-4) return value.toExponential(1);
  if (size >= 1e6) return value.toFixed(3);
  return value.toFixed(size >= 100 ? 1 : size >= 10 ? 2 : 3);
}

export const cameraLabel = (name: string) => name.replace(/^observation\.(images\.)?/, "");

/** `ACTION_JUMP` as `Action jump`. */
export const flagLabel = (code: string) => capitalised(code.toLowerCase().replaceAll("_", " "));

/** The frames from `start` up to, and without, `end`. */
export const frameRange = ({ start, end }: { start: number; end: number }) =>
  end - start === 1 ? `frame ${start}` : `frames ${start}–${end - 1}`;

const DECIMAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

/** A number as people type it: `1,000`, `1 000`, `0,5`. It is NaN unless all of the text is one. */
export function typedNumber(text: string): number {
  const bare = text.trim().replace(/(?<=\d)[\s_'’](?=\d{3})/g, "");
  const isGrouped = /^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(bare);
  const plain = isGrouped ? bare.replaceAll(",", "") : bare.replace(",", ".");
  return DECIMAL.test(plain) ? Number(plain) : Number.NaN;
}

/** The same for a count, where `1.000` is a thousand too. */
export function typedCount(text: string): number {
  const isGrouped = /^[1-9]\d{0,2}(\.\d{3})+$/.test(text.trim());
  const number = typedNumber(isGrouped ? text.replaceAll(".", "") : text);
  return Number.isInteger(number) && number >= 0 ? number : Number.NaN;
}
