import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

/** Runs module code in a new process, with `io` bound to the Node entry, after a shell `setup`. */
export async function runChild(code: string, setup: string, env: NodeJS.ProcessEnv = {}) {
  const entry = JSON.stringify(new URL("../src/node.ts", import.meta.url).href);
  const script = `const io = await import(${entry}); ${code}`;
  const node = [process.execPath, "--import", "tsx", "--input-type=module", "--eval", script];
  const { stdout } = await promisify(execFile)(
    "/bin/sh",
    ["-c", `${setup}; exec "$@"`, "sh", ...node],
    {
      cwd: fileURLToPath(new URL("..", import.meta.url)),
      env: { PATH: process.env.PATH, ...env },
    },
  );
  return stdout.trim();
}
