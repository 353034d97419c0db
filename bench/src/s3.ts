import { execFileSync } from "node:child_process";
import { isAbsolute, join } from "node:path";
import { startMinio } from "../../testing/peers/minio.ts";
import { afresh, LARGE, makeFolder } from "./folders.ts";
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

/** The 1 GB folder to and from a MinIO on this machine, beside rclone moving the same files. */
export async function run(scratch: string): Promise<Row[]> {
  const source = await makeFolder(join(scratch, "source"), LARGE);
  const single = await makeFolder(join(scratch, "single"), { ...LARGE, episodes: 1, seed: 1 });
  const minio = await startMinio();
  try {
    const direct = { ...process.env, ...minio.env };
    const out = join(scratch, "out");
    const reelhouse = (env: NodeJS.ProcessEnv, ...args: string[]) =>
      timeReelhouse([...args, "--warehouse", `s3://${minio.bucket}/warehouse`], env);
    // An export syncs what it writes. After an upload, syncing is the server's part on both sides.
    const rclone = (env: NodeJS.ProcessEnv, from: string, to: string) => {
      const line = `"$0" copy "$1" "$2"${isAbsolute(to) ? " && sync" : ""}`;
      return timeProcess(["sh", "-c", line, peerProgram("minio", "rclone"), from, to], { env });
    };
    const remote = (name: string | number) => `minio:${minio.bucket}/copy-${name}`;
    const flushed =
      <T>(measure: (run: number) => T) =>
      (run: number) => {
        execFileSync("sync");
        return measure(run);
      };

    const uploaded = await medianOf(
      RUNS,
      flushed((run) => rclone(direct, source, remote(run))),
    );
    const imported = await medianOf(
      RUNS,
      flushed((run) => reelhouse(direct, "import", source, `d${run}`)),
    );
    const downloaded = await afresh(RUNS, out, () => rclone(direct, remote(0), out));
    const exported = await afresh(RUNS, out, () => reelhouse(direct, "export", "d0", out));
    const requests = async (
      work: string,
      ...both: ((env: NodeJS.ProcessEnv) => Promise<unknown>)[]
    ) => {
      const counts: number[] = [];
      for (const one of both) counts.push((await measureTraffic(direct, one)).requests);
      return compare(`${work}, requests`, "", counts[0] ?? 0, ["rclone", counts[1] ?? 0]);
    };
    const alone = async (work: string, ...args: string[]): Promise<Row> => ({
      work: `${work}, requests`,
      unit: "",
      ours: (await measureTraffic(direct, (env) => reelhouse(env, ...args))).requests,
    });
    return [
      compareTimes("import 1 GB to MinIO", imported, ["rclone", uploaded]),
      await requests(
        "import 1 GB to MinIO",
        (env) => reelhouse(env, "import", source, "counted"),
        (env) => rclone(env, source, remote("counted")),
      ),
      compareTimes("export it from MinIO", exported, ["rclone", downloaded]),
      await requests(
        "export it from MinIO",
        (env) => reelhouse(env, "export", "d0", `${out}-1`),
        (env) => rclone(env, remote(0), `${out}-2`),
      ),
      await alone("append one episode", "append", single, "d0"),
      await alone("delete one episode", "delete", "d0", "--episodes", "3"),
      await alone("show", "show", "d0"),
      await alone("log", "log", "d0"),
    ];
  } finally {
    await minio.stop();
  }
}
