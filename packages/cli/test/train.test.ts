// A script stands in for lerobot-train. The interop tests run the real one.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { reelhouse as start } from "../../../testing/cli/run.ts";
import { enterFolder } from "./example-setup.ts";
import { reelhouse, reelhouseJson } from "./in-process.ts";

const FRONT = "observation.images.front";
const RESUME = ["--resume=true", "--config_path=run/train_config.json"];

const TRAINER = `#!${process.execPath}
const [action, ...args] = process.argv.slice(2);
if (action === "exit") process.exit(Number(args[0]));
if (action === "wait") process.on("SIGINT", () => process.exit(7)).on("SIGUSR1", () => process.exit(8));
if (action === "wait") setTimeout(() => {}, 60_000);
console.log("started", JSON.stringify(args));
`;

async function setUp() {
  const cwd = enterFolder();
  mkdirSync("bin");
  writeFileSync("bin/lerobot-train", TRAINER, { mode: 0o755 });
  vi.stubEnv("PATH", [resolve("bin"), dirname(process.execPath)].join(delimiter));
  vi.stubEnv("REELHOUSE_PYTHON", "");
  vi.stubEnv("TMPDIR", cwd);
  return reelhouseJson(["import", "examples/recordings/monday", "d"]);
}

/** What `train` would run, or its error. */
async function prepared(words: string[], args: string[] = [], env = {}) {
  const line = ["train", "--json", "--print", ...words, "--", ...args];
  const { status, stdout, stderr } = await reelhouse(line, { env });
  return status === 0 ? JSON.parse(stdout) : JSON.parse(stderr).error;
}

/** Saves the dataset's arguments as LeRobot does. */
function saveCheckpoint({ command }: { command: string[] }): void {
  const pairs = command.flatMap((word) => {
    const [, key, value] = /^--dataset\.(\w+)=(.*)$/.exec(word) ?? [];
    return key ? [[key, value]] : [];
  });
  const text = JSON.stringify(
    { dataset: Object.fromEntries(pairs), clip: "∞", resume: false },
    null,
    4,
  );
  mkdirSync("run", { recursive: true });
  writeFileSync("run/train_config.json", text.replace('"∞"', "Infinity"));
}

const moveHead = () => reelhouseJson(["append", "examples/recordings/tuesday", "d"]);

describe.skipIf(process.platform === "win32")("train", () => {
  it("passes the arguments on as they are, with the version's id and folder", async () => {
    const { version_id } = await setUp();
    const given = ["--json", "--job_name=a 'b' $c", "--warehouse=x", "--help"];
    const { stdout, status } = await start(["train", "d", "--", "echo", ...given]);
    expect(status).toBe(0);
    expect(JSON.parse(/^started (.*)/m.exec(stdout)?.[1] ?? "")).toEqual([
      ...given,
      "--dataset.repo_id=reelhouse/d",
      `--dataset.revision=${version_id}`,
      `--dataset.root=${(await start(["checkout", "d"])).stdout.trim()}`,
    ]);
    const { command } = await prepared(["d", `--launcher=accelerate launch --config_file "a b"`]);
    expect(command.slice(0, 5)).toEqual([
      "accelerate",
      "launch",
      "--config_file",
      "a b",
      resolve("bin/lerobot-train"),
    ]);
  });

  it("passes on signals, and the exit code", async () => {
    await setUp();
    expect((await start(["train", "d", "--", "exit", "3"])).status).toBe(3);
    const statuses = { SIGINT: 7, SIGUSR1: 8, SIGTERM: 143 };
    for (const [signal, status] of Object.entries(statuses)) {
      const run = await start(["train", "d", "--", "wait"], {
        onStart: (child) =>
          child.stdout?.on("data", (text) => {
            if (`${text}`.includes("started")) child.kill(signal as NodeJS.Signals);
          }),
      });
      expect(run.status, signal).toBe(status);
    }
  });

  it("says what is missing", async () => {
    await setUp();
    const launched = await reelhouse(["train", "d", "--launcher=no-such-launcher"]);
    expect(launched.stderr).toContain("PROGRAM_MISSING");
    rmSync("bin/lerobot-train");
    expect(await prepared(["d"], [], { PATH: resolve("bin") })).toMatchObject({
      code: "LEROBOT_MISSING",
    });
  });

  it("refuses arguments that choose other data", async () => {
    await setUp();
    const clashes = [
      "--dataset.root=x",
      "--dataset.repo_id x",
      "--dataset.revision=1",
      "--dataset a.yaml",
      "--dataset.streaming True",
    ];
    for (const clash of clashes) {
      expect(await prepared(["d"], clash.split(" ")), clash).toMatchObject({
        code: "OPTION_INVALID",
      });
    }
    const fine = ["--dataset.episodes=[0]", "--dataset.streaming=false"];
    expect((await prepared(["d"], fine)).command).toEqual(expect.arrayContaining(fine));
  });

  it("resumes on the checkpoint's version and features, whatever the head and the cache", async () => {
    const { version_id } = await setUp();
    saveCheckpoint(await prepared(["d", `--without=${FRONT}`]));
    await moveHead();
    const elsewhere = { REELHOUSE_CACHE: "other" };
    for (const ref of ["d", "d@main", "d@1", `d@${version_id}`]) {
      const resumed = await prepared(
        [ref],
        ["--config_path", "run", "--resume", "True"],
        elsewhere,
      );
      expect(resumed, ref).toMatchObject({ version_id });
      expect(resumed.command.at(-1)).toContain(resolve("other"));
      expect(readFileSync(join(resumed.folder, "meta/info.json"), "utf8")).not.toContain(FRONT);
    }
    expect(await prepared(["d"], RESUME.slice(1))).toMatchObject({ version_sequence: 2 });
  });

  it("refuses to resume on other data", async () => {
    await setUp();
    await reelhouseJson(["delete", "d@1", "--episodes=0", "--branch=side"]);
    await moveHead();
    saveCheckpoint(await prepared(["d"]));
    await reelhouseJson(["tag", "d@1", "old"]);
    await reelhouseJson(["import", "examples/recordings/monday", "e"]);
    for (const words of [["d@1"], ["d@old"], ["d@side"], ["d", `--without=${FRONT}`]]) {
      expect(await prepared(words, RESUME), `${words}`).toMatchObject({
        code: "CHECKPOINT_MISMATCH",
      });
    }
    expect(await prepared(["e"], RESUME)).toMatchObject({ code: "VERSION_NOT_FOUND" });
    saveCheckpoint({ command: ["--dataset.repo_id=lerobot/pusht"] });
    for (const path of ["run", "owner/policy"]) {
      const args = ["--resume=true", `--config_path=${path}`];
      expect(await prepared(["d"], args)).toMatchObject({ code: "CHECKPOINT_INVALID" });
    }
  });

  it("gives the ranks of one launch one version, or asks for its number", async () => {
    await setUp();
    const rank = { WORLD_SIZE: "2", LOCAL_WORLD_SIZE: "2", MASTER_PORT: "1" };
    await prepared(["d"], [], rank);
    await moveHead();
    expect(await prepared(["d"], [], rank)).toMatchObject({ version_sequence: 1 });
    expect(await prepared(["d"], [], { ...rank, MASTER_PORT: "2" })).toMatchObject({
      version_sequence: 2,
    });
    const spread = { ...rank, WORLD_SIZE: "4" };
    expect(await prepared(["d"], [], spread)).toMatchObject({ code: "REF_MOVES" });
    expect(await prepared(["d@1"], [], spread)).toMatchObject({ version_sequence: 1 });
  });

  it("asks for a ref that cannot move where the launcher spans machines", async () => {
    await setUp();
    for (const launcher of ["accelerate launch --num_machines 10", "torchrun --nnodes=1:4"]) {
      const option = `--launcher=${launcher}`;
      expect(await prepared(["d@main", option])).toMatchObject({ code: "REF_MOVES" });
      expect(await prepared(["d@1", option])).toMatchObject({ version_sequence: 1 });
    }
    const alone = "--launcher=torchrun --nnodes 1 --nproc-per-node 8";
    expect(await prepared(["d", alone])).toMatchObject({ version_sequence: 1 });
  });
});
