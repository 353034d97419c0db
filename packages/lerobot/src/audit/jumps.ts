import type { Worst } from "./following.ts";
import { extremes, framesIn, median, quantile } from "./robust.ts";

/** The frames at which any of the signals changes. Teleoperation may hold its command between them. */
export function updatesOf(signals: readonly Float64Array[]): number[] {
  const rows = Array.from({ length: signals[0]?.length ?? 0 }, (_, row) => row);
  return rows.filter((row) => row > 0 && signals.some((one) => one[row] !== one[row - 1]));
}

/** The mean of the middle two. */
const middleOf = (a: number, b: number, c: number, d: number) =>
  (a + b + c + d - Math.min(a, b, c, d) - Math.max(a, b, c, d)) / 2;

/** A spike comes back within so many seconds. */
const SPIKE_TIME = 0.2;

/** The largest excursion that comes straight back. A leader that catches up makes steps, but none of these. */
function spikeOf(surprises: Float64Array, updates: readonly number[], fps: number): Worst {
  const steps = framesIn(SPIKE_TIME, fps);
  let spike = { size: 0, start: 0, end: 0 };
  for (let at = 0; at < surprises.length; at++) {
    const out = surprises[at] ?? 0;
    for (let back = at + 1; back <= at + steps && Math.abs(out) > spike.size; back++) {
      const size = Math.min(Math.abs(out), -Math.sign(out) * (surprises[back] ?? 0));
      if (size > spike.size) {
        spike = { size, start: (updates[at] ?? 1) - 1, end: (updates[back] ?? 0) + 1 };
      }
    }
  }
  return spike;
}

/** The seconds for which a shake lasts. */
const SHAKE_TIME = 1.5;

/** The stretch in which the usual step is the most surprising. */
function shakeOf(sizes: Float64Array, updates: readonly number[], fps: number): Worst {
  const window = Math.min(sizes.length, framesIn(SHAKE_TIME, fps, 15));
  const hop = Math.max(1, window >> 2);
  const levels: number[] = [];
  for (let at = 0; at + window <= sizes.length; at += hop) {
    levels.push(median(sizes.subarray(at, at + window)) || 0);
  }
  const size = extremes(levels).high;
  let [first, last] = [levels.indexOf(size), levels.indexOf(size)];
  while ((levels[first - 1] ?? 0) > size / 3) first--;
  while ((levels[last + 1] ?? 0) > size / 3) last++;
  const end = last === levels.length - 1 ? updates.at(-1) : updates[last * hop + window - 1];
  return { size, start: (updates[first * hop] ?? 1) - 1, end: (end ?? 0) + 1 };
}

/**
 * By how much each step differs from those around it, so that speed alone is no jump. `worst` is the
 * largest of these, and `usual` the 90th percentile.
 */
export function jumpsOf(signal: Float64Array, updates: readonly number[], fps: number) {
  const steps = new Float64Array(updates).map((row) => (signal[row] ?? 0) - (signal[row - 1] ?? 0));
  const surprises = steps.map((step, at) => {
    const near = (offset: number) => steps[at + offset] ?? steps[at - offset] ?? 0;
    return step - middleOf(near(-2), near(-1), near(1), near(2));
  });
  const sizes = surprises.map(Math.abs);
  let [size, largest] = [0, 0];
  for (let at = 0; at < sizes.length; at++) {
    const own = sizes[at] ?? 0;
    if (own > size) [size, largest] = [own, updates[at] ?? 0];
  }
  // The way back of a spike belongs to it.
  const rows = updates.filter(
    (row, at) => Math.abs(row - largest) <= framesIn(0.5, fps) && (sizes[at] ?? 0) > size / 2,
  );
  const worst: Worst = { size, start: (rows[0] ?? 1) - 1, end: (rows.at(-1) ?? 0) + 1 };
  const [usual, shake] = [quantile(sizes, 0.9) || 0, shakeOf(sizes, updates, fps)];
  return { worst, spike: spikeOf(surprises, updates, fps), usual, shake };
}
