// `reelhouse train` with the real lerobot-train of each release, from MinIO.
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { argumentsOf, exampleWith, linesOf, root, wordsOf } from "../../testing/cli/manual.ts";
import { reelhouse, reelhouseJson } from "../../testing/cli/run.ts";
import { freePort, startMinio } from "../../testing/peers/minio.ts";
import { lerobotPrograms, type Peer, peerProgram } from "../../testing/peers/peers.ts";
import { SMALL_TRAINING } from "../../testing/peers/training.ts";
import { REFERENCE_DATA } from "../../testing/reference.ts";

const minio = await startMinio();
const scratch = mkdtempSync(join(tmpdir(), "reelhouse-train-"));
afterAll(async () => {
  await minio.stop();
  rmSync(scratch, { recursive: true, force: true });
});

const monday = join(root, "examples/recordings/monday");
const NO_TRACKING = "--trackio.enable=false";
const CHECKPOINT = "runs/act/checkpoints/last/pretrained_model/train_config.json";

/** A machine with a home and a cache of its own, and that LeRobot. */
function machine(name: string, warehouse: string, peer: Peer = "lerobot") {
  const cwd = join(scratch, name);
  mkdirSync(cwd);
  const env = {
    ...minio.env,
    HOME: cwd,
    REELHOUSE_CACHE: join(cwd, "cache"),
    REELHOUSE_WAREHOUSE: `s3://${minio.bucket}/${warehouse}`,
    PATH: [dirname(peerProgram(peer, "lerobot-train")), process.env.PATH].join(delimiter),
    PYTHONPATH: join(root, "python"),
    LD_LIBRARY_PATH: join(lerobotPrograms, "../lib"),
    HF_HUB_OFFLINE: "1",
    GLOO_SOCKET_IFNAME: "lo",
  };
  return {
    cwd,
    run: (...args: string[]) => reelhouseJson(args, { cwd, env }),
    async train(args: string[]) {
      const { status, stdout, stderr } = await reelhouse(["--json", ...args], { cwd, env });
      expect(status, stderr.slice(-6000)).toBe(0);
      const config = readFileSync(join(cwd, CHECKPOINT), "utf8");
      expect(config).not.toContain(minio.env.AWS_SECRET_ACCESS_KEY);
      const state = join(cwd, CHECKPOINT, "../../training_state/training_step.json");
      const { step } = JSON.parse(readFileSync(state, "utf8"));
      return { ...JSON.parse(stdout), log: stderr, step, dataset: JSON.parse(config).dataset };
    },
  };
}

const ofGuide = (example: string) => wordsOf(linesOf(example)[0]).slice(1);
const STARTED = [
  "train",
  ...argumentsOf("README.md", "reelhouse train"),
  ...SMALL_TRAINING,
  "--steps=1",
  "--output_dir=runs/act",
];

it("trains in place, and resumes on another machine after the head has moved", async () => {
  const first = machine("first", "resumed");
  const source = REFERENCE_DATA ? join(REFERENCE_DATA, "lerobot/g1-v2.1") : monday;
  const version = await first.run("import", source, "pick-place", "--tag=curated");
  const wanted = { in_place: true, dataset: { revision: version.version_id } };
  const frames = `dataset.num_frames=${version.total_frames}`;
  expect(await first.train([...STARTED, NO_TRACKING])).toMatchObject({ ...wanted, step: 1 });
  expect(await first.run("cache", "list")).not.toContainEqual(
    expect.objectContaining({ kind: "videos" }),
  );

  await first.run("delete", "pick-place", "--episodes=0");
  const second = machine("second", "resumed");
  cpSync(join(first.cwd, "runs"), join(second.cwd, "runs"), {
    recursive: true,
    verbatimSymlinks: true,
  });
  rmSync(first.cwd, { recursive: true });
  const resume = ofGuide(exampleWith("docs/guides/train.md", "--resume"));
  const resumed = await second.train([...resume, "--steps=2", NO_TRACKING]);
  expect(resumed).toMatchObject({ ...wanted, step: 2 });
  expect(resumed.log).toContain(frames);
});

it("trains on two CPU ranks under accelerate", async () => {
  const here = machine("ranks", "ranks");
  const { version_id } = await here.run("import", monday, "pick-place", "--tag=run-1");
  const local = `2 --main_process_ip=127.0.0.1 --main_process_port=${await freePort()}`;
  const words = ofGuide(exampleWith("docs/guides/train.md", "--launcher")).map((word) =>
    word.replace(/(?<=--num_processes=)8/, local),
  );
  const run = await here.train([
    ...words,
    ...SMALL_TRAINING,
    "--steps=1",
    "--output_dir=runs/act",
    NO_TRACKING,
  ]);
  expect(run).toMatchObject({ in_place: true, step: 1, dataset: { revision: version_id } });
  expect(run.log).toMatch(/Effective batch size: 2 x 2\b/);
});

it.each([
  ["lerobot-v06", "v3.0"],
  ["lerobot-v21", "v2.1"],
] as const)("%s trains on a checkout of %s", async (peer, format) => {
  const here = machine(peer, peer, peer);
  const { version_id } = await here.run("import", monday, "pick-place", "--tag=curated");
  const run = await here.train(STARTED);
  const { folder } = await here.run("checkout", "pick-place", `--format=${format}`);
  expect(run).toMatchObject({
    in_place: false,
    step: 1,
    dataset: { revision: version_id, root: folder },
  });
});
