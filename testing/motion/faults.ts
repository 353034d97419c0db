// Faults planted in recorded or made motion, each with the flags that count as finding it.
import type { Random } from "../random.ts";
import {
  between,
  eachColumn,
  gauss,
  lengthOf,
  type Motion,
  newTake,
  newTask,
  type Robot,
} from "./robots.ts";

export interface Planted extends Motion {
  readonly fault?: keyof typeof FAULTS;
}

export interface Source {
  readonly fps: number;
  /** Another sound episode. */
  take(random: Random): Motion;
}

const rangeOf = (values: readonly number[]) => Math.max(...values) - Math.min(...values);
const rowsIn = (length: number) => Array.from({ length: Math.round(length) }, (_, row) => row);

/** Some of the dimensions that the episode uses, and that are no gripper's. */
function jointOf(columns: number[][], random: Random): number {
  const isJoint = (values: number[]) => {
    const [low, range] = [Math.min(...values), rangeOf(values)];
    const middling = values.filter((value) => Math.abs((value - low) / range - 0.5) < 0.3);
    return middling.length > values.length / 5;
  };
  const ranges = columns.map((values) => (isJoint(values) ? rangeOf(values) : 0));
  const third = ranges.toSorted((a, b) => b - a)[2] ?? 0;
  return random.pick([...ranges.keys()].filter((at) => (ranges[at] ?? 0) > Math.max(third / 2, 0)));
}

/** The size of a column's own noise. */
const jitterOf = (values: number[]) =>
  values
    .slice(2)
    .map((value, row) => Math.abs(value - 2 * (values[row + 1] ?? 0) + (values[row] ?? 0)))
    .sort((a, b) => a - b)[values.length >> 2] ?? 0;

function resampled(motion: Motion, places: number[]): Motion {
  return eachColumn(motion, (values) => {
    const range = rangeOf(values);
    return places.map((place) => {
      const [a = 0, b = a] = values.slice(Math.floor(place), Math.floor(place) + 2);
      // A switch, a wrap or a flip has no values between.
      return Math.abs(b - a) > range / 3 ? a : a + (b - a) * (place % 1);
    });
  });
}

function changed(
  motion: Motion,
  side: keyof Motion,
  at: number,
  change: (value: number, row: number) => number,
) {
  return { ...motion, [side]: motion[side].with(at, (motion[side][at] ?? []).map(change)) };
}

type Plant = (motion: Motion, random: Random, fps: number) => Motion;

const idleAt =
  (share: number): Plant =>
  (motion, random, fps) => {
    const [row, frames] = [Math.round(share * (lengthOf(motion) - 1)), between(random, 2, 4) * fps];
    return eachColumn(motion, (values) => {
      const noise = jitterOf(values) / 4;
      const held = rowsIn(frames).map(() => (values[row] ?? 0) + noise * gauss(random));
      return values.toSpliced(row, 0, ...held);
    });
  };

const jump =
  (frames: number): Plant =>
  (motion, random) => {
    const at = jointOf(motion.action, random);
    const size =
      random.pick([-1, 1]) * between(random, 0.6, 1.5) * rangeOf(motion.action[at] ?? []);
    const start = Math.round(between(random, 0.2, 0.8) * lengthOf(motion));
    return changed(motion, "action", at, (x, row) =>
      row >= start && row < start + frames ? x + size : x,
    );
  };

const stuckFrom =
  (share: number): Plant =>
  (motion, random) => {
    const start = Math.round(share * lengthOf(motion));
    const at = jointOf(
      motion.state.map((values) => values.slice(start)),
      random,
    );
    const values = motion.state[at] ?? [];
    const noise = Math.min(jitterOf(values), 0.002 * rangeOf(values));
    return changed(motion, "state", at, (x, row) =>
      row < start ? x : (values[start] ?? 0) + noise * gauss(random),
    );
  };

const JOINT = ["JOINT_STUCK", "JOINT_NOT_FOLLOWING"];

export const FAULTS = {
  "idle start": { flags: ["IDLE"], plant: idleAt(0) },
  "idle middle": { flags: ["IDLE"], plant: idleAt(0.5) },
  "idle end": { flags: ["IDLE"], plant: idleAt(1) },
  spike: { flags: ["ACTION_JUMP"], plant: jump(1) },
  step: { flags: ["ACTION_JUMP"], plant: jump(Number.POSITIVE_INFINITY) },
  stuck: { flags: JOINT, plant: stuckFrom(0) },
  "stuck later": { flags: JOINT, plant: stuckFrom(0.4) },
  "wrong way": {
    flags: JOINT,
    plant: (motion, random) => {
      const at = jointOf(motion.state, random);
      return changed(motion, "state", at, (x) => 2 * (motion.state[at]?.[0] ?? 0) - x);
    },
  },
  "not finite": {
    flags: ["NOT_FINITE"],
    plant: (motion, random) => {
      const [side, bad] = [
        random.pick(["action", "state"] as const),
        random.below(lengthOf(motion)),
      ];
      const value = random.pick([Number.NaN, Number.POSITIVE_INFINITY]);
      return changed(motion, side, random.below(motion[side].length), (x, row) =>
        row === bad ? value : x,
      );
    },
  },
  short: {
    flags: ["TOO_SHORT"],
    plant: (motion, random) =>
      resampled(motion, rowsIn(between(random, 0.1, 0.35) * lengthOf(motion))),
  },
  long: {
    flags: ["TOO_LONG"],
    plant: (motion, random) => {
      const factor = between(random, 2.8, 4);
      return resampled(
        motion,
        rowsIn(factor * (lengthOf(motion) - 1)).map((row) => row / factor),
      );
    },
  },
  "another path": {
    flags: ["UNUSUAL"],
    plant: (motion) =>
      eachColumn(motion, (values) => {
        const ends = Math.min(...values) + Math.max(...values);
        return values.map((value) => ends - value);
      }),
  },
  /** `plantFaults` gives it an earlier episode. */
  copy: { flags: ["DUPLICATE"], plant: (motion) => motion },
} satisfies Record<string, { flags: string[]; plant: Plant }>;

/** So many episodes, of which a third have one fault each. */
export function plantFaults(source: Source, count: number, random: Random): Planted[] {
  const kinds = Object.keys(FAULTS) as (keyof typeof FAULTS)[];
  const first = random.below(kinds.length);
  const episodes: Planted[] = [];
  for (let at = 0; at < count; at++) {
    const fault = at % 3 === 2 ? kinds[(first + (at - 2) / 3) % kinds.length] : undefined;
    const motion = (fault === "copy" && episodes[at - 1]) || source.take(random);
    episodes.push(fault ? { ...FAULTS[fault].plant(motion, random, source.fps), fault } : motion);
  }
  return episodes;
}

export function madeSource(robot: Robot, random: Random): Source {
  const task = newTask(robot, random);
  return { fps: robot.fps, take: (own) => newTake(robot, task, own) };
}

/** The recorded episodes in turn, and then again at other speeds and sizes, with sensor noise. */
export function recordedSource(recorded: readonly Motion[], fps: number): Source {
  let taken = 0;
  return {
    fps,
    take(random) {
      const motion = recorded[taken % recorded.length] as Motion;
      if (taken++ < recorded.length) return motion;
      const speed = between(random, 0.85, 1.15);
      const rows = rowsIn((lengthOf(motion) - 1) / speed).map((row) => row * speed);
      const gains = motion.state.map(() => between(random, 0.85, 1.15));
      const { action, state } = eachColumn(resampled(motion, rows), (values, at) =>
        values.map((value) => value + (value - (values[0] ?? 0)) * ((gains[at] ?? 1) - 1)),
      );
      return { action, state: state.map((values) => values.map((x) => x + 0.001 * gauss(random))) };
    },
  };
}

/** How many planted faults have one of their flags, and how many sound episodes any but `IDLE`. */
export function tally(episodes: readonly Planted[], flags: readonly (readonly string[])[]) {
  const all = episodes.map(({ fault }, at) => ({ fault, at, flags: flags[at] ?? [] }));
  const [planted, sound] = [all.filter(({ fault }) => fault), all.filter(({ fault }) => !fault)];
  return {
    planted: planted.length,
    sound: sound.length,
    missed: planted.filter(
      ({ fault, flags }) => !FAULTS[fault ?? "copy"].flags.some((code) => flags.includes(code)),
    ),
    alarms: sound.filter(({ flags }) => flags.some((code) => code !== "IDLE")),
  };
}
