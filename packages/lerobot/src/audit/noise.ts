import { extremes, framesIn, MAD_TO_SIGMA, median, quantile } from "./robust.ts";

/** What a signal does when nobody moves it, in its own unit. */
export interface Noise {
  readonly range: number;
  /** The deviation of its white noise. */
  readonly sigma: number;
  /** The widest band that noise, or the ticks of an encoder, may fill. */
  readonly band: number;
  /** How far it wanders in its quietest half seconds, beyond white noise. */
  readonly tremble: number;
}

/** White noise stays within so many deviations from peak to peak, and within 3 for a moment. */
const BAND_SIGMAS = 8;
const BAND_STEPS = 2.5;
/** So many reversals may be glitches, and are not yet noise. */
const GLITCHES = 2;

export function noiseOf(signal: Float64Array, fps: number): Noise {
  const { low, high, range } = extremes(signal);
  if (range === 0) return { range, sigma: 0, band: 0, tremble: 0 };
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
  const reversal =
    Float64Array.from(reversals)
      .sort()
      .at(-1 - GLITCHES) ?? 0;
  // A switch goes between levels near 0. An encoder's last tick is far smaller than its reading.
  const isSwitch = Math.max(-low, high) <= 3 * range;
  const band = Math.max(BAND_SIGMAS * sigma, BAND_STEPS * Math.max(reversal, isSwitch ? 0 : tick));

  const window = framesIn(0.5, fps, 3);
  const wanders: number[] = [];
  for (let start = 0; start + window <= signal.length; start += Math.ceil(window / 3)) {
    wanders.push(extremes(signal, start, start + window).range);
  }
  return { range, sigma, band, tremble: Math.max(0, (quantile(wanders, 0.1) || 0) - 3 * sigma) };
}
