// An episode's values as one continuous curve for each channel.
import { isValid, itemOf } from "@reelhouse/arrow";
import { itemOffsets, numbersOf } from "@reelhouse/lerobot-folder/model";
import type { Data } from "apache-arrow";
import type { SlotValues } from "../layout/feature-columns.ts";
import type { Channel } from "./channels.ts";
import { extremes, median, quantile } from "./robust.ts";

/** How far short of a whole turn a step may be, as a share of it, and still be a wrap. */
const WRAP_SLACK = 0.15;
const NEIGHBOURS = 6;

/** A column's values row by row, `width` to a row. `absent` stands for a null. */
export function matrixOf(data: Data, absent: number): { values: Float64Array; width: number } {
  const [items] = data.children;
  if (!itemOf(data.type) || !items) {
    const values = numbersOf(data);
    const filled = () => values.map((value, row) => (isValid(data, row) ? value : absent));
    return { values: data.nullCount > 0 ? filled() : values, width: 1 };
  }
  const [inner, at] = [matrixOf(items, absent), itemOffsets(data)];
  const rows = Array.from({ length: data.length }, (_, row) => row).filter((row) =>
    isValid(data, row),
  );
  const width = rows.reduce((most, row) => Math.max(most, at(row + 1) - at(row)), 0) * inner.width;
  const values = new Float64Array(data.length * width).fill(absent);
  for (const row of rows) {
    values.set(
      inner.values.subarray(at(row) * inner.width, at(row + 1) * inner.width),
      row * width,
    );
  }
  return { values, width };
}

/** A value that is not finite repeats the last one that is. */
function finiteColumn({ values, width }: ReturnType<typeof matrixOf>, axis: number, rows: number) {
  const signal = new Float64Array(rows);
  if (axis >= width) return signal;
  for (let row = 0; row < rows; row++) signal[row] = values[row * width + axis] ?? 0;
  let last = signal.find(Number.isFinite) ?? 0;
  for (let row = 0; row < rows; row++) {
    const value = signal[row] ?? 0;
    if (Number.isFinite(value)) last = value;
    else signal[row] = last;
  }
  return signal;
}

/** The whole turn that lies between two readings of one angle, on either side of its seam; else 0. */
export function turnBetween(from: number, to: number): number {
  const step = Math.abs(to - from);
  const turn = step > 180 ? 360 : 2 * Math.PI;
  if (step < turn * (1 - WRAP_SLACK) || step > turn * 1.001) return 0;
  const middle = (from + to) / 2;
  const atSeam = [0, turn / 2].some((centre) => Math.abs(middle - centre) < turn * WRAP_SLACK);
  return atSeam ? Math.sign(to - from) * turn : 0;
}

/** An angle that passes ±π, 2π or the same in degrees goes on past it. */
function unwrap(signal: Float64Array): void {
  const { range } = extremes(signal);
  if (range < 2 * Math.PI * (1 - WRAP_SLACK)) return;
  const turns = signal.map((value, row) => turnBetween(signal[row - 1] ?? value, value));
  const steps = signal.map((value, row) => Math.abs(value - (signal[row - 1] ?? value)));
  let sum = 0;
  for (let row = 1; row < signal.length; row++) {
    const turn = turns[row] ?? 0;
    if (turn !== 0) {
      // What is left of the step must be like the steps around it. Of a switch's, it is not.
      const [start, end] = [Math.max(0, row - NEIGHBOURS), row + NEIGHBOURS];
      const near = steps.slice(start, end).map((step, at) => (turns[start + at] ? 0 : step));
      const rest = Math.abs(turn) - (steps[row] ?? 0);
      if (rest <= 4 * extremes(near).high + Math.abs(turn) / 50) sum += turn;
    }
    signal[row] = (signal[row] ?? 0) - sum;
  }
}

function dot(parts: readonly Float64Array[], a: number, b: number): number {
  let sum = 0;
  for (const part of parts) sum += (part[a] ?? 0) * (part[b] ?? 0);
  return sum;
}

/** Each rotation has two spellings: `q` and `-q`, or rotation vectors that are a turn apart. */
function unflip(parts: readonly Float64Array[], norm: number, other: (norm: number) => number) {
  const length = parts[0]?.length ?? 0;
  const normAt = (row: number) => Math.sqrt(dot(parts, row, row));
  const isNear = (row: number) => Math.abs(normAt(row) / norm - 1) < 0.08;
  const flips = new Set<number>();
  for (let row = 1; row < length; row++) {
    const opposite = dot(parts, row - 1, row) < -0.8 * norm * norm;
    if (opposite && isNear(row) && isNear(row - 1)) flips.add(row);
  }
  // A gripper that goes from -1 to 1 beside some small values is no rotation.
  const isSwitch = (part: Float64Array) =>
    part.every((value) => Math.abs(value) === Math.abs(part[0] ?? 0));
  if (flips.size === 0 || parts.some((part) => isSwitch(part) && part[0] !== 0)) return;
  for (let row = 0, flipped = false; row < length; row++) {
    if (flips.has(row)) flipped = !flipped;
    const factor = flipped ? other(normAt(row) || 1) : 1;
    for (const part of parts) part[row] = (part[row] ?? 0) * factor;
  }
}

const windowsOf = (signals: readonly Float64Array[], width: number) =>
  signals.slice(width - 1).map((_, first) => signals.slice(first, first + width));

/** Each four neighbours that have the norm 1. Of those that overlap, the nearest to it. */
function quaternionsAmong(signals: readonly Float64Array[]): Float64Array[][] {
  const rows = Array.from({ length: Math.ceil((signals[0]?.length ?? 0) / 4) }, (_, at) => 4 * at);
  const errorOf = (parts: Float64Array[]) =>
    quantile(
      rows.map((row) => Math.abs(dot(parts, row, row) - 1)),
      0.9,
    );
  const best = windowsOf(signals, 4)
    .map((parts) => ({ parts, error: errorOf(parts) }))
    .filter(({ error }) => error < 0.04)
    .sort((a, b) => a.error - b.error)
    .map(({ parts }) => parts);
  const overlap = (a: Float64Array[], b: Float64Array[]) => a.some((part) => b.includes(part));
  return best.filter((parts, at) => !best.slice(0, at).some((other) => overlap(parts, other)));
}

/** Each channel's values, without gaps, wraps of angles or flips of rotations. */
export function signalsOf(channels: readonly Channel[], values: SlotValues, length: number) {
  const signals: Float64Array[] = [];
  for (const feature of new Set(channels.map((channel) => channel.feature))) {
    const data = values.get(feature);
    const matrix = data ? matrixOf(data, Number.NaN) : { values: new Float64Array(), width: 0 };
    const own = channels
      .filter((channel) => channel.feature === feature)
      .map(({ dimension }) => finiteColumn(matrix, dimension, length));
    for (const signal of own) unwrap(signal);
    for (const parts of quaternionsAmong(own)) {
      unflip(parts, 1, () => -1);
      // So that episodes, and a command and its state, spell it alike.
      const { low, high } = extremes(parts.map(median));
      if (-low > high) for (const part of parts) part.set(part.map((value) => -value));
    }
    for (const parts of windowsOf(own, 3))
      unflip(parts, Math.PI, (norm) => 1 - (2 * Math.PI) / norm);
    signals.push(...own);
  }
  return signals;
}
