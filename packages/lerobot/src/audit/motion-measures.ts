// What one episode's rows say, whatever dataset it is in.
import { createHash } from "node:crypto";
import type { RowRange } from "@reelhouse/arrow";
import type { SlotValues } from "../layout/feature-columns.ts";
import type { Channel } from "./channels.ts";
import { followingOf, type Worst } from "./following.ts";
import { doubtsOf, motionBetween, stillRuns } from "./idle.ts";
import { jumpsOf, updatesOf } from "./jumps.ts";
import { sketchOf } from "./min-hash.ts";
import { type Noise, noiseOf } from "./noise.ts";
import { extremes, framesIn, sorted } from "./robust.ts";
import { matrixOf, signalsOf } from "./signals.ts";

/** Where each measure lies among a channel's numbers. A `Worst` takes three. */
const PLACES = {
  /** Its range, without spikes. */
  spread: 0,
  band: 1,
  /** The change that its noise and tremble might explain. */
  doubt: 2,
  /** 1 if it holds two or three values and no others, as a binary gripper does. */
  isSwitch: 3,
  usualJump: 4,
  /** The median of its distance from its command. */
  offset: 5,
  fit: 6,
  rateFit: 7,
  rateRange: 8,
  /** 1 if its feature has no value in the episode. */
  isAbsent: 9,
  jump: 10,
  gap: 13,
  stall: 16,
  rateStall: 19,
  first: 22,
  spike: 23,
  shake: 26,
} as const;
const NUMBERS = 29;
/** A path is a channel's mean in each of so many equal parts of the episode. */
export const PATH_PARTS = 8;

type Stretch = "jump" | "spike" | "shake" | "gap" | "stall" | "rateStall";
export type Measure = keyof typeof PLACES;

export interface NotFinite extends RowRange {
  readonly feature: string;
  /** The first that has such a value. */
  readonly dimension: number;
  readonly frames: number;
}

export interface MotionMeasures {
  /** Read them with `measureOf` and `worstOf`. One array keeps many episodes small. */
  readonly numbers: Float32Array;
  /** Each channel's path, between the still start and end. */
  readonly paths: Float32Array;
  /** The same with them, which noise cannot shift. */
  readonly wholePaths: Float32Array;
  readonly still: readonly RowRange[];
  /** Equal for the same actions and states. */
  readonly digest: string;
  /** Of the rows between the still start and end. */
  readonly sketch: Int32Array;
  readonly notFinite: readonly NotFinite[];
  readonly notFiniteFrames: number;
}

export const measureOf = ({ numbers }: MotionMeasures, channel: number, measure: Measure) =>
  numbers[channel * NUMBERS + PLACES[measure]] ?? 0;

export function worstOf({ numbers }: MotionMeasures, channel: number, stretch: Stretch): Worst {
  const [size = 0, start = 0, end = 0] = numbers.subarray(channel * NUMBERS + PLACES[stretch]);
  return { size, start, end };
}

function notFiniteIn(values: SlotValues, length: number) {
  const bad = new Uint8Array(length);
  const notFinite: NotFinite[] = [];
  for (const [feature, data] of values) {
    const { values: all, width } = matrixOf(data, 0);
    let [first, last, frames] = [-1, -1, 0];
    for (let at = 0; at < all.length; at++) {
      if (Number.isFinite(all[at])) continue;
      const row = Math.floor(at / width);
      if (first < 0) first = at;
      if (row > last) frames++;
      last = row;
      bad[row] = 1;
    }
    if (frames === 0) continue;
    const start = Math.floor(first / width);
    notFinite.push({ feature, dimension: first % width, frames, start, end: last + 1 });
  }
  return { notFinite, notFiniteFrames: bad.reduce((sum, one) => sum + one, 0) };
}

function levelsOf(signal: Float64Array, fps: number) {
  const order = sorted(signal);
  const spikes = Math.min(framesIn(0.15, fps, 3), order.length >> 3);
  const spread = (order.at(-1 - spikes) ?? 0) - (order[spikes] ?? 0);
  const levels = order.reduce(
    (count, value, at) => count + Number(at === 0 || value !== order[at - 1]),
    0,
  );
  const isSwitch = levels <= 3 && spread > 0 && spread === extremes(order).range;
  return { spread, isSwitch: Number(isSwitch) };
}

function pathOf(signal: Float64Array, { start, end }: RowRange): number[] {
  return Array.from({ length: PATH_PARTS }, (_, part) => {
    const from = start + Math.floor((part * (end - start)) / PATH_PARTS);
    const to = Math.max(from + 1, start + Math.floor(((part + 1) * (end - start)) / PATH_PARTS));
    return signal.subarray(from, to).reduce((sum, value) => sum + value, 0) / (to - from);
  });
}

/** `values` has the features of `channels`, and any others that may hold a NaN. */
export function measureMotion(
  channels: readonly Channel[],
  values: SlotValues,
  length: number,
  fps: number,
): MotionMeasures {
  const signals = signalsOf(channels, values, length);
  const noises = signals.map((signal) => noiseOf(signal, fps));
  const doubts = doubtsOf(channels, noises);
  const still = stillRuns(channels, signals, noises, fps);
  const motion = motionBetween(still, length) ?? { start: 0, end: length };
  const updates = updatesOf(signals.filter((_, at) => channels[at]?.isAction));
  const numbers = new Float32Array(channels.length * NUMBERS);
  const paths = new Float32Array(channels.length * PATH_PARTS);
  const wholePaths = paths.slice();
  const digest = createHash("sha256");

  for (const [at, { feature, isAction, command, grips }] of channels.entries()) {
    const [signal, noise] = [signals[at] as Float64Array, noises[at] as Noise];
    const put = (measures: Partial<Record<Measure, number | Worst>>) => {
      for (const [name, value] of Object.entries(measures)) {
        const parts = typeof value === "number" ? [value] : [value.size, value.start, value.end];
        numbers.set(parts, at * NUMBERS + PLACES[name as Measure]);
      }
    };
    put({
      ...levelsOf(signal, fps),
      isAbsent: Number(values.get(feature)?.nullCount === length),
      first: signal[0] ?? 0,
      band: noise.band,
      doubt: doubts[at] ?? 0,
    });
    if (isAction) {
      const { worst, spike, usual, shake } = jumpsOf(signal, updates, fps);
      put({ jump: worst, spike, usualJump: usual, shake });
    }
    const commanded = command !== undefined && signals[command];
    if (commanded) {
      put(followingOf(signal, commanded, noise, grips || !!noises[command]?.isOpenOrShut, fps));
    }
    paths.set(pathOf(signal, motion), at * PATH_PARTS);
    wholePaths.set(pathOf(signal, { start: 0, end: length }), at * PATH_PARTS);
    digest.update(signal);
  }
  const short = digest.digest("base64").slice(0, 22);
  const sketch = sketchOf(signals, motion);
  return {
    numbers,
    paths,
    wholePaths,
    still,
    sketch,
    digest: short,
    ...notFiniteIn(values, length),
  };
}
