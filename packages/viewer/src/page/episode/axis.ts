import type { Line } from "./charts.ts";

/** With the fewest digits that give each tick its own value. */
export function tickLabels(ticks: readonly number[]): string[] {
  const [first = 0, second = first * 2 || 1] = ticks;
  const slack = Math.abs(second - first) / 100;
  const misses = (digits: number) =>
    ticks.some((tick) => Math.abs(Number(tick.toPrecision(digits)) - tick) > slack);
  let digits = 1;
  while (digits < 17 && misses(digits)) digits++;
  const plain = new Intl.NumberFormat("en", {
    notation: digits > 3 ? "standard" : "compact",
    maximumSignificantDigits: digits,
  });
  return ticks.map((tick) => {
    const size = Math.abs(tick);
    if (size < slack) return "0";
    const isExtreme = size < 1e-3 || size >= 1e15;
    return isExtreme ? Number(tick.toPrecision(digits)).toExponential() : plain.format(tick);
  });
}

/** From here on, a value that hardly changes would need too many digits on the axis. */
const LARGE = 1e6;

/**
 * What to draw of a chart's lines. Large values that lie close together, such as clock times, count
 * from an `origin`. Integers are subtracted before they are rounded.
 */
export function plotted(lines: readonly Line[]) {
  let [least, most] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
  for (const { values } of lines) {
    for (const value of values) {
      if (value !== null) [least, most] = [Math.min(least, value), Math.max(most, value)];
    }
  }
  const size = Math.abs(least);
  if (!(size >= LARGE && size <= 2 ** 64 && most - least < size / 1000)) {
    return { series: lines.map(({ values }) => [...values]) };
  }
  const digits = lines[0]?.exact?.find((text) => text !== null);
  const origin = BigInt(digits ?? Math.floor(least));
  const series = lines.map(({ values, exact }) =>
    values.map((value, row) => {
      const text = exact?.[row];
      if (text) return Number(BigInt(text) - origin);
      return value === null ? null : value - Number(origin);
    }),
  );
  return { series, origin };
}
