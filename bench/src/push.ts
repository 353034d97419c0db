import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { startMinio } from "../../testing/peers/minio.ts";
import { afresh, bytesIn, LARGE, makeFolder, SHORT } from "./folders.ts";
import {
  compare,
  compareTimes,
  medianOf,
  peerProgram,
  type Row,
  timeProcess,
  timeReelhouse,
} from "./harness.ts";
import { measureTraffic } from "./traffic.ts";

const RUNS = 3;
const DATASET_SIZES = [200, SHORT.episodes];

/** Changes some bytes amid the packets of each MP4. Looped ones are equal, and would travel once. */
async function makeVideosDistinct(folder: string): Promise<void> {
  for (const name of readdirSync(folder, { recursive: true, encoding: "utf8" })) {
    if (!name.endsWith(".mp4")) continue;
    const file = await open(join(folder, name), "r+");
    await file.write(name, Math.floor((await file.stat()).size / 2));
    await file.close();
  }
}

/** The 1 GB dataset to and from a MinIO on this machine, beside rclone moving its folder. */
async function firstCopies(
  scratch: string,
  bucket: string,
  env: NodeJS.ProcessEnv,
  shape: typeof LARGE,
) {
  const source = await makeFolder(join(scratch, "source"), shape);
  await makeVideosDistinct(source);
  const [own, out] = [join(scratch, "warehouse"), join(scratch, "out")];
  await timeReelhouse(["import", source, "d", "--warehouse", own]);
  const rclone = peerProgram("minio", "rclone");
  const upload = (measure: (run: number) => ReturnType<typeof timeProcess>) =>
    medianOf(RUNS, (run) => {
      execFileSync("sync");
      return measure(run);
    });
  const uploaded = await upload((run) =>
    timeProcess([rclone, "copy", source, `minio:${bucket}/copy-${run}`], { env }),
  );
  const pushed = await upload((run) =>
    timeReelhouse(["push", "d", `s3://${bucket}/pushed-${run}`, "--warehouse", own], env),
  );
  // A pull syncs what it writes.
  const download = [
    "sh",
    "-c",
    '"$0" copy "$1" "$2" && sync',
    rclone,
    `minio:${bucket}/copy-0`,
    out,
  ];
  const downloaded = await afresh(RUNS, out, () => timeProcess(download, { env }));
  const pulled = await afresh(RUNS, out, () =>
    timeReelhouse(["pull", `s3://${bucket}/pushed-0`, "d", "--warehouse", out], env),
  );
  return [
    compareTimes("first push of 1 GB to MinIO", pushed, ["rclone", uploaded]),
    compareTimes("pull it from MinIO", pulled, ["rclone", downloaded]),
  ];
}

/** What a push costs after one appended episode, and with nothing new. */
async function laterPushes(
  scratch: string,
  bucket: string,
  env: NodeJS.ProcessEnv,
  episodes: number,
): Promise<Row[]> {
  const place = (name: string) => join(scratch, `${name}-${episodes}`);
  const single = await makeFolder(place("single"), { ...SHORT, episodes: 1, seed: 1 });
  const reelhouse = (given: NodeJS.ProcessEnv, ...args: string[]) =>
    timeReelhouse([...args, "--warehouse", place("warehouse")], given);
  const push = (given: NodeJS.ProcessEnv) =>
    reelhouse(given, "push", "d", `s3://${bucket}/short-${episodes}`);
  await reelhouse(env, "import", await makeFolder(place("short"), { ...SHORT, episodes }), "d");
  await push(env);
  await reelhouse(env, "append", single, "d");
  const [one, none] = [await measureTraffic(env, push), await measureTraffic(env, push)];
  const among = `among ${episodes.toLocaleString("en-US")}`;
  return [
    compare(`push one episode ${among}, sent`, "kB", one.sent / 1000, [
      "its folder",
      bytesIn(single) / 1000,
    ]),
    { work: `push one episode ${among}, received`, unit: "kB", ours: one.received / 1000 },
    { work: `push one episode ${among}, requests`, unit: "", ours: one.requests },
    { work: `push nothing ${among}, requests`, unit: "", ours: none.requests },
  ];
}

export async function run(scratch: string, shape = LARGE, sizes = DATASET_SIZES): Promise<Row[]> {
  const minio = await startMinio();
  try {
    const env = { ...process.env, ...minio.env };
    const rows = await firstCopies(scratch, minio.bucket, env, shape);
    for (const episodes of sizes)
      rows.push(...(await laterPushes(scratch, minio.bucket, env, episodes)));
    return rows;
  } finally {
    await minio.stop();
  }
}
