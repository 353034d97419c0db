import { extremes, framesIn, MAD_TO_SIGMA, median, quantile, sorted } from "./robust.ts";

/** What a signal does when nobody moves it, in its own unit. */
export interface Noise {
  readonly range: number;
  /** The deviation of its white noise. */
  readonly sigma: number;
  /** The widest band that noise, or the ticks of an encoder, may fill. */
  readonly band: number;
  /** How far it goes to and fro in its quieter seconds, beyond white noise. */
  readonly tremble: number;
  /** The same in a usual second, once it is smoothed. Neither noise nor a low rate hides this one. */
  readonly waver: number;
  /** It spends most of its time at the two ends of its range, as a gripper does. */
  readonly isOpenOrShut: boolean;
}

/** White noise stays within so many deviations from peak to peak. */
const BAND_SIGMAS = 8;
const BAND_TICKS = 2.5;
/** The same in its largest reversals, for noise that is there only part of the time. */
const BAND_REVERSALS = 4;
/** So many reversals may be glitches, and are not yet noise. */
const GLITCHES = 2;

/** How far it goes both up and down. A motion in one direction, however slow, has none. */
function swayOf(signal: Float64Array, start: number, end: number): number {
  let low = signal[start] ?? 0;
  let high = low;
  let rise = 0;
  let fall = 0;
  for (let row = start; row < end; row++) {
    const value = signal[row] ?? 0;
    low = Math.min(low, value);
    high = Math.max(high, value);
    rise = Math.max(rise, value - low);
    fall = Math.max(fall, high - value);
  }
  return Math.min(rise, fall);
}

/** The sway in each second. */
function swaysOf(signal: Float64Array, window: number): number[] {
  const sways: number[] = [];
  for (let start = 0; start + window <= signal.length; start += Math.ceil(window / 3)) {
    sways.push(swayOf(signal, start, start + window));
  }
  return sways;
}

/** The mean of a tenth of a second on either side. */
export function smoothed(signal: Float64Array, fps: number): Float64Array {
  const [reach, means] = [framesIn(0.1, fps), new Float64Array(signal.length)];
  for (let row = 0; row < signal.length; row++) {
    const start = Math.max(0, row - reach);
    const end = Math.min(signal.length, row + reach + 1);
    let sum = 0;
    for (let at = start; at < end; at++) sum += signal[at] ?? 0;
    means[row] = sum / (end - start);
  }
  return means;
}

export function noiseOf(signal: Float64Array, fps: number): Noise {
  const { low, high, range } = extremes(signal);
  if (range === 0) return { range, sigma: 0, band: 0, tremble: 0, waver: 0, isOpenOrShut: false };
  const bends = new Float64Array(Math.max(0, signal.length - 2));
  const reversals: number[] = [];
  let [tick, before] = [range, 0];
  for (let row = 1; row < signal.length; row++) {
    const step = (signal[row] ?? 0) - (signal[row - 1] ?? 0);
    if (step !== 0) tick = Math.min(tick, Math.abs(step));
    if (step * before < 0) reversals.push(Math.min(Math.abs(step), Math.abs(before)));
    if (row > 1) bends[row - 2] = Math.abs(step - before);
    before = step;
  }
  // Noise turns round at two frames of three. A curve that seldom does bends because it moves.
  const isNoisy = reversals.length > 0.2 * bends.length;
  const sigma = isNoisy ? (MAD_TO_SIGMA * median(bends)) / Math.sqrt(6) : 0;
  const reversal = sorted(reversals).at(-1 - GLITCHES) ?? 0;
  // A switch goes between levels near 0. An encoder's last tick is far smaller than its reading.
  const isSwitch = Math.max(-low, high) <= 3 * range;
  const band = Math.max(
    BAND_SIGMAS * sigma,
    BAND_REVERSALS * reversal,
    isSwitch ? 0 : BAND_TICKS * tick,
  );

  const window = framesIn(1, fps, 3);
  const sways = swaysOf(signal, window);
  const waver = median(swaysOf(smoothed(signal, fps), window)) || 0;
  // About the sway that white noise alone has in a window.
  const noisy = 2 * Math.sqrt(Math.log(window)) * sigma;
  const tremble = Math.sqrt(Math.max(0, (quantile(sways, 0.25) || 0) ** 2 - noisy ** 2));
  const slack = Math.max(range / 10, band / 2);
  const between = signal.reduce(
    (count, value) => count + Number(Math.min(value - low, high - value) > slack),
    0,
  );
  const isOpenOrShut = between < signal.length / 4 && range > band;
  return { range, sigma, band, tremble, waver, isOpenOrShut };
}

/** How far it usually strays from a parabola within a moment. A smooth start, however slow, hardly does. */
export function unsteadinessOf(signal: Float64Array, fps: number): number {
  const step = framesIn(0.1, fps);
  const at = (row: number) => signal[row] ?? 0;
  const strays = signal
    .subarray(3 * step)
    .map((last, row) => Math.abs(last - 3 * at(row + 2 * step) + 3 * at(row + step) - at(row)));
  return median(strays) || 0;
}
