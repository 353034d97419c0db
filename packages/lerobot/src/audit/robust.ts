// Statistics that a third of bad values does not move far.

/** A normal distribution's standard deviation over its median absolute deviation. */
export const MAD_TO_SIGMA = 1.4826;
/** With fewer values nothing is usual, so nothing is unusual. */
export const FEWEST_PEERS = 3;
/** With fewer values their spread is mostly chance. */
export const ENOUGH_PEERS = 8;
const FEW_PEERS_FACTOR = 1.25;

export const sorted = (values: ArrayLike<number>) => new Float64Array(values).sort();

/** NaN if there are no values. */
export function quantile(values: ArrayLike<number>, share: number): number {
  const order = sorted(values);
  const at = share * (order.length - 1);
  const low = order[Math.floor(at)] ?? Number.NaN;
  return low + ((order[Math.ceil(at)] ?? low) - low) * (at % 1);
}

export const median = (values: ArrayLike<number>) => quantile(values, 0.5);

export function extremes(values: ArrayLike<number>, start = 0, end = values.length) {
  let low = Number.POSITIVE_INFINITY;
  let high = Number.NEGATIVE_INFINITY;
  for (let at = start; at < end; at++) {
    const value = values[at] ?? 0;
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return { low, high, range: Math.max(0, high - low) };
}

/**
 * How many times their median a value must be to stand out from these: `deviations` of their
 * logarithms, from `least` to `most`. Values below `floor` count as `floor`.
 */
export function outlyingFactor(
  values: readonly number[],
  { least, most = Number.POSITIVE_INFINITY, deviations, floor = Number.MIN_VALUE }: Fence,
): number {
  if (values.length < FEWEST_PEERS) return Number.POSITIVE_INFINITY;
  if (values.length < ENOUGH_PEERS) return least * FEW_PEERS_FACTOR;
  const logs = values.map((value) => Math.log(Math.max(value, floor)));
  const middle = median(logs);
  const spread = MAD_TO_SIGMA * median(logs.map((log) => Math.abs(log - middle)));
  return Math.max(least, Math.min(most, Math.exp(deviations * spread)));
}

export interface Fence {
  readonly least: number;
  readonly most?: number;
  readonly deviations: number;
  readonly floor?: number;
}

/** The value above which one stands out from these. */
export function upperFence(values: readonly number[], fence: Fence): number {
  const factor = outlyingFactor(values, fence);
  return Number.isFinite(factor) ? factor * median(values) : factor;
}

/** Pearson's, of `a[t]` and `b[t + lag]`. It is 0 if either is constant. */
export function correlation(a: Float64Array, b: Float64Array, lag: number): number {
  const count = Math.min(a.length, b.length - lag);
  let [sumA, sumB, aa, bb, ab] = [0, 0, 0, 0, 0];
  for (let at = 0; at < count; at++) {
    const x = (a[at] ?? 0) - (a[0] ?? 0);
    const y = (b[at + lag] ?? 0) - (b[lag] ?? 0);
    sumA += x;
    sumB += y;
    aa += x * x;
    bb += y * y;
    ab += x * y;
  }
  const spread = (count * aa - sumA * sumA) * (count * bb - sumB * sumB);
  return spread > 0 ? (count * ab - sumA * sumB) / Math.sqrt(spread) : 0;
}

/** The size of a feature's motion: its third widest range, as a gripper or two may have other units. */
export function featureScale(ranges: readonly number[]): number {
  const moving = sorted(ranges.filter((range) => range > 0)).reverse();
  return moving[Math.min(2, (moving.length - 1) >> 1)] ?? 0;
}

/** So many seconds in frames, and at least `least`. */
export const framesIn = (seconds: number, fps: number, least = 1) =>
  Math.max(least, Math.round(seconds * fps));
