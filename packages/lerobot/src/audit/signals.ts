// An episode's values as one continuous curve for each channel.
import { isValid, itemOf } from "@reelhouse/arrow";
import { itemOffsets, numbersOf } from "@reelhouse/lerobot-folder/model";
import type { Data } from "apache-arrow";
import type { SlotValues } from "../layout/feature-columns.ts";
import type { Channel } from "./channels.ts";

/** How far short of a whole turn a step may be, as a share of it, and still be a wrap. */
const WRAP_SLACK = 0.08;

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

/** An angle that passes ±π, 2π or the same in degrees goes on past it. */
function unwrap(signal: Float64Array): void {
  let [before = 0] = signal;
  let turns = 0;
  for (let row = 1; row < signal.length; row++) {
    const value = signal[row] ?? 0;
    const step = Math.abs(value - before);
    const turn = step > 180 ? 360 : 2 * Math.PI;
    if (step > turn * (1 - WRAP_SLACK) && step <= turn * 1.01) {
      const middle = (value + before) / 2;
      const atSeam = [0, turn / 2].some((centre) => Math.abs(middle - centre) < turn * WRAP_SLACK);
      // A gripper's two commands may lie a turn apart too, but they are whole numbers.
      const isSwitch = turn < 360 && Number.isInteger(value) && Number.isInteger(before);
      if (atSeam && !isSwitch) turns -= Math.sign(value - before) * turn;
    }
    before = value;
    signal[row] = value + turns;
  }
}

function dot(parts: readonly Float64Array[], a: number, b: number): number {
  let sum = 0;
  for (const part of parts) sum += (part[a] ?? 0) * (part[b] ?? 0);
  return sum;
}

/** A rotation has two spellings: `q` and `-q`, or rotation vectors that are a turn apart. */
const ROTATIONS = [
  { width: 4, norm: 1, slack: 0.02, other: () => -1 },
  { width: 3, norm: Math.PI, slack: 0.25, other: (norm: number) => 1 - (2 * Math.PI) / norm },
];

function unflip(parts: readonly Float64Array[], rotation: (typeof ROTATIONS)[number]): void {
  const { norm, slack, other } = rotation;
  const normAt = (row: number) => Math.sqrt(dot(parts, row, row));
  const isRotation = (row: number) => Math.abs(normAt(row) - norm) < slack;
  const length = parts[0]?.length ?? 0;
  const flips = new Set<number>();
  for (let row = 1; row < length; row++) {
    const opposite = dot(parts, row - 1, row) < -0.85 * norm * norm;
    if (opposite && isRotation(row) && isRotation(row - 1)) flips.add(row);
  }
  // A gripper that goes from -1 to 1 beside three small steps is no quaternion.
  const turning = parts.filter((part) => part.some((value) => Math.abs(Math.abs(value) - 1) > 0));
  if (flips.size === 0 || turning.length < parts.length) return;
  if (norm === 1 && parts[0]?.some((_, row) => !isRotation(row))) return;
  for (let row = 0, flipped = false; row < length; row++) {
    if (flips.has(row)) flipped = !flipped;
    const factor = flipped ? other(normAt(row) || 1) : 1;
    for (const part of parts) part[row] = (part[row] ?? 0) * factor;
  }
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
    for (const rotation of ROTATIONS) {
      for (let first = 0; first + rotation.width <= own.length; first++) {
        unflip(own.slice(first, first + rotation.width), rotation);
      }
    }
    signals.push(...own);
  }
  return signals;
}

/** The position that these speeds lead to, in their unit times frames. Slower ones count as 0. */
export function integrated(signal: Float64Array, deadBand = 0): Float64Array {
  let sum = 0;
  return signal.map((value) => {
    if (Math.abs(value) > deadBand) sum += value;
    return sum;
  });
}
