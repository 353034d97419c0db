import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { type Peer, peerEnvironment, peerProgram } from "./peers.ts";

const SCRIPT = fileURLToPath(new URL("../../interop/peers/lerobot_recorder.py", import.meta.url));

/** LeRobot's own recorder in one process, which outlives any number of killed sessions. */
export function startRecorder(peer: Peer = "lerobot") {
  const child = spawn(peerProgram(peer, "python"), [SCRIPT], { env: peerEnvironment(peer) });
  const closed = once(child, "close");
  const replies = createInterface(child.stdout)[Symbol.asyncIterator]();
  let log = "";
  child.stderr.on("data", (chunk) => {
    log = (log + chunk).slice(-6000);
  });
  child.stdin.on("error", () => {});

  /** Runs a method of the script's `Session`, and gives its result. */
  async function ask(op: string, options: object = {}) {
    child.stdin.write(`${JSON.stringify({ op, ...options })}\n`);
    const reply = await replies.next();
    if (!reply.done) return JSON.parse(reply.value);
    await closed;
    throw new Error(`the recorder failed in ${op}\n${log}`);
  }

  return {
    ask,
    /** Films and saves takes: `"100:5,101:8"` is take 100 of five rows, then take 101 of eight. */
    async record(takes: string) {
      for (const [take, length] of takes.split(",").map((item) => item.split(":").map(Number))) {
        await ask("film", { take, length });
        await ask("save");
      }
    },
    async close() {
      child.stdin.end();
      await closed;
    },
  };
}

export type Recorder = ReturnType<typeof startRecorder>;
