import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { reelhouseJson } from "../../testing/cli/run.ts";
import { startMinio } from "../../testing/peers/minio.ts";
import { askPeer } from "../../testing/peers/peers.ts";
import { writeRecording } from "../../testing/recordings/index.ts";
import { MockHub } from "../../testing/stores/mock-hub.ts";
import {
  judgeLabelled,
  judgePainted,
  REFERENCE_DATA,
  REFERENCE_TOOLS,
  scratch,
} from "./datasets/studio.ts";

const { path } = scratch();
const runner =
  (env: Record<string, string>) =>
  (...args: string[]) =>
    reelhouseJson(args, { env });

it("LeRobot loads by name what a second publish has left on the local Hub", async () => {
  const hub = await MockHub.start();
  onTestFinished(() => hub.stop());
  hub.writes.partSize = 4096;
  const env = { ...hub.env, HF_TOKEN: "hf_writer", HF_HOME: path("home"), no_proxy: "*" };
  const run = runner({ ...env, REELHOUSE_WAREHOUSE: path("warehouse") });
  const painted = REFERENCE_DATA && REFERENCE_TOOLS;
  const source = painted
    ? join(REFERENCE_DATA, "lerobot", "painted-merged")
    : await writeRecording(path("takes"), { takes: "1:6,2:9,3:5,4:7", newDataFileAt: [2] });
  const { total_episodes } = await run("import", source, "d");
  await run("export", "d", "hf://datasets/lab/pick");
  await run("delete", "d", "--episodes", `0,${total_episodes - 1}`);
  const exported = await run("export", "d", "hf://datasets/lab/pick");
  expect(exported.hub).toMatchObject({ tag: "v3.0", private: true });

  const request = {
    env: { ...env, HF_LEROBOT_HOME: path("lerobot") },
    write: "lab/theirs",
    load: "lab/pick",
  };
  const theirs = await askPeer("lerobot", "lerobot_hub.py", request);
  expect(theirs.root).toContain(exported.hub.commit);
  expect(theirs.card).toMatchObject({ tags: ["LeRobot"], task_categories: ["robotics"] });
  const [before, after] = await (painted ? judgePainted : judgeLabelled)([source, theirs.root], {
    stats: false,
  });
  expect(after).toEqual(before.slice(1, -1));
  expect(theirs.takes).toEqual(after.map(({ take }) => take));

  // The Hub's own client has made the same calls, and met the refusals that it documents.
  expect(theirs.statuses).toEqual([409, 409, 412, 403]);
  const sizes = [...hub.files("lab/theirs", "v3.0")].map(([name, bytes]) => [name, bytes.length]);
  expect(sizes.slice(1)).toEqual([
    ["small.bin", 6],
    ["large.bin", 10_240],
  ]);
});

it("exports to MinIO, and renames and removes a dataset there", async () => {
  const minio = await startMinio();
  onTestFinished(() => minio.stop());
  const bucket = `s3://${minio.bucket}`;
  const run = runner({ ...minio.env, REELHOUSE_WAREHOUSE: `${bucket}/lab` });
  await run("import", await writeRecording(path("takes"), { takes: "1:6,2:9,3:5" }), "d");
  await run("delete", "d", "--episodes", "1", "--tag", "curated");
  await run("rename", "d", "e");
  await run("export", "e@curated", `${bucket}/out`);
  expect(await run("check", `${bucket}/out`)).toMatchObject({ ok: true });
  expect(await run("verify", "e")).toMatchObject({ ok: true });
  expect(await run("remove", "e", "--force")).toMatchObject({ versions: 2 });
  expect(await run("list")).toEqual([]);
});

it("pypaimon reads a renamed dataset by its names and version ids", async () => {
  const warehouse = path("warehouse");
  const run = runner({ REELHOUSE_WAREHOUSE: warehouse });
  await run("import", await writeRecording(path("takes"), { takes: "1:6,2:9,3:5" }), "d");
  const { version_id } = await run("delete", "d", "--episodes", "1", "--tag", "curated");
  await run("rename", "d", "e");
  const columns = ["index"];
  const reads = [
    { table: "e", columns },
    { table: "e", columns, tag: "curated" },
    { table: "e", columns, tag: version_id },
    { table: "e__episodes", columns: ["length"], equal: { version_id } },
    { table: "e__versions", columns: ["version_id"] },
  ];
  const replies = await askPeer("paimon", "paimon_read.py", { warehouse, reads });
  expect(replies.map(({ rows, error }) => error ?? rows.length)).toEqual([11, 11, 11, 2, 2]);
});
