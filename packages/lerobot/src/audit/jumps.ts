import type { Worst } from "./following.ts";
import { framesIn, quantile } from "./robust.ts";

/** The frames at which any of the signals changes. Teleoperation may hold its command between them. */
export function updatesOf(signals: readonly Float64Array[]): number[] {
  const rows = Array.from({ length: signals[0]?.length ?? 0 }, (_, row) => row);
  return rows.filter((row) => row > 0 && signals.some((one) => one[row] !== one[row - 1]));
}

/** The mean of the middle two. */
const middleOf = (a: number, b: number, c: number, d: number) =>
  (a + b + c + d - Math.min(a, b, c, d) - Math.max(a, b, c, d)) / 2;

/**
 * By how much each step differs from those around it, so that speed alone is no jump. `worst` is the
 * largest of these, `usual` the 90th percentile, and `shake` the mean.
 */
export function jumpsOf(signal: Float64Array, updates: readonly number[], fps: number) {
  const steps = new Float64Array(updates).map((row) => (signal[row] ?? 0) - (signal[row - 1] ?? 0));
  const sizes = steps.map((step, at) => {
    const near = (offset: number) => steps[at + offset] ?? steps[at - offset] ?? 0;
    return Math.abs(step - middleOf(near(-2), near(-1), near(1), near(2)));
  });
  let [size, largest, sum] = [0, 0, 0];
  for (let at = 0; at < sizes.length; at++) {
    const own = sizes[at] ?? 0;
    sum += own;
    if (own > size) [size, largest] = [own, updates[at] ?? 0];
  }
  // The way back of a spike belongs to it.
  const rows = updates.filter(
    (row, at) => Math.abs(row - largest) <= framesIn(0.5, fps) && (sizes[at] ?? 0) > size / 2,
  );
  const worst: Worst = { size, start: (rows[0] ?? 1) - 1, end: (rows.at(-1) ?? 0) + 1 };
  return { worst, usual: quantile(sizes, 0.9) || 0, shake: sum / Math.max(1, sizes.length) };
}
