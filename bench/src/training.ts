import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { startMinio } from "../../testing/peers/minio.ts";
import { runPeer } from "../../testing/peers/peers.ts";
import { serve } from "../../testing/stores/loopback.ts";
import { LARGE, makeFolder, SHORT } from "./folders.ts";
import { askPeer, compare, median, type Row, timeReelhouse } from "./harness.ts";

const SHAPES = {
  large: LARGE,
  short: SHORT,
  h264: { ...LARGE, episodes: 20, h264Gop: 30 },
  tenth: { ...SHORT, episodes: SHORT.episodes / 10 },
};
const READERS = ["Reelhouse", "LeRobot", "Lance"] as const;
const DELAY_MS = 20;

type Input = keyof typeof SHAPES;
type Reader = (typeof READERS)[number];

/** What training_loaders.py measures. `ms` and `cpuMs` are for each sample. */
interface Result {
  readonly firstBatchMs: number;
  readonly ms: number;
  readonly cpuMs: number;
  readonly sha256: string;
  readonly fetchedBytes: number;
  readonly neededBytes: number;
  readonly workerMb: number;
}

interface Load {
  readonly input: Input;
  readonly batches: number;
  readonly frames?: number;
  readonly workers?: number;
}

/** Makes a warehouse, an export of it and a Lance dataset of that, unless `folder` has them. */
async function makeInputs(folder: string, input: Input): Promise<void> {
  const [target, work] = [join(folder, input), join(folder, "unfinished")];
  if (existsSync(target)) return;
  const [source, exported] = [join(work, "source"), join(work, "LeRobot")];
  rmSync(work, { recursive: true, force: true });
  mkdirSync(source, { recursive: true });
  await makeFolder(source, SHAPES[input]);
  const warehouse = ["--warehouse", join(work, "Reelhouse")];
  await timeReelhouse(["import", source, "d", ...warehouse]);
  await timeReelhouse(["export", "d", exported, "--link", ...warehouse]);
  const conversion = ["--root", exported, "--out", join(work, "Lance")];
  if (input !== "tenth") await runPeer("lerobot-lance", "lerobot-lance-convert", conversion);
  rmSync(source, { recursive: true });
  renameSync(work, target);
}

/** Holds each request back, and answers `/` with the bytes that it has sent. */
function serveDelayed(endpoint: string) {
  const { hostname, port } = new URL(endpoint);
  let sent = 0;
  return serve((incoming, outgoing) => {
    const { method, url: path, headers } = incoming;
    if (path === "/") return void outgoing.end(String(sent));
    setTimeout(() => {
      const onward = request({ hostname, port, method, path, headers }, (reply) => {
        reply.on("data", (chunk: Buffer) => {
          sent += chunk.length;
        });
        reply.pipe(outgoing.writeHead(reply.statusCode ?? 502, reply.headers));
      });
      incoming.pipe(onward.on("error", () => outgoing.destroy()));
    }, DELAY_MS);
  });
}

/** Collects measurements, so that one Python process takes them all. */
class Schedule {
  readonly #jobs: object[] = [];
  #results: Result[] = [];

  /** Returns what gives the result, after `run`. */
  add(job: object): () => Result {
    const at = this.#jobs.push(job) - 1;
    return () => this.#results[at] as Result;
  }

  async run(): Promise<void> {
    this.#results = await askPeer("lerobot-lance", "training_loaders.py", this.#jobs);
  }
}

/** Shuffled batches in place, beside LeRobot 0.7.1 on the export and beside its Lance reader. */
export async function run(scratch: string): Promise<Row[]> {
  const inputs = process.env.REELHOUSE_BENCH_INPUTS || scratch;
  for (const input of Object.keys(SHAPES) as Input[]) await makeInputs(inputs, input);
  const minio = await startMinio();
  const proxy = await serveDelayed(minio.env.AWS_ENDPOINT_URL ?? "");
  const environment = { ...process.env };
  try {
    Object.assign(process.env, minio.env, {
      AWS_ENDPOINT_URL: proxy.url,
      AWS_ENDPOINT_URL_S3: proxy.url,
      HF_LEROBOT_HOME: join(scratch, "lerobot"),
      PYTHONPATH: fileURLToPath(new URL("../../python", import.meta.url)),
      // As in a DataLoader's workers. PyTorch's idle threads would spin, and count as CPU.
      OMP_NUM_THREADS: "1",
    });
    // As for every timed command: Node would parse these certificates at each start.
    delete process.env.NODE_EXTRA_CA_CERTS;
    for (const input of ["large", "short"]) {
      const copy = [join(inputs, input), `minio:${minio.bucket}/${input}`];
      await runPeer("minio", "rclone", ["copy", "--exclude", "/LeRobot/**", ...copy]);
    }
    return await measure(inputs, scratch, { root: `s3://${minio.bucket}`, proxy: proxy.url });
  } finally {
    process.env = environment;
    proxy.stop();
    await minio.stop();
  }
}

async function measure(inputs: string, scratch: string, s3: { root: string; proxy: string }) {
  const schedule = new Schedule();
  const reports: (() => Row[])[] = [];
  let caches = 0;
  const newCache = () => join(scratch, `cache-${caches++}`);
  const warm = newCache();
  const add = (reader: Reader, { input, ...load }: Load, cache = warm, remote = false) =>
    schedule.add({
      frames: 1,
      workers: 0,
      ...load,
      location: `${remote ? s3.root : inputs}/${input}/${reader}`,
      cache,
      ...(reader === "Reelhouse" && { ref: "d" }),
      ...(remote && { proxy: s3.proxy }),
    });

  /** Samples a second, of each reader on the same batches. */
  function race(work: string, clock: "ms" | "cpuMs", load: Load, remote = false) {
    const peers = READERS.slice(remote ? 2 : 1);
    const [ours, ...theirs] = ["Reelhouse" as const, ...peers].map((reader) =>
      add(reader, load, remote ? newCache() : warm, remote),
    ) as [() => Result, ...(() => Result)[]];
    const unit = clock === "ms" ? "/s" : "/CPU s";
    reports.push(() =>
      theirs.flatMap((result, at) => {
        const [own, other, peer] = [ours(), result(), String(peers[at])];
        if (own.sha256 !== other.sha256) throw new Error(`${peer} has other values in ${work}`);
        const rate = compare(work, unit, 1000 / own[clock], [peer, 1000 / other[clock]]);
        const fetched = ({ fetchedBytes }: Result) => fetchedBytes / own.neededBytes;
        const waste = compare("bytes fetched for each byte used", "", fetched(own), [
          peer,
          fetched(other),
        ]);
        return remote ? [rate, waste] : [rate];
      }),
    );
  }

  race("1 GB, samples", "cpuMs", { input: "large", batches: 10 });
  race("20,000 episodes, samples", "cpuMs", { input: "short", batches: 60 });
  race("windows of 8 frames, samples", "cpuMs", { input: "large", batches: 3, frames: 8 });
  race("H.264 with GOP 30, samples", "cpuMs", { input: "h264", batches: 6 });
  race("1 GB, two workers", "ms", { input: "large", batches: 24, workers: 2 });
  race("20,000 episodes, two workers", "ms", { input: "short", batches: 120, workers: 2 });
  race("1 GB on MinIO, two workers", "ms", { input: "large", batches: 24, workers: 2 }, true);
  race(
    "20,000 episodes on MinIO, two workers",
    "ms",
    { input: "short", batches: 60, workers: 2 },
    true,
  );

  const starts = (reader: Reader, cache: () => string) => {
    const runs = [0, 1, 2].map(() => add(reader, { input: "short", batches: 0 }, cache()));
    return () => median(runs.map((result) => result().firstBatchMs));
  };
  for (const [when, peer, cache] of [
    ["the first time", "LeRobot", newCache],
    ["afterwards", "Lance", () => warm],
  ] as const) {
    const [ours, theirs] = [starts("Reelhouse", cache), starts(peer, cache)];
    reports.push(() => [compare(`to the first batch, ${when}`, "ms", ours(), [peer, theirs()])]);
  }

  const held = (input: Input) => add("Reelhouse", { input, batches: 300, workers: 1 });
  const [many, few] = [held("short"), held("tenth")];
  reports.push(() => [
    compare("a worker's own memory, 600,000 rows", "MB", many().workerMb, [
      "60,000",
      few().workerMb,
    ]),
  ]);

  await schedule.run();
  return reports.flatMap((report) => report());
}
