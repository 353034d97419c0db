import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { readMotion } from "../../../../testing/motion/folders.ts";
import {
  eachColumn,
  gauss,
  type Motion,
  newTake,
  newTask,
  ROBOTS,
} from "../../../../testing/motion/robots.ts";
import { Random } from "../../../../testing/random.ts";
import { describeReference } from "../../../../testing/reference.ts";
import { kept } from "./judged.ts";

const fps = 30;
const ramp = (from: number, to: number, size: number) => (row: number) =>
  size * Math.min(1, Math.max(0, (row - from) / (to - from)));
const tremble = (size: number) => (row: number) =>
  size * (Math.sin(row / 2.3) + Math.sin(row / 5.1));

/** Ten seconds. The state is the action with noise. */
function motionOf(curves: ((row: number) => number)[], noise: number): Motion {
  const random = new Random(1);
  const action = curves.map((curve) => random.times(300, curve));
  return { action, state: action.map((values) => values.map((x) => x + noise * gauss(random))) };
}

const arm = (size: number) => [1, 0.8, 0.6].map((share) => ramp(150, 240, share * size));
const unusedArm = (size: number) => [0.012, 0.01, 0.015].map((share) => tremble(share * size));

describe("the motion of an episode", () => {
  it.each([
    ["a reach beside a trembling arm", [...arm(1), ...unusedArm(1)]],
    ["the same in degrees", [...arm(57), ...unusedArm(57)]],
  ])("starts with %s", (_, curves) => {
    const { start, end } = kept(motionOf(curves, 0.001), { fps });
    expect([start >= 140 && start <= 150, end >= 241 && end <= 251]).toEqual([true, true]);
  });

  it.each([
    ["a slow start", [(row) => ramp(60, 240, 1)(row) ** 2, ...arm(1), ...unusedArm(1)]],
    [
      "a creep",
      [(row) => ramp(60, 150, 0.03)(row) + ramp(150, 240, 1)(row), ...arm(1), ...unusedArm(1)],
    ],
    ["a gripper in metres", [...arm(1), ...unusedArm(1), ramp(60, 80, 0.04)]],
    ["a binary gripper beside degrees", [...arm(90), ...unusedArm(90), ramp(60, 61, 1)]],
    [
      "an arm beside a gripper in ticks",
      [ramp(60, 200, 0.2), ramp(150, 240, 0.3), ramp(220, 230, 4000)],
    ],
    [
      "a hand that moves in metres before it turns in degrees",
      [
        ...[0.2, 0.1, 0.15].map((size) => (row) => ramp(60, 140, size)(row) + tremble(3e-4)(row)),
        ...arm(60).map((turn) => (row) => turn(row) + tremble(0.3)(row)),
      ],
    ],
    [
      "a base in metres",
      [(row) => ramp(60, 90, 0.3)(row) + ramp(200, 290, 2)(row), ...arm(90), ...unusedArm(90)],
    ],
  ])("keeps %s", (_, curves) => {
    const { start } = kept(motionOf(curves, 0.001), { fps });
    expect(start).toBeGreaterThanOrEqual(50);
    // By then the slowest has covered a thousandth of its way.
    expect(start).toBeLessThanOrEqual(65);
  });

  it("starts with a reach beside an arm whose tremble is no larger than its noise", () => {
    const random = new Random(2);
    const drifts = random.times(6, () => {
      let place = 0;
      const walk = random.times(300, () => (place += 0.001 * gauss(random)));
      return (row: number) => walk[row];
    });
    const { state } = motionOf([...arm(1), ...arm(0.9), ...drifts], 0.002);
    const { start } = kept({ action: state, state }, { fps });
    expect(start).toBeGreaterThanOrEqual(135);
    expect(start).toBeLessThanOrEqual(151);
  });

  it("keeps a base that drives at an even speed from the first frame", () => {
    const motion = motionOf([(row) => (row < 100 ? 0.2 : 0), ...arm(90)], 0);
    expect(kept(motion, { fps, names: ["x.vel", "a.pos", "b.pos", "c.pos"] }).start).toBe(0);
  });

  it("is none where there is only noise", () => {
    expect(kept(motionOf([() => 1, () => 0], 0.01), { fps })).toBeUndefined();
  });

  it("starts where a value has changed by a given threshold", () => {
    expect(kept(motionOf([ramp(100, 200, 1)], 0), { fps }, 0.105)).toEqual({
      start: 110,
      end: 191,
    });
  });

  it.each(Object.entries(ROBOTS))("loses none of a reach with %s", (_, robot) => {
    const random = new Random(1);
    const take = newTake(robot, newTask(robot, random), random, { rests: [3, 0, 3] });
    const { start, end } = kept(take, robot);
    // A fifth of a second into a reach, a joint has covered a hundredth of its way.
    expect((start - take.start) / robot.fps).toBeLessThanOrEqual(0.2);
    expect((take.end - end) / robot.fps).toBeLessThanOrEqual(0.2);
  });
});

describeReference("the motion of a G1", (root) => {
  const read = () => readMotion(join(root, "lerobot/g1-v2.1"));
  const waits = [48, 36, 43];

  it.each([0.0005, 0.002])("is found through %d rad of noise", async (noise) => {
    const [recorded, random] = [await read(), new Random(3)];
    for (const [at, waiting] of waits.entries()) {
      const noisy = eachColumn(recorded.episodes[at], (values) =>
        values.map((x) => x + noise * gauss(random)),
      );
      const { start } = kept(noisy, recorded);
      expect(start).toBeGreaterThan(0.35 * waiting);
      expect(start).toBeLessThan(waiting - 5);
    }
  });

  it("starts shortly before an arm joint has moved by 0.05 rad", async () => {
    const recorded = await read();
    for (const [at, waiting] of waits.entries()) {
      const { start } = kept(recorded.episodes[at], recorded);
      expect(start).toBeGreaterThan(0.6 * waiting);
      expect(start).toBeLessThan(waiting - 5);
    }
  });
});
