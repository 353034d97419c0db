import { once } from "node:events";
import { createInterface } from "node:readline";

/** The one argument with which the Python package starts the command. */
export const PIPED = "--piped";

/**
 * Reads the arguments from stdin as one line of JSON, which has no limit on its length. The caller
 * keeps stdin open while it waits, so the work stops cleanly if it dies.
 */
export async function pipedArguments(): Promise<string[]> {
  const lines = createInterface({ input: process.stdin });
  lines.once("close", () => process.kill(process.pid, "SIGTERM"));
  const [line] = await once(lines, "line");
  process.stdin.unref();
  return [PIPED, "--json", ...JSON.parse(line)];
}
