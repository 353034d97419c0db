// How a joint's state answers its command, in one episode.
import type { RowRange } from "@reelhouse/arrow";
import type { Noise } from "./noise.ts";
import { correlation, extremes, framesIn, median, sorted } from "./robust.ts";
import { turnBetween } from "./signals.ts";

/** The seconds by which any joint may be late. More is judged against the other episodes. */
const LAG = 0.25;
const USUAL_LAG = 0.1;
/** A fault lasts at least so many seconds. */
const LASTING = 0.3;

/** The worst stretch of some kind, and its size in the command's unit. */
export interface Worst extends RowRange {
  readonly size: number;
}

const NONE: Worst = { size: 0, start: 0, end: 0 };

/** The position that these speeds lead to, in their unit times frames. */
function integrated(speeds: Float64Array): Float64Array {
  const positions = speeds.slice();
  for (let row = 1; row < speeds.length; row++) {
    positions[row] = (positions[row - 1] ?? 0) + (speeds[row] ?? 0);
  }
  return positions;
}

/** The direction in which the state last moved, at each frame; 0 before it has. */
function headings(state: Float64Array, { range, band }: Noise): Float64Array {
  const step = Math.max(band, range / 10);
  let [turn = 0] = state;
  let heading = 0;
  return state.map((value) => {
    if (Math.abs(value - turn) > step) heading = Math.sign(value - turn);
    if (heading * (value - turn) > 0) turn = value;
    return heading;
  });
}

/** At each frame, the distance of the state from all that was lately commanded. */
function gapsOf(state: Float64Array, command: Float64Array, fps: number, pushes?: Float64Array) {
  const lag = framesIn(LAG, fps, 2);
  const turn = turnBetween(state[0] ?? 0, command[0] ?? 0);
  return state.map((reading, row) => {
    const value = reading + turn;
    const { low, high } = extremes(
      command,
      Math.max(0, row - lag),
      Math.min(state.length, row + 2),
    );
    const gap = Math.min(Math.max(value, low), high) - value;
    return Math.sign(gap) === pushes?.[row] ? 0 : Math.abs(gap);
  });
}

/** The largest gap that lasts. */
function worstGap(gaps: Float64Array, fps: number): Worst {
  const lasting = framesIn(LASTING, fps, 3);
  let [size, start] = [0, 0];
  for (let row = 0; row + lasting <= gaps.length; row++) {
    if ((gaps[row] ?? 0) <= size) continue;
    const { low } = extremes(gaps, row, row + lasting);
    if (low > size) [size, start] = [low, row];
  }
  if (size === 0) return NONE;
  let end = start + lasting;
  while ((gaps[start - 1] ?? 0) > size / 4) start--;
  while ((gaps[end] ?? 0) > size / 4) end++;
  return { size, start, end };
}

/** The runs of at least `least` frames in which the state stays within its noise. */
function* stands(state: Float64Array, { range, band }: Noise, least: number) {
  const tolerance = Math.max(Math.min(band, range / 10), range / 100, range <= band ? range : 0);
  let start = 0;
  let [low = 0, high = low] = state.subarray(0, 1);
  for (let end = 1; end <= state.length; end++) {
    const value = state[end] ?? Number.POSITIVE_INFINITY;
    low = Math.min(low, value);
    high = Math.max(high, value);
    if (high - low <= tolerance) continue;
    if (end - start >= least) yield { start, end };
    [start, low, high] = [end, value, value];
  }
}

/** How far a command goes in a run, without its spikes, and without the direction `pushed`. */
function travelIn(command: Float64Array, { start, end }: RowRange, pushed: number): number {
  const order = sorted(command.subarray(start, end));
  const spikes = Math.min(3, Math.ceil(order.length / 6));
  const [low = 0, high = 0, first = 0] = [order[spikes], order.at(-1 - spikes), command[start]];
  if (pushed === 0) return high - low;
  return Math.max(0, pushed > 0 ? first - low : high - first);
}

/**
 * The command may be a position or a speed, which only the whole dataset can tell, so both readings
 * are measured. Where `grips`, a command that pushes on after the state has stopped is a grasp.
 */
export function followingOf(
  state: Float64Array,
  command: Float64Array,
  noise: Noise,
  grips: boolean,
  fps: number,
) {
  const [lag, usualLag] = [framesIn(LAG, fps, 2), Math.round(USUAL_LAG * fps)];
  const fit = correlation(command, state, usualLag);
  const position = integrated(command);
  const span = framesIn(0.3, fps, 2);
  const steps = (signal: Float64Array) =>
    signal.subarray(span).map((value, row) => value - (signal[row] ?? 0));
  const pushes = grips ? headings(state, noise) : undefined;
  let [stall, rateStall] = [NONE, NONE];
  for (const run of stands(state, noise, lag + framesIn(LASTING, fps, 3))) {
    const due = { start: run.start, end: run.end - lag };
    const pushed = (pushes?.[run.start] ?? 0) * (fit < 0 ? -1 : 1);
    const [size, rateSize] = [travelIn(command, due, pushed), travelIn(position, due, pushed)];
    if (size > stall.size) stall = { ...run, size };
    if (rateSize > rateStall.size) rateStall = { ...run, size: rateSize };
  }
  const gaps = gapsOf(state, command, fps, pushes);
  return {
    fit,
    rateFit: correlation(steps(position), steps(state), usualLag),
    rateRange: extremes(position).range,
    gap: worstGap(gaps, fps),
    offset: median(gaps),
    stall,
    rateStall,
  };
}
