import { type Run, totalOf, weightUpTo } from "./runs.ts";
import { countUpTo } from "./sorted.ts";
import { QUANTILES } from "./stats.ts";

/** The shares of an episode's values that lie below its minimum, its quantiles and its maximum. */
export const KNOT_LEVELS: readonly number[] = [0, ...QUANTILES.values(), 1];

/** What is known of one channel of one episode: a distribution that is linear between knots. */
export interface Curve {
  readonly weight: number;
  /** Finite and ascending, one for each of `KNOT_LEVELS`. */
  readonly knots: readonly number[];
}

function shareUpTo({ knots }: Curve, limit: number): number {
  let above = 0;
  while (above < knots.length && (knots[above] ?? 0) <= limit) above++;
  if (above === 0 || above === knots.length) return above === 0 ? 0 : 1;
  const x = knots[above - 1] ?? 0;
  const y = KNOT_LEVELS[above - 1] ?? 0;
  return y + (((KNOT_LEVELS[above] ?? 0) - y) * (limit - x)) / ((knots[above] ?? 0) - x);
}

/** The least value, from `min` to `max`, up to which the mixture has the share `level`. */
export function mixtureQuantile(
  curves: readonly Curve[],
  runs: readonly Run[],
  level: number,
  [min, max]: readonly [number, number],
): number {
  const target = level * curves.reduce((sum, curve) => sum + curve.weight, totalOf(runs, "weight"));
  const reaches = (limit: number): boolean => {
    let weight = weightUpTo(runs, limit);
    for (const curve of curves) weight += curve.weight * shareUpTo(curve, limit);
    return weight >= target;
  };
  if (reaches(min)) return min;
  let [low, high] = [min, max];
  for (let halvings = 0; halvings < 64; halvings++) {
    const middle = low / 2 + high / 2;
    if (middle <= low || middle >= high) break;
    if (reaches(middle)) high = middle;
    else low = middle;
  }
  return high;
}

/** A run of `size` values at equal steps of the curves' mixture. */
export function runOfCurves(curves: readonly Curve[], size: number): Run {
  const xs = new Float64Array(curves.length * KNOT_LEVELS.length);
  for (const [at, { knots }] of curves.entries()) xs.set(knots, at * KNOT_LEVELS.length);
  xs.sort();
  // A steeper piece counts as a jump: adding and removing its slope would swamp the others'.
  const narrowest = ((xs.at(-1) ?? 0) - (xs[0] ?? 0)) * 1e-9;
  const jumps = new Float64Array(xs.length);
  const bends = new Float64Array(xs.length);
  const add = (to: Float64Array, x: number, amount: number): void => {
    const at = countUpTo(xs, x, true);
    to[at] = (to[at] ?? 0) + amount;
  };
  let weight = 0;
  for (const curve of curves) {
    weight += curve.weight;
    for (let i = 1; i < KNOT_LEVELS.length; i++) {
      const [from, to] = [curve.knots[i - 1] ?? 0, curve.knots[i] ?? 0];
      const mass = curve.weight * ((KNOT_LEVELS[i] ?? 0) - (KNOT_LEVELS[i - 1] ?? 0));
      if (to - from <= narrowest) add(jumps, from, mass);
      else {
        add(bends, from, mass / (to - from));
        add(bends, to, -mass / (to - from));
      }
    }
  }

  const values = new Float64Array(size).fill(xs.at(-1) ?? 0);
  const step = weight / size;
  let [next, reached, slope] = [0, 0, 0];
  for (let at = 0; at < xs.length; at++) {
    const x = xs[at] ?? 0;
    reached += jumps[at] ?? 0;
    slope += bends[at] ?? 0;
    const end = xs[at + 1] ?? x;
    const rise = Math.max(0, slope) * (end - x);
    for (; next < size && (next + 0.5) * step <= reached + rise; next++) {
      const missing = (next + 0.5) * step - reached;
      values[next] = missing <= 0 ? x : Math.min(end, x + missing / slope);
    }
    reached += rise;
  }
  return { values, weight, error: step / 2 };
}
