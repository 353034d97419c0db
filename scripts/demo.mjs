// `npm run demo [-- <folder>]`: the main path through Reelhouse, in a scratch warehouse.
import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join, relative, resolve, sep } from "node:path";
import { root } from "./packages.mjs";

const scratch = join(root, ".demo");
const [own, second] = process.argv.slice(2);

/** @param {string[]} parts */
const near = (...parts) => relative(process.cwd(), join(...parts));

/** @param {string[]} args */
function reelhouse(...args) {
  const shown = args.map((arg) => (/^[\w@./\\:-]+$/.test(arg) ? arg : JSON.stringify(arg)));
  console.log(`\n$ reelhouse ${shown.join(" ")}`);
  const env = { ...process.env, REELHOUSE_WAREHOUSE: near(scratch, "warehouse") };
  const bin = join(root, "packages", "cli", "dist", "main.js");
  const { status } = spawnSync(process.execPath, [bin, ...args], { env, stdio: "inherit" });
  if (status !== 0) process.exit(status ?? 1);
}

if (
  [own, second].some((folder) => folder && `${resolve(folder)}${sep}`.startsWith(scratch + sep))
) {
  console.error(`error: the demo empties ${near(scratch)} when it starts`);
  console.error("  hint: copy the folder somewhere else, and name the copy");
  process.exit(2);
}
rmSync(scratch, { recursive: true, force: true });

const bundled = join(root, "examples", "recordings");
// With one folder of the user's, appending it again shows that nothing is stored twice.
const [first, next] = own
  ? [own, second ?? own]
  : [near(bundled, "monday"), near(bundled, "tuesday")];
const dataset = own ? "demo" : "pick-place";

reelhouse("import", first, dataset);
reelhouse("append", next, dataset);
reelhouse("log", dataset);
reelhouse("export", `${dataset}@1`, near(scratch, "v1"));
if (next !== first) reelhouse("export", dataset, near(scratch, "v2"));
console.log(`\nThe warehouse and the exported LeRobot folders are in ${near(scratch)}`);
