// What needs little or nothing of the other episodes: idling, and values that are not finite.
import type { RowRange } from "@reelhouse/arrow";
import { counted } from "@reelhouse/io/words";
import type { Channel } from "./channels.ts";
import { measureOf } from "./motion-measures.ts";
import { type Case, rangesOf, secondsText } from "./population.ts";
import { FEWEST_PEERS } from "./robust.ts";

/** The seconds of stillness that are worth a flag at an end, and in the middle. */
const IDLE_END = 1;
const IDLE_MIDDLE = 1.5;
/** An episode only trembles if no value covers this share of the usual motion. */
const LEAST_MOTION = 0.15;

export function judgeIdling(cases: readonly Case[], channels: readonly Channel[], fps: number) {
  if (channels.length === 0) return;
  const { ranges, scales } = rangesOf(cases, channels);
  const trembles = ({ motion }: Case) =>
    cases.length >= FEWEST_PEERS &&
    scales.some((scale) => scale > 0) &&
    ranges.every(
      (range, at) =>
        measureOf(motion, at, "spread") <= LEAST_MOTION * Math.max(range, scales[at] ?? 0),
    );
  for (const one of cases) {
    const { length, measures, findings } = one;
    const flag = (reason: string, frames: RowRange) =>
      findings.push({ code: "IDLE", reason, ...frames });
    Object.assign(measures, { idleStart: 0, idleEnd: 0, idleMiddle: 0 });
    for (const { start, end } of one.motion.still) {
      const frames = end - start - 1;
      const time = secondsText(frames, fps);
      if (end - start === length) {
        measures.idleStart = length;
        flag("nothing moves", { start, end });
      } else if (start === 0) {
        measures.idleStart = frames;
        if (frames >= IDLE_END * fps)
          flag(`nothing moves in the first ${time}`, { start, end: end - 1 });
      } else if (end === length) {
        measures.idleEnd = frames;
        if (frames >= IDLE_END * fps)
          flag(`nothing moves in the last ${time}`, { start: start + 1, end });
      } else {
        measures.idleMiddle = Math.max(measures.idleMiddle ?? 0, frames);
        if (frames >= IDLE_MIDDLE * fps)
          flag(`nothing moves for ${time}`, { start: start + 1, end });
      }
    }
    if (measures.idleStart !== length && trembles(one)) {
      flag("it hardly moves, beside the other episodes", { start: 0, end: length });
    }
  }
}

export function judgeFiniteness(cases: readonly Case[]): void {
  for (const { motion, findings } of cases) {
    for (const { frames, ...place } of motion.notFinite) {
      const reason = `${place.feature} has NaN or infinity in ${counted(frames, "frame")}`;
      findings.push({ code: "NOT_FINITE", reason, ...place });
    }
  }
}
