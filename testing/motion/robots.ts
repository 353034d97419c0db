// Made teleoperation of several kinds of robot: waypoints that vary from take to take, an unsteady
// hand, a follower that lags, and sensor noise.
import type { Random } from "../random.ts";

/** Each dimension's values, frame by frame. */
export interface Motion {
  readonly action: number[][];
  readonly state: number[][];
}

export interface Robot {
  readonly fps: number;
  /** The usual range of each joint. */
  readonly joints: readonly number[];
  /** Each gripper's or finger's value when open. It is 0 when shut. */
  readonly grippers: readonly number[];
  readonly names?: readonly string[];
  /** The joints that rest and tremble, and the share of takes in which they do. */
  readonly unused?: readonly [joints: readonly number[], share: number];
  readonly binary?: boolean;
  /** Frames for which the command is held. */
  readonly hold?: number;
  /** Turns commanded and measured positions into what the robot records. */
  readonly record?: (motion: Motion, random: Random) => Motion;
}

export const gauss = (random: Random) =>
  Math.sqrt(-2 * Math.log(1 - random.next())) * Math.cos(2 * Math.PI * random.next());
export const between = (random: Random, low: number, high: number) =>
  low + (high - low) * random.next();
export const lengthOf = ({ action }: Motion) => action[0]?.length ?? 0;
export const eachColumn = (motion: Motion, change: (values: number[], at: number) => number[]) => ({
  action: motion.action.map(change),
  state: motion.state.map(change),
});

const same = (count: number, value: number) => Array<number>(count).fill(value);
const steps = (values: number[], gain: number) =>
  values.map((value, row) => gain * (value - (values[row - 1] ?? value)));
const wrapped = (values: number[]) =>
  values.map((value) => Math.atan2(Math.sin(value + Math.PI), Math.cos(value + Math.PI)));

/** Position, then three angles as a quaternion with a positive first part, then the gripper. */
function withQuaternion(columns: number[][]): number[][] {
  const rows = (columns[0] ?? []).map((_, row) => {
    const [x = 0, y = 0, z = 0] = columns.slice(3, 6).map((values) => values[row] ?? 0);
    const parts = [x / 2, 1, y / 2, z / 2];
    return parts.map((part) => (Math.sign(x || 1) * part) / Math.hypot(...parts));
  });
  const parts = [0, 1, 2, 3].map((at) => rows.map((row) => row[at] ?? 0));
  return [...columns.slice(0, 3), ...parts, ...columns.slice(6)];
}

const POSE = [0.3, 0.3, 0.2, 0.6, 0.5, 0.9];

export const ROBOTS = {
  "degrees, in ticks": {
    fps: 30,
    joints: [70, 90, 80, 50, 30],
    grippers: [40],
    names: ["pan", "lift", "elbow", "flex", "roll", "gripper"],
    record: (motion) => eachColumn(motion, (v) => v.map((x) => Math.round(x / 0.088) * 0.088)),
  },
  "two arms, grippers in metres": {
    fps: 50,
    joints: same(12, 1),
    grippers: [0.04, 0.04],
    unused: [[0, 1, 2, 3, 4, 5], 0.4],
  },
  "steps of a pose whose angles wrap": {
    fps: 15,
    joints: POSE,
    grippers: [0.08],
    binary: true,
    record: ({ action, state }) => ({
      action: action.map((values, at) =>
        at < 6 ? steps(values, 20) : values.map((v) => +(v === 0)),
      ),
      state: [...state.map((v, at) => (at === 3 ? wrapped(v) : v)), (state[0] ?? []).map(() => 0)],
    }),
  },
  "joint velocities": {
    fps: 20,
    joints: same(7, 0.9),
    grippers: [1],
    binary: true,
    record: ({ action, state }) => ({
      action: action.map((values, at) => (at < 7 ? steps(values, 20) : values)),
      state,
    }),
  },
  "a quaternion that flips": {
    fps: 10,
    joints: POSE,
    grippers: [255],
    record: ({ action, state }) => ({
      action: withQuaternion(action),
      state: withQuaternion(state),
    }),
  },
  "a hand, and padding": {
    fps: 60,
    joints: same(7, 0.8),
    grippers: same(6, 1000),
    unused: [[5, 6], 1],
    record: ({ action, state }) => {
      const padding = [0, 1, 2].map((value) => (action[0] ?? []).map(() => value));
      return { action: [...action, ...padding], state: [...state, ...padding] };
    },
  },
  "a held command": { fps: 30, joints: same(6, 1), grippers: [1], hold: 4 },
  "five frames a second": { fps: 5, joints: same(6, 1), grippers: [1], binary: true },
} satisfies Record<string, Robot>;

const LEGS = 6;
const ease = (share: number) => {
  const t = Math.min(1, Math.max(0, share));
  return t ** 3 * (10 - 15 * t + 6 * t * t);
};

/** A slow random sway of about `size`. */
function sway(random: Random, size: number) {
  const waves = random.times(4, () => [between(random, 2, 12), between(random, 0, 7)] as const);
  return (time: number) =>
    waves.reduce((sum, [speed, phase]) => sum + (size / 2) * Math.sin(speed * time + phase), 0);
}

/** Where a task takes each joint, in shares of its range. */
export const newTask = ({ joints }: Robot, random: Random) =>
  joints.map(() => {
    const way = random.times(LEGS + 1, (leg) => (leg === 0 ? 0.5 : random.next()));
    const [low, high] = [Math.min(...way), Math.max(...way)];
    return way.map((point) => (point - low) / (high - low) - 0.5);
  });

export interface TakeOptions {
  /** Seconds of rest before the motion, in its middle, and after it. */
  readonly rests?: readonly [number, number, number];
  readonly slowness?: number;
  /** Changes the measured positions, before the noise is added. */
  readonly spoil?: (state: number[][], random: Random) => void;
}

export function newTake(robot: Robot, task: number[][], random: Random, options: TakeOptions = {}) {
  const { fps, hold = 1 } = robot;
  const [before, pause, after] = options.rests ?? [between(random, 0.2, 0.7), 0, 0.4];
  const pace = (options.slowness ?? 1) * Math.exp(0.12 * gauss(random));
  let clock = before;
  const legs = random.times(LEGS, (leg) => {
    const [start, time] = [
      clock + (leg === LEGS / 2 ? pause : 0),
      pace * between(random, 1.2, 2.2),
    ];
    clock = start + time;
    return (now: number) => ease((now - start) / time);
  });
  const times = random.times(
    Math.round((clock + after) * fps),
    (row) => (row - (row % hold)) / fps,
  );
  const [resting, share] = robot.unused ?? [[], 0];
  const rests = random.chance(share);
  const arm = robot.joints.map((range, joint) => {
    const isUnused = rests && resting.includes(joint);
    const way = (task[joint] ?? []).map((point) => (isUnused ? 0 : point + 0.08 * gauss(random)));
    const hand = sway(random, isUnused ? 0.02 : 0.003);
    const gains = legs.map((_, leg) => (way[leg + 1] ?? 0) - (way[leg] ?? 0));
    return times.map(
      (now) =>
        range *
        legs.reduce((x, done, leg) => x + done(now) * (gains[leg] ?? 0), hand(now) + (way[0] ?? 0)),
    );
  });
  const shut = (now: number) =>
    ease(3 * (legs[1]?.(now) ?? 0) - 1) - ease(3 * (legs[4]?.(now) ?? 0) - 1);
  const hand = robot.grippers.map((open) =>
    times.map((now) => open * (1 - (robot.binary ? Math.round(shut(now)) : shut(now)))),
  );
  const ranges = [...robot.joints, ...robot.grippers];
  const action = [...arm, ...hand];
  const state = action.map((values, at) => {
    // A gripper closes on objects of any width, or on none.
    const stop = at < arm.length ? -Infinity : (ranges[at] ?? 0) * between(random, -0.2, 0.6);
    let [position = 0] = values;
    return values.map((_, row) => {
      position += (1 - Math.exp(-12 / fps)) * ((values[Math.max(0, row - 1)] ?? 0) - position);
      return Math.max(position, stop);
    });
  });
  options.spoil?.(state, random);
  const noisy = state.map((v, at) => v.map((x) => x + 0.002 * (ranges[at] ?? 0) * gauss(random)));
  const motion = robot.record?.({ action, state: noisy }, random) ?? { action, state: noisy };
  return { ...motion, start: Math.round(before * fps), end: Math.round(clock * fps) };
}
