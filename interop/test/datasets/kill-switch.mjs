// Loaded with --import. Counts the files that the process opens, links, renames and removes in the
// warehouse, and sends it SIGKILL within a millisecond or two of call number KILL_AT. Unlike a timer,
// this spreads the kills over the work and not over start-up, however busy the machine is.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

const { KILL_AT, REELHOUSE_WAREHOUSE } = process.env;
const kill = () => process.kill(process.pid, "SIGKILL");
let calls = 0;

for (const name of ["open", "link", "rename", "unlink"]) {
  const original = fs.promises[name];
  fs.promises[name] = (path, ...rest) => {
    const result = original(path, ...rest);
    if (String(path).startsWith(REELHOUSE_WAREHOUSE) && ++calls === Number(KILL_AT)) {
      if (calls % 2 === 0) kill();
      else setTimeout(kill, 1);
    }
    return result;
  };
}
syncBuiltinESMExports();
process.on("exit", () => fs.writeSync(2, `\ncalls: ${calls}\n`));
