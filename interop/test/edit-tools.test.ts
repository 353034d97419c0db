import { expect, it } from "vitest";
import { askPeer } from "../../testing/peers/peers.ts";
import { TOP, WRIST } from "../../testing/recordings/index.ts";
import { judgeLabelled, scratch } from "./datasets/studio.ts";

const { path, opening, exported } = scratch();

it("knows the episodes that LeRobot's tools have edited, and updates them in place", {
  timeout: 600_000,
}, async () => {
  const warehouse = await opening;
  const [robot, reworded, rewarded, blinded, thinned, reviewed] = [..."abcdef"].map(path);
  await askPeer("lerobot", "lerobot_record.py", [{ folder: robot, takes: "1:9,2:12,3:8,4:10" }]);
  await warehouse.import(robot, "d");
  await warehouse.trim("d", { episodes: [1], keep: { start: 3 } });
  const trimmed = await exported("d");
  await warehouse.delete("d", { episodes: [2] });
  const ids = async () => (await (await warehouse.open("d")).episodes()).map(({ id }) => id);
  const before = await ids();

  await askPeer("lerobot-v06", "lerobot_edit_tools.py", [
    { source: robot, folder: reworded, task: "Sort the screws" },
    { source: reworded, folder: rewarded, add: "reward" },
    // This release encodes the rest of an MP4 anew.
    { source: robot, folder: thinned, delete: [0] },
    { source: trimmed, folder: reviewed, task: "Sort the bolts" },
    { source: robot, folder: blinded, remove: WRIST },
  ]);
  for (const [folder, difference, changed] of [
    [blinded, `lacks the feature ${WRIST}`, "keep"],
    [reworded, 'other task text, "Sort the screws"', "update"],
    [rewarded, "adds the feature reward", "update"],
    [thinned, `other pixels in ${TOP}, ${WRIST}`, "update"],
    [reviewed, 'other task text, "Sort the bolts"', "update"],
  ] as const) {
    const { code, details } = await warehouse.append(folder, "d").catch((error) => error);
    expect(code).toBe("EPISODES_DIFFER");
    expect([...new Set(details.map((line: string) => line.split(": ")[1]))]).toEqual([difference]);
    await warehouse.append(folder, "d", { changed });
  }
  for (const folder of [robot, trimmed, reworded, rewarded, blinded, thinned, reviewed]) {
    expect((await warehouse.append(folder, "d")).published).toBe(false);
  }

  expect(await ids()).toEqual(before);
  const rewards = await warehouse.sql(
    "d",
    "select min(reward) as n from frames group by episode_index order by n",
  );
  expect((await rewards.toArray()).map(({ n }) => n)).toEqual([0, 12, 29]);
  const task = "Sort the bolts";
  expect(await judgeLabelled([await exported("d")])).toEqual([
    [
      { take: 1, first: 0, length: 9, task },
      { take: 2, first: 3, length: 9, task },
      { take: 4, first: 0, length: 10, task },
    ],
  ]);
});
