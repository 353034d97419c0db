// Loaded with --import. Counts the files that the process opens, links, renames and removes in the
// warehouse, and sends it SIGKILL within a millisecond or two of call number KILL_AT. Unlike a timer,
// this spreads the kills over the work and not over start-up, however busy the machine is.
//
// The count starts once KILL_AFTER commits to a versions table have taken effect. Few calls follow
// the last one, so only a count from there reaches them reliably. The exit is the last call.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

const { KILL_AFTER, KILL_AT, REELHOUSE_WAREHOUSE } = process.env;
const COMMIT = /__versions\/snapshot\/snapshot-\d+$/;
const kill = () => process.kill(process.pid, "SIGKILL");
/** How many calls had been made at the start, and at each commit. */
const marks = [0];
let calls = 0;

function count() {
  if (++calls !== marks[Number(KILL_AFTER)] + Number(KILL_AT)) return;
  if (calls % 2 === 0) kill();
  else setTimeout(kill, 1);
}

for (const name of ["open", "link", "rename", "unlink"]) {
  const original = fs.promises[name];
  fs.promises[name] = (path, ...rest) => {
    const result = original(path, ...rest);
    if (String(path).startsWith(REELHOUSE_WAREHOUSE)) count();
    const commits = name === "link" && COMMIT.test(rest[0]);
    return commits ? result.then(() => void marks.push(calls)) : result;
  };
}
syncBuiltinESMExports();
process.on("exit", () => {
  if (KILL_AT) kill();
  const tally = { calls: calls + 1, commits: marks.length - 1, last: calls + 1 - marks.at(-1) };
  fs.writeSync(2, `\n${JSON.stringify(tally)}`);
});
