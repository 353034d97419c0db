import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { askPeer } from "../../testing/peers/peers.ts";
import { judgeLabelled, scratch } from "./datasets/studio.ts";

const { path, opening, exported } = scratch();
const infoOf = (folder: string) => JSON.parse(readFileSync(join(folder, "meta/info.json"), "utf8"));

it("LeRobot loads what standing edits make of its recordings, before and after it resumes", async () => {
  const [monday, resumed] = [path("monday"), path("resumed")];
  await askPeer("lerobot", "lerobot_record.py", [
    { folder: monday, takes: "100:6,101:5" },
    { folder: resumed, takes: "102:4,103:7", resume: monday },
  ]);
  const warehouse = await opening;
  await warehouse.import(monday, "d");
  const { features } = infoOf(monday);
  const [, camera] = Object.keys(features).filter((name) => features[name].dtype === "video");
  const [{ tasks }] = await (await warehouse.open("d")).episodes();
  await warehouse.removeFeature("d", camera);
  await warehouse.selectDimensions("d", "observation.state", "0-1,3");
  await warehouse.nameDimensions("d", "observation.state", "take,step,Ellbogen");
  await warehouse.selectDimensions("d", "action", "2,0");
  await warehouse.renameTask("d", tasks[0], "Corrected");
  await warehouse.set("d", { robot_type: "so101", lab: { room: 12 } });
  await warehouse.selectDimensions("d", "action", "1", { branch: "single" });
  const folders = [];
  for (const ref of ["d", "d@single"]) {
    expect((await warehouse.append(resumed, ref)).change).toBe("added 2 episodes");
    folders.push(await exported(ref));
  }
  const old = [await exported("d@single", { format: "v2.1" })];

  const verdicts = [
    ...(await judgeLabelled(folders)),
    ...(await judgeLabelled(old, { peer: "lerobot-v21", backend: "pyav" })),
  ];
  for (const takes of verdicts) {
    expect(takes.map(({ take }) => take)).toEqual([100, 101, 102, 103]);
    expect([takes[0].task, takes[3].task]).toEqual(["Corrected", "Corrected"]);
  }
  expect(folders.map((folder) => infoOf(folder).features.action.shape)).toEqual([[2], [1]]);
  expect(infoOf(folders[0]).features).not.toHaveProperty([camera]);
}, 300_000);
