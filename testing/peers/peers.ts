import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

/** Where `interop/install-peers.sh` puts the peers. Their pins conflict, so each has its own folder. */
const home = process.env.REELHOUSE_PEERS ?? join(homedir(), ".cache", "reelhouse-peers");

export type Peer =
  | "paimon"
  | "lerobot"
  | "lerobot-v06"
  | "lerobot-v21"
  | "parquet"
  | "python"
  | "minio"
  | "lerobot-doctor"
  | "lance"
  | "lerobot-lance";

/** A program of a peer's environment. A missing peer fails the test; it never skips it. */
export function peerProgram(peer: Peer, name: string): string {
  const path = join(home, peer, "bin", name);
  if (!existsSync(path)) throw new Error(`${path} is missing; run interop/install-peers.sh`);
  return path;
}

/** The environment variables with which a peer's programs run. */
export function peerEnvironment(peer: Peer) {
  return {
    ...process.env,
    PATH: [join(home, peer, "bin"), process.env.PATH].join(delimiter),
    // Older LeRobots and Lance are laid over the environment of 0.7.1, and use its libraries.
    LD_LIBRARY_PATH: join(home, /^(lerobot-|lance)/.test(peer) ? "lerobot" : peer, "lib"),
    HF_HUB_OFFLINE: "1",
    AWS_EC2_METADATA_DISABLED: "true",
    PYTHONDONTWRITEBYTECODE: "1",
    SPARK_LOCAL_IP: "127.0.0.1",
    SVT_LOG: "1",
    PAIMON_SPARK_JAR: join(home, "jars", "paimon-spark-4.0_2.13-2.1.0.jar"),
  };
}

/** Runs a peer's program and returns what it printed. */
export function runPeer(peer: Peer, name: string, args: string[], input = ""): Promise<string> {
  return new Promise((resolve, reject) => {
    const options = { env: peerEnvironment(peer), maxBuffer: 1 << 28 };
    const child = execFile(peerProgram(peer, name), args, options, (error, stdout, stderr) => {
      if (error) reject(new Error(`${name} ${args.join(" ")}\n${stdout}\n${stderr.slice(-6000)}`));
      else resolve(stdout);
    });
    child.stdin?.on("error", () => {}).end(input);
  });
}

/** Runs a script of `interop/peers` with a JSON request on stdin; its last line is the JSON reply. */
export async function askPeer(peer: Peer, script: string, request: unknown) {
  const path = fileURLToPath(new URL(`../../interop/peers/${script}`, import.meta.url));
  const output = await runPeer(peer, "python", [path], JSON.stringify(request));
  return JSON.parse(output.trimEnd().split("\n").at(-1) ?? "");
}

/** The folder whose `node_modules` holds node-av, the native video decoder. */
export const nodeAvFolder = join(home, "node-av");

/** The folder of LeRobot's programs, with ffmpeg. */
export const lerobotPrograms = join(home, "lerobot", "bin");
