import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import {
  FakeRecorder,
  TASKS,
  TOP,
  WRIST,
  writeRecording,
} from "../../../testing/recordings/index.ts";

/**
 * Makes the inputs of every publishing command. Returns the commands that lay out the datasets `d`
 * and `other`, and then each of the rest, which publishes when it is run on that layout.
 */
export async function publishingCommands(path: (name: string) => string) {
  const record = (takes: string) => writeRecording(path("takes"), { takes });
  const scores = `${path("scores")}.csv`;
  await writeFile(scores, "episode_index,score\n0,1\n1,2\n2,3\n3,4\n");
  const video = join(await record("9:5"), "videos", TOP, "chunk-000/file-000.mp4");
  const changed = await writeRecording(path("changed"), {
    takes: [{ take: 2, length: 6, task: "Sort" }],
    cameras: { [TOP]: { gop: 4 }, [WRIST]: {} },
  });
  const recorder = new FakeRecorder(path("recorder"));
  await recorder.save("11:4,12:3", "rows");
  const layout = [
    ["import", await record("1:5,2:6,3:4"), "d"],
    ["append", await record("4:5"), "d"],
    ["import", await record("5:3"), "other"],
    ["trim", "d@1", "--episodes", "2", "--keep", "1:", "--branch", "side"],
    ["file", "put", "d", "scores.csv", scores],
    ["set", "d", "robot_type=arm"],
  ];
  const commands = [
    ["import", await record("6:4,7:3"), "fresh"],
    ["import", await record("1:5,8:3"), "d"],
    ["append", await record("6:4,7:3"), "d"],
    ["delete", "d", "--episodes", "1"],
    ["trim", "d", "--episodes", "1", "--keep", "1:4"],
    ["relabel", "d", "--episodes", "0,3", "--task", "Sort"],
    ["feature", "add", "d", scores],
    ["feature", "rename", "d", WRIST, "observation.images.hand"],
    ["feature", "remove", "d", WRIST],
    ["replace-video", "d", video, "--episode", "0", "--camera", TOP],
    ["stats", "other"],
    ["revert", "d@1"],
    ["undo", "d@2"],
    ["merge-branch", "d@side"],
    ["split", "d", "left=0-1", "right=2-3"],
    ["merge", "both", "d", "other", "--robot-type", "arm"],
    ["compact", "d", "--join-packs"],
    ["label", "d", "--episodes", "1", "success=true"],
    ["split", "d", "train=50%", "val=50%", "--label", "split"],
    ["append", changed, "d", "--changed", "update"],
    ["append", recorder.folder, "d"],
    ["feature", "select", "d", "action", "3,0"],
    ["feature", "names", "d", "action", "a,b,c,d"],
    ["task", "rename", "d", TASKS[1], "Sort"],
    ["set", "d", "room=12"],
    ["file", "put", "d", "copy.csv", scores],
    ["file", "rm", "d", "scores.csv"],
    ["rules", "d", "--remove", "1"],
  ];
  return { layout, commands };
}
