import { countUpTo, fitsFloat32, type Sorted } from "./sorted.ts";

/** Sorted values that share `weight` equally. A run is never modified, so sketches share them. */
export interface Run {
  readonly values: Sorted;
  readonly weight: number;
  /** At any x, its weight up to x is within this of the weight of the values that it stands for. */
  readonly error: number;
}

export function totalOf(runs: readonly Run[], part: "weight" | "error"): number {
  return runs.reduce((sum, run) => sum + run[part], 0);
}

export function isExact(run: Run): boolean {
  return run.error === 0 && run.weight === run.values.length;
}

export function weightUpTo(runs: readonly Run[], limit: number): number {
  let sum = 0;
  for (const { values, weight } of runs) sum += countUpTo(values, limit) * (weight / values.length);
  return sum;
}

/** The least value up to which the runs weigh at least `target`. It merges nothing. */
export function select(runs: readonly Run[], target: number): number {
  const open = runs.map(({ values }) => ({ values, low: 0, high: values.length }));
  let answer = Number.NaN;
  for (;;) {
    const widest = open.reduce((a, b) => (b.high - b.low > a.high - a.low ? b : a));
    if (widest.high <= widest.low) return answer;
    const pivot = widest.values[(widest.low + widest.high) >>> 1] ?? 0;
    const enough = weightUpTo(runs, pivot) >= target;
    if (enough) answer = pivot;
    for (const range of open) {
      if (enough) range.high = countUpTo(range.values, pivot, true);
      else range.low = countUpTo(range.values, pivot);
    }
  }
}

/** Whether `thin` would lose nothing. */
export function fitsIn(runs: readonly Run[], size: number): boolean {
  const points = runs.reduce((sum, run) => sum + run.values.length, 0);
  return points <= size && (runs.length === 1 || runs.every(isExact));
}

/**
 * One run of at most `size` values for all of `runs`. It cuts their weight into `size` equal steps
 * and keeps the value in the middle of each, which moves no rank by more than half a step.
 */
export function thin(runs: readonly Run[], size: number): Run {
  const lossless = fitsIn(runs, size);
  const [first] = runs;
  if (lossless && first && runs.length === 1) return first;
  const weight = totalOf(runs, "weight");
  const kept = new Float64Array(lossless ? weight : size);
  const step = weight / kept.length;
  if (first && runs.length === 1) {
    const stride = first.values.length / size;
    for (let i = 0; i < size; i++) kept[i] = first.values[Math.floor((i + 0.5) * stride)] ?? 0;
  } else {
    const { values, weights } = mergeAll(runs);
    let at = 0;
    let reached = weights[0] ?? 0;
    for (let i = 0; i < kept.length; i++) {
      while (reached < (i + 0.5) * step && at < values.length - 1) reached += weights[++at] ?? 0;
      kept[i] = values[at] ?? 0;
    }
  }
  const error = totalOf(runs, "error") + (lossless ? 0 : step / 2);
  return { values: fitsFloat32(kept) ? new Float32Array(kept) : kept, weight, error };
}

function mergeAll(runs: readonly Run[]): { values: Float64Array; weights: Float64Array } {
  if (runs.length <= 1) {
    const values = new Float64Array(runs[0]?.values ?? []);
    const each = totalOf(runs, "weight") / values.length;
    return { values, weights: new Float64Array(values.length).fill(each) };
  }
  const { values: left, weights: leftWeights } = mergeAll(runs.slice(0, runs.length >> 1));
  const { values: right, weights: rightWeights } = mergeAll(runs.slice(runs.length >> 1));
  const values = new Float64Array(left.length + right.length);
  const weights = new Float64Array(values.length);
  for (let l = 0, r = 0, at = 0; at < values.length; at++) {
    if (r === right.length || (l < left.length && (left[l] ?? 0) <= (right[r] ?? 0))) {
      values[at] = left[l] ?? 0;
      weights[at] = leftWeights[l++] ?? 0;
    } else {
      values[at] = right[r] ?? 0;
      weights[at] = rightWeights[r++] ?? 0;
    }
  }
  return { values, weights };
}
