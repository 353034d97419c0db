import { join } from "node:path";
import { describe, expect, it } from "vitest";
import {
  madeSource,
  plantFaults,
  recordedSource,
  type Source,
  tally,
} from "../../../../testing/motion/faults.ts";
import { readMotion } from "../../../../testing/motion/folders.ts";
import { eachColumn, gauss, newTake, newTask, ROBOTS } from "../../../../testing/motion/robots.ts";
import { Random } from "../../../../testing/random.ts";
import { describeReference } from "../../../../testing/reference.ts";
import { judged } from "./judged.ts";

/** One of each fault, among twice as many sound episodes. */
function tallyOf(source: Source, random: Random, names?: readonly string[]) {
  const episodes = plantFaults(source, 39, random);
  const report = judged(episodes, { fps: source.fps, names });
  return tally(
    episodes,
    report.map(({ flags }) => flags),
  );
}

function expectWithinBounds(tallies: ReturnType<typeof tally>[]) {
  const sum = (count: (one: (typeof tallies)[number]) => number) =>
    tallies.reduce((total, one) => total + count(one), 0);
  expect(sum(({ missed }) => missed.length) / sum(({ planted }) => planted)).toBeLessThanOrEqual(
    0.05,
  );
  for (const { alarms, sound } of tallies) expect(alarms.length / sound).toBeLessThanOrEqual(0.1);
}

const robot = ROBOTS["five frames a second"];

function takes(count: number, options = {}, seed = 1) {
  const random = new Random(seed);
  const task = newTask(robot, random);
  return random.times(count, () => newTake(robot, task, random, options));
}

describe("audit of made motion", () => {
  it("finds planted faults in every kind of robot, and few in sound episodes", () => {
    const random = new Random(100);
    expectWithinBounds(
      Object.values(ROBOTS).map((one) => tallyOf(madeSource(one, random), random, one.names)),
    );
  }, 120_000);

  it("names the feature, the dimension and the frames", () => {
    const episodes = takes(12);
    episodes[2].action[3][20] += 2;
    episodes[4].state[1].fill(episodes[4].state[1][10], 10);
    episodes[6].state[2].fill(Number.NaN, 7, 9);
    const found = (at: number) => judged(episodes, robot)[at].findings;
    expect(found(2)).toMatchObject([
      { code: "ACTION_JUMP", feature: "action", dimension: 3, start: 19, end: 22 },
    ]);
    expect(found(4)).toMatchObject([
      { code: "JOINT_STUCK", dimension: 1, end: episodes[4].state[1].length },
    ]);
    expect(found(6)).toMatchObject([
      { code: "NOT_FINITE", feature: "observation.state", dimension: 2, start: 7, end: 9 },
    ]);
  });

  it("keeps the soundest of the same motion, also where noise tells them apart", () => {
    const [episodes, random] = [takes(12), new Random(2)];
    episodes[5] = episodes[9] = episodes[1];
    const noisy = eachColumn(episodes[3], (values) => values.map((x) => x + 1e-3 * gauss(random)));
    episodes[7] = { ...episodes[3], state: noisy.state };
    episodes[3].state[0][0] = Number.NaN;
    const copies = judged(episodes, robot).filter(({ flags }) => flags.includes("DUPLICATE"));
    expect(copies.map((one) => [one.episodeIndex, one.measures.duplicateOf])).toEqual([
      [3, 7],
      [5, 1],
      [9, 1],
    ]);
  });

  it("knows a copy whose ends were cut", () => {
    const episodes = takes(8, { slowness: 3 });
    episodes[6] = { ...episodes[2], ...eachColumn(episodes[2], (values) => values.slice(9, -6)) };
    const copies = judged(episodes, robot).map(({ measures }) => measures.duplicateOf);
    expect(copies).toEqual(episodes.map((_, at) => (at === 6 ? 2 : null)));
  });

  it("finds a command that shakes for a while, and says when", () => {
    const [episodes, random] = [takes(8, { slowness: 3 }), new Random(2)];
    for (let row = 60; row < 90; row++) episodes[3].action[1][row] += 0.1 * gauss(random);
    const found = judged(episodes, robot)[3].findings.find(({ code }) => code === "ACTION_JUMP");
    expect(found.reason).toMatch(/^action\[1\] shakes/);
    expect([Math.abs(found.start - 60) <= 10, Math.abs(found.end - 90) <= 10]).toEqual([
      true,
      true,
    ]);
  });

  it("finds one of half the length among three that otherwise agree", () => {
    const cut = (length: number) => (take) => eachColumn(take, (values) => values.slice(0, length));
    const episodes = takes(3, { slowness: 2 }).map((take, at) => cut([70, 36, 74][at])(take));
    expect(judged(episodes, robot).map(({ flags }) => flags.includes("TOO_SHORT"))).toEqual([
      false,
      true,
      false,
    ]);
  });

  it("compares an episode with those of its own task", () => {
    const slow = takes(6, { slowness: 3 }, 2).map((take) => ({ ...take, task: "Fold" }));
    const report = judged([...takes(20), ...slow], robot);
    expect(report.flatMap(({ flags }) => flags).filter((code) => code !== "IDLE")).toEqual([]);
  });

  it("does not guess from two episodes", () => {
    const episodes = [...takes(1), ...takes(1, { slowness: 5 })];
    episodes[0].action[3][20] += 2;
    expect(
      judged(episodes, robot)
        .flatMap(({ flags }) => flags)
        .filter((code) => code !== "IDLE"),
    ).toEqual([]);
  });
});

describeReference("audit of recorded motion", (root) => {
  const read = () =>
    Promise.all(["g1-v2.1", "gr00t-v2.0"].map((name) => readMotion(join(root, "lerobot", name))));

  it("flags nothing but idling as it was recorded", async () => {
    const flags = (await read())
      .flatMap((one) => judged(one.episodes, one))
      .flatMap(({ flags }) => flags);
    expect(flags.filter((code) => code !== "IDLE")).toEqual([]);
  });

  it.each([
    ["a spike", "action", "ACTION_JUMP", (row) => (row === 200 ? 0.6 : 0)],
    ["an offset", "state", "JOINT_NOT_FOLLOWING", () => 0.3],
  ])("finds %s among five episodes whose commands hitch", async (_, side, code, error) => {
    const gr00t = await readMotion(join(root, "lerobot/gr00t-v2.0"));
    const { episodes } = gr00t;
    episodes[1][side][26] = episodes[1][side][26].map((value, row) => value + error(row));
    const flags = judged(episodes, gr00t).map(({ flags }) => flags);
    expect(flags).toEqual([[], [code], [], [], []]);
  });

  it("finds planted faults", async () => {
    const random = new Random(100);
    const sources = await read();
    expectWithinBounds(
      sources.map(({ episodes, fps, names }) =>
        tallyOf(recordedSource(episodes, fps), random, names),
      ),
    );
  }, 120_000);
});
