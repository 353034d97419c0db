// When the robot moves, judged from one episode alone. `trim --idle` and `audit` share this.
import type { RowRange } from "@reelhouse/arrow";
import { byFeature, type Channel } from "./channels.ts";
import { type Noise, noiseOf } from "./noise.ts";
import { extremes, featureScale, framesIn, median } from "./robust.ts";
import { integrated } from "./signals.ts";

/** A change is motion from this share of the value's own range, */
const LEAST_SHARE = 0.02;
/** or from so many times its tremble, */
const TREMBLES = 20;
/** but always from this share of its feature's scale. */
const SURE_SHARE = 0.1;
/** A motion goes on while it gains this share of the range within `HORIZON` seconds. */
const LEAST_GAIN = 0.002;
const HORIZON = 0.3;
/** With a given threshold, a range counts as at least this share of the feature's widest. */
const SMALLEST_RANGE = 0.1;

/** Whether it goes one way, as a base that drives all the time does. A tremble goes to and fro. */
function isDirected(signal: Float64Array, { range }: Noise, fps: number): boolean {
  const stride = framesIn(0.2, fps);
  let travel = 0;
  for (let row = stride; row < signal.length; row += stride) {
    travel += Math.abs((signal[row] ?? 0) - (signal[row - stride] ?? 0));
  }
  return travel < 1.5 * range;
}

/** For each channel, the change that is surely motion. */
export function tolerancesOf(
  channels: readonly Channel[],
  signals: readonly Float64Array[],
  noises: readonly Noise[],
  fps: number,
): number[] {
  const ranges = noises.map(({ range }) => range);
  if (noises.every(({ range, band }) => range <= band)) return ranges;
  const scales = byFeature(channels, ranges, featureScale);
  const doubts = noises.map((noise, at) => {
    const directed = isDirected(signals[at] ?? new Float64Array(), noise, fps);
    const tremble = Math.min(TREMBLES * noise.tremble, directed ? noise.range / 2 : Infinity);
    return Math.max(noise.band, tremble);
  });
  return noises.map(({ range, sigma }, at) => {
    // Friction turns a trembling command into a slow drift, which alone looks like motion.
    const command = channels[at]?.command ?? at;
    const isAlike = Math.abs(Math.log((ranges[command] ?? 0) / range)) < 1;
    const doubt = Math.max(doubts[at] ?? 0, isAlike ? (doubts[command] ?? 0) : 0);
    const sure = Math.max(SURE_SHARE * (scales[at] ?? 0), 8 * sigma);
    return Math.max(LEAST_SHARE * range, Math.min(doubt, sure));
  });
}

function smoothed(signal: Float64Array, reach: number): Float64Array {
  return signal.map((_, row) => {
    const [start, end] = [Math.max(0, row - reach), Math.min(signal.length, row + reach + 1)];
    let sum = 0;
    for (let at = start; at < end; at++) sum += signal[at] ?? 0;
    return sum / (end - start);
  });
}

/** Marks each change beyond `tolerance`, from where it began to where it ends, however slowly. */
function markStrokes(signal: Float64Array, tolerance: number, fps: number, moving: Uint8Array) {
  const { range, sigma } = noiseOf(signal, fps);
  const gain = LEAST_GAIN * range;
  const curve = sigma > gain / 2 ? smoothed(signal, framesIn(0.1, fps)) : signal;
  const horizon = framesIn(HORIZON, fps, 2);
  /** Steps from `row` in `direction` for as long as the curve goes on towards `sign`. */
  const follow = (from: number, direction: number, sign: number, limit: number) => {
    let row = from;
    for (let step = 1; step <= horizon && direction * (limit - row) >= step; step++) {
      if (sign * ((curve[row + direction * step] ?? 0) - (curve[row] ?? 0)) <= gain) continue;
      row += direction * step;
      step = 0;
    }
    return row;
  };
  let rest = 0;
  let [low = 0, high = low] = signal.subarray(0, 1);
  for (let row = 1; row < signal.length; row++) {
    const value = signal[row] ?? 0;
    [low, high] = [Math.min(low, value), Math.max(high, value)];
    if (high - low <= tolerance) continue;
    const sign = value === high ? 1 : -1;
    // Noise may hide a slow start's slope, but not that it has left the level of its rest.
    const level = median(curve.subarray(rest, row));
    let start = row - 1;
    while (start > rest && sign * ((curve[start] ?? 0) - level) > Math.max(gain, tolerance / 4))
      start--;
    start = follow(start, -1, -sign, rest);
    rest = follow(row, 1, sign, signal.length - 1);
    moving.fill(1, start + 1, rest + 1);
    row = rest;
    low = high = signal[rest] ?? 0;
  }
}

/** A speed that is near 0 is rest, and any other is motion. */
function positionsOf(channels: readonly Channel[], signals: readonly Float64Array[], fps: number) {
  return signals.flatMap((signal, at) => {
    if (!channels[at]?.isRate || channels[at].grips) return [];
    const { low, high } = extremes(signal);
    const [fastest, { band }] = [Math.max(-low, high), noiseOf(signal, fps)];
    // One that never rests has an offset, or is no speed.
    const deadBand = Math.max(band, fastest / 4);
    return signal.some((value) => Math.abs(value) <= deadBand)
      ? [integrated(signal, deadBand)]
      : [];
  });
}

/**
 * The runs of frames in which nothing moves, in order. Each holds the frame at which the robot came
 * to rest, and that from which it sets off. A run is at least two frames, or the whole episode.
 */
export function stillRuns(
  channels: readonly Channel[],
  signals: readonly Float64Array[],
  tolerances: readonly number[],
  fps: number,
): RowRange[] {
  const length = signals[0]?.length ?? 0;
  // 1 where a frame differs from the one before.
  const moving = new Uint8Array(length);
  for (const [at, signal] of signals.entries()) {
    const tolerance = tolerances[at] ?? 0;
    if (extremes(signal).range > tolerance) markStrokes(signal, tolerance, fps, moving);
  }
  if (!moving.includes(1)) return length > 0 ? [{ start: 0, end: length }] : [];
  for (const position of positionsOf(channels, signals, fps)) {
    for (let row = 1; row < length; row++) if (position[row] !== position[row - 1]) moving[row] = 1;
  }
  const runs: RowRange[] = [];
  for (let start = 0, end = 1; end <= length; end++) {
    if (end < length && !moving[end]) continue;
    if (end - start > 1) runs.push({ start, end });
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
  if (threshold === undefined) {
    const tolerances = tolerancesOf(channels, signals, noises, fps);
    return motionBetween(stillRuns(channels, signals, tolerances, fps), length);
  }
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
