// When the robot moves, judged from one episode alone. `trim --idle` and `audit` share this.
import type { RowRange } from "@reelhouse/arrow";
import { byFeature, type Channel } from "./channels.ts";
import { type Noise, noiseOf, smoothed, unsteadinessOf } from "./noise.ts";
import { extremes, featureScale, framesIn, median, quantile } from "./robust.ts";

/** A change is motion from this share of the value's own range, */
const LEAST_SHARE = 0.02;
/** and from so many times its tremble, */
const TREMBLES = 15;
/** but always from this share of its feature's scale. */
const SURE_SHARE = 0.1;
/** A value with less than this share of that scale is an unused joint, or has another unit. */
const MINOR_SHARE = 0.25;
/** One that covers so many times its waver moves cleanly. Below the second number it only wanders. */
const CLEAN_WAVERS = 60;
const AIMLESS_WAVERS = 30;
/** No trembling joint is as small beside that scale. */
const OTHER_UNIT_SHARE = 1 / 80;
/** So many wandering values are an unused arm or hand. A change must exceed their usual range by that factor. */
const FEWEST_WANDERING = 3;
const WANDER_FACTOR = 1.4;
/** A motion goes on while it gains this share of the range in `HORIZON` seconds, */
const LEAST_GAIN = 0.001;
/** and so many times its unsteadiness at rest, up to a share of the doubt. */
const UNSTEADY_GAIN = 8;
const MOST_GAIN = 0.7;
const HORIZON = 0.3;
const LONG_HORIZON = 1.2;
/** With a given threshold, a range counts as at least this share of the feature's widest. */
const SMALLEST_RANGE = 0.1;

/** A state's command, if that seems to have the same unit. */
function commandOf(channels: readonly Channel[], noises: readonly Noise[], at: number) {
  const command = channels[at]?.command;
  const ratio = (noises[command ?? -1]?.range ?? 0) / (noises[at]?.range ?? 0);
  return ratio > 0.5 && ratio < 5 ? command : undefined;
}

/** For each channel, the change that its noise and tremble might explain. */
export function doubtsOf(channels: readonly Channel[], noises: readonly Noise[]): number[] {
  const ranges = noises.map(({ range }) => range);
  if (noises.every(({ range, band }) => range <= band)) return ranges;
  const scales = byFeature(channels, ranges, featureScale);
  const isMajor = (at: number) => (ranges[at] ?? 0) >= MINOR_SHARE * (scales[at] ?? 0);
  const trembles = noises.map(({ tremble, band }) => Math.max(TREMBLES * tremble, band));
  // An unsteady hand shakes all that it moves, also where a drift or a joint's stop hides that.
  const groups = channels.map((one) =>
    one.isFinger ? { ...one, feature: `${one.feature} fingers` } : one,
  );
  const shared = byFeature(
    groups,
    trembles.map((tremble, at) => (ranges[at] ? tremble : Number.NaN)),
    (all) => quantile(all.filter(Number.isFinite), 0.75) || 0,
  );
  const wandered = byFeature(
    groups,
    noises.map(({ range, waver }, at) =>
      !isMajor(at) && range < AIMLESS_WAVERS * waver ? range : 0,
    ),
    (all) => {
      const wandering = all.filter(Boolean);
      return wandering.length < FEWEST_WANDERING ? 0 : WANDER_FACTOR * median(wandering);
    },
  );
  const own = noises.map(({ range, band, waver, isOpenOrShut }, at) => {
    // A small value that moves cleanly has another unit: a gripper or a base in metres.
    const [tremble = 0, grips] = [trembles[at], channels[at]?.grips];
    const isTiny = range < OTHER_UNIT_SHARE * (scales[at] ?? 0);
    const isClean = range > (isTiny ? AIMLESS_WAVERS : CLEAN_WAVERS) * waver && band < range / 7;
    const isGripper = (grips && !channels[at]?.isFinger) || isOpenOrShut;
    const isApart = !isMajor(at) && (isClean || (isGripper && tremble < 0.7 * range));
    return isApart ? tremble : Math.max(tremble, shared[at] ?? 0, wandered[at] ?? 0);
  });
  return noises.map(({ sigma, range }, at) => {
    // Friction turns a trembling command into a slow drift, which alone looks like motion.
    const command = commandOf(channels, noises, at) ?? at;
    const doubt = Math.max(own[at] ?? 0, own[command] ?? 0);
    const scale = scales[at] ?? 0;
    const sure = isMajor(at) ? SURE_SHARE * Math.max(scale, range) : MINOR_SHARE * scale;
    return Math.min(doubt, Math.max(sure, 8 * sigma));
  });
}

interface Watched {
  readonly signal: Float64Array;
  readonly noise: Noise;
  readonly doubt: number;
  /** Only a brisk change counts: its command shows a slow one, or it is a finger that fidgets. */
  readonly mayDrift: boolean;
}

/** Marks each change that is surely motion, from where it began to where it ends, however slowly. */
function markStrokes({ signal, noise, doubt, mayDrift }: Watched, fps: number, moving: Uint8Array) {
  const tolerance = Math.max(doubt, LEAST_SHARE * noise.range);
  if (noise.range <= tolerance) return;
  const leastGain = LEAST_GAIN * noise.range;
  const mostGain = doubt > 1.5 * noise.band ? MOST_GAIN * doubt : 0;
  const curve = noise.sigma > leastGain / 3 ? smoothed(signal, fps) : signal;
  const [horizon, longHorizon] = [framesIn(HORIZON, fps, 2), framesIn(LONG_HORIZON, fps)];
  let rest = 0;
  /** Steps from `row` in `direction` for as long as the curve goes on towards `sign`. */
  const follow = (from: number, direction: number, sign: number, gain: number) => {
    let row = from;
    const limit = direction < 0 ? rest : signal.length - 1;
    for (let step = 1; step <= horizon && direction * (limit - row) >= step; step++) {
      if (sign * ((curve[row + direction * step] ?? 0) - (curve[row] ?? 0)) <= gain) continue;
      row += direction * step;
      step = 0;
    }
    return row;
  };
  let [low = 0, high = low] = signal.subarray(0, 1);
  for (let row = 1; row < signal.length; row++) {
    const value = signal[row] ?? 0;
    low = Math.min(low, value);
    high = Math.max(high, value);
    if (high - low <= tolerance) continue;
    const sign = value === high ? 1 : -1;
    const resting = curve.subarray(rest, row);
    const unsteady = mayDrift || !mostGain ? doubt : UNSTEADY_GAIN * unsteadinessOf(resting, fps);
    const gain = Math.max(leastGain, noise.sigma, Math.min(unsteady, mostGain));
    // Noise may hide a slow start's slope, but not that it has left the level of its rest.
    const level = median(resting);
    let start = row - 1;
    for (; start > rest; start--) {
      const [here = 0, earlier = 0] = [curve[start], curve[Math.max(rest, start - longHorizon)]];
      if (sign * (here - level) <= gain || sign * (here - earlier) <= gain) break;
    }
    start = follow(start, -1, -sign, gain);
    rest = follow(row, 1, sign, gain);
    moving.fill(1, start + 1, rest + 1);
    row = rest;
    low = high = signal[rest] ?? 0;
  }
}

/** Marks where a speed is far from 0: a base that drives at an even pace changes no value. */
function markSpeed(signal: Float64Array, doubt: number, moving: Uint8Array): void {
  const { low, high } = extremes(signal);
  const slow = Math.max(doubt, Math.max(-low, high) / 4);
  // One that never rests has an offset, or is no speed.
  if (signal.every((value) => Math.abs(value) > slow)) return;
  for (const [row, value] of signal.entries()) if (Math.abs(value) > slow) moving[row] = 1;
}

/**
 * The runs of frames in which nothing moves, in order. Each holds the frame at which the robot came
 * to rest, and that from which it sets off. A run is at least two frames, or the whole episode.
 */
export function stillRuns(
  channels: readonly Channel[],
  signals: readonly Float64Array[],
  noises: readonly Noise[],
  fps: number,
): RowRange[] {
  const length = signals[0]?.length ?? 0;
  // 1 where a frame differs from the one before.
  const moving = new Uint8Array(length);
  const doubts = doubtsOf(channels, noises);
  for (const [at, { isRate, grips, isFinger }] of channels.entries()) {
    const [signal, doubt = 0] = [signals[at] as Float64Array, doubts[at]];
    const mayDrift = isFinger || commandOf(channels, noises, at) !== undefined;
    markStrokes({ signal, noise: noises[at] as Noise, doubt, mayDrift }, fps, moving);
    if (isRate && !grips) markSpeed(signal, doubt, moving);
  }
  const runs: RowRange[] = [];
  for (let start = 0, end = 1; end <= length; end++) {
    if (end < length && !moving[end]) continue;
    if (end - start > 1 || length === 1) runs.push({ start, end });
    start = end;
  }
  return runs;
}

/** From the last frame before any motion to the first after all of it; none if nothing moves. */
export function motionBetween(still: readonly RowRange[], length: number): RowRange | undefined {
  const [first, last] = [still[0], still.at(-1)];
  if (first && first.end - first.start === length) return undefined;
  return {
    start: first?.start === 0 ? first.end - 1 : 0,
    end: last?.end === length ? last.start + 1 : length,
  };
}

/**
 * The motion of one episode. With `threshold`, a frame is still while each value is within that
 * share of its range of the first frame's, or the last's.
 */
export function motionOf(
  channels: readonly Channel[],
  signals: readonly Float64Array[],
  fps: number,
  threshold: number | undefined,
): RowRange | undefined {
  const length = signals[0]?.length ?? 0;
  const noises = signals.map((signal) => noiseOf(signal, fps));
  if (threshold === undefined)
    return motionBetween(stillRuns(channels, signals, noises, fps), length);
  const ranges = noises.map(({ range }) => range);
  const floors = byFeature(channels, ranges, (own) => SMALLEST_RANGE * extremes(own).high);
  const differ = (a: number, b: number) =>
    signals.some(
      (signal, at) =>
        Math.abs((signal[a] ?? 0) - (signal[b] ?? 0)) >
        threshold * Math.max(ranges[at] ?? 0, floors[at] ?? 0),
    );
  const last = length - 1;
  let [start, end] = [0, last];
  while (start < last && !differ(start + 1, 0)) start++;
  while (end > 0 && !differ(end - 1, last)) end--;
  return start < end ? { start, end: end + 1 } : undefined;
}

/** How many frames of `range` lie in none of the runs. */
export function movingFrames(still: readonly RowRange[], { start, end }: RowRange): number {
  return still.reduce((rest, run) => rest - overlapOf(run, { start, end }), end - start);
}

export const overlapOf = (a: RowRange, b: RowRange) =>
  Math.max(0, Math.min(a.end, b.end) - Math.max(a.start, b.start));
