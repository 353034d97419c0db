import { cpSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { beforeAll, expect, it } from "vitest";
import { askPeer } from "../../testing/peers/peers.ts";
import { labelledMp4, labels, TASKS, TOP, WRIST } from "../../testing/recordings/index.ts";
import { judgeLabelled, scratch } from "./datasets/studio.ts";

const { path, location, opening, exported } = scratch();

const TAKES = [
  { take: 101, first: 3, length: 4, task: "Another task" },
  { take: 102, first: 1, length: 3, task: TASKS[0] },
  { take: 103, first: 0, length: 3, task: TASKS[1] },
];

// On a warehouse of layout 1, each episode ends with parts of both sides: packs, values and a trim.
beforeAll(async () => {
  cpSync(fileURLToPath(new URL("../../golden/dataset-1/warehouse", import.meta.url)), location, {
    recursive: true,
  });
  const warehouse = await opening;
  const video = path("video");
  writeFileSync(video, labelledMp4(labels(102, 4), { gop: 3 }));
  const { version } = await warehouse.removeFeature("d", "observation.images.hand");
  await warehouse.replaceVideo("d", video, { episode: 1, camera: TOP });
  await warehouse.undo(`d@${version.id}`);
  await warehouse.trim("d@side", { episodes: [2], keep: { start: 1 } });
  await warehouse.mergeBranch("d@side");
  await warehouse.gc("d", { keepLast: 1, olderThan: 0 });
});

it("LeRobot loads a version that an undo and a merge have put together", async () => {
  expect(await judgeLabelled([await exported("d")])).toEqual([TAKES]);
});

it.each(["pypaimon", "Spark"])(
  "%s reads its rows and both parents, and no dropped version",
  async (peer) => {
    const log = await (await opening).log("d");
    const [head] = log;
    const ask =
      peer === "Spark"
        ? { queries: [`SELECT * FROM d VERSION AS OF '${head.id}'`, "SELECT * FROM d__versions"] }
        : { reads: [{ table: "d", tag: head.id }, { table: "d__versions" }] };
    const script = peer === "Spark" ? "spark_read.py" : "paimon_read.py";
    const [frames, versions] = await askPeer("paimon", script, { warehouse: location, ...ask });
    expect([frames.error, versions.error]).toEqual([undefined, undefined]);

    const rows = frames.rows.toSorted((a, b) => a.index - b.index);
    const expected = TAKES.flatMap(({ take, first, length }, episode) =>
      Array.from({ length }, (_, frame) => [episode, frame, take, first + frame]),
    );
    expect(
      rows.map((row) => [
        row.episode_index,
        row.frame_index,
        ...row["observation.state"].slice(0, 2),
      ]),
    ).toEqual(expected);
    const descriptors = [TOP, WRIST].flatMap((camera) => rows.map((row) => row[camera]));
    expect(await askPeer("lerobot", "lerobot_descriptors.py", descriptors)).toEqual(
      [0, 1].flatMap((camera) => expected.map((row) => [...row.slice(2), camera])),
    );
    expect(head.secondParentId).toBeDefined();
    expect(
      versions.rows.map((row) => [row.version_id, row.second_parent_version_id]).sort(),
    ).toEqual(log.map(({ id, secondParentId = null }) => [id, secondParentId]).sort());
  },
);
