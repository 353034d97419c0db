// The entry of every npm script. A fresh machine has npm but no pnpm, so this installs the pinned
// pnpm into an ignored folder, installs the workspace from its lockfile, and then runs the task.
import { spawnSync } from "node:child_process";
import { delimiter, join } from "node:path";
import { manifestOf, root } from "./packages.mjs";

const pnpmHome = join(root, ".pnpm-home");
const [task = "", ...args] = process.argv.slice(2);

// pnpm runs `prepare` at the end of the very install that this script starts.
if (task === "prepare" && process.env.npm_config_user_agent?.startsWith("pnpm")) process.exit(0);

// A global install leaks npm_config_global and npm_config_prefix, which would redirect ours.
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(npm_config_(global|prefix)|path)$/i.test(name),
  ),
);
env.PATH = [join(pnpmHome, "node_modules", ".bin"), join(root, "node_modules", ".bin")]
  .concat(process.env.PATH ?? [])
  .join(delimiter);
env.TURBO_TELEMETRY_DISABLED = "1";

/**
 * Runs a program to its end, and exits with its status if it fails.
 * @param {string} program
 * @param {string[]} argv
 */
function run(program, argv, cwd = root) {
  const shell = process.platform === "win32" && program !== process.execPath;
  // `npm pack --silent` runs `prepare`, and programs read the name of the tarball from its stdout.
  const stdio = [0, task === "prepare" ? 2 : 1, 2];
  // Node joins a shell's arguments as they are, and a path may hold spaces.
  const words = shell ? argv.map((arg) => `"${arg.replaceAll('"', '""')}"`) : argv;
  const { status, error } = spawnSync(program, words, { cwd, env, stdio, shell });
  if (error) console.error(`error: cannot run ${program}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

/**
 * Runs another script of this folder.
 * @param {string} name
 * @param {string[]} argv
 */
function script(name, argv = [], cwd = root) {
  run(process.execPath, [join(root, "scripts", `${name}.mjs`), ...argv], cwd);
}

function install() {
  const pnpm = manifestOf(root)?.packageManager ?? "pnpm";
  if (`pnpm@${manifestOf(join(pnpmHome, "node_modules", "pnpm"))?.version}` !== pnpm) {
    const quiet = ["--no-audit", "--no-fund", "--loglevel=error"];
    run("npm", ["install", "--prefix", pnpmHome, "--no-save", "--ignore-scripts", ...quiet, pnpm]);
  }
  if (task === "pnpm") return;
  const unattended = ["--config.confirm-modules-purge=false", "--loglevel=error"];
  const only = task === "bundle" ? ["--filter=reelhouse", "--filter=@reelhouse/cli..."] : [];
  run("pnpm", ["install", "--frozen-lockfile", "--prod=false", ...only, ...unattended]);
}

/**
 * Runs a turbo task. A bare argument names a package: `npm test -- mosaic`.
 * @param {string} name
 * @param {string[]} argv
 */
function turbo(name, argv) {
  const flags = argv.map((arg) => (arg.startsWith("-") ? arg : `--filter=@reelhouse/${arg}`));
  run("turbo", ["run", name, ...flags]);
}

const buildCli = () => turbo("build", ["cli", "--output-logs=errors-only"]);

/** @type {Record<string, () => void>} */
const tasks = {
  build: () => turbo("build", args),
  test() {
    // Turbo keys its cache on these variables, and knows nothing of the Node that runs the tests.
    env.REELHOUSE_TEST_RUNTIME = `${process.version} ${process.platform} ${process.arch}`;
    // Nor can it see into the reference data, or tell that seeds are fresh.
    const unseen = env.REELHOUSE_REFERENCE_DATA || env.REELHOUSE_FUZZ_SECONDS;
    turbo("test", unseen ? ["--force", ...args] : args);
  },
  typecheck() {
    turbo("typecheck", args);
    if (args.length === 0) run("tsc", ["--project", "scripts"]);
  },
  lint() {
    run("biome", ["check", "--error-on-warnings", ...args]);
    script("check-packages");
    script("api-report", ["--check"]);
  },
  api: () => script("api-report"),
  changeset() {
    run("changeset", args);
    if (args[0] === "version") script("follow-version");
  },
  pnpm: () => run("pnpm", args),
  prepare: buildCli,
  bundle() {
    const [folder = ""] = args;
    run(
      "tsup",
      ["--silent", "--metafile", "--out-dir", join(folder, "dist")],
      join(root, "packages", "cli"),
    );
    script("complete-bundle", [folder]);
  },
  interop() {
    buildCli();
    run("vitest", ["run", ...args], join(root, "interop"));
  },
  bench() {
    buildCli();
    run("tsx", ["--conditions=@reelhouse/source", "bench/src/main.ts", ...args]);
  },
  demo() {
    buildCli();
    // The user's folder is relative to where npm was called.
    script("demo", args, process.env.INIT_CWD);
  },
};

const chosen = tasks[task];
if (!chosen) {
  console.error(`usage: node scripts/workspace.mjs <${Object.keys(tasks).join("|")}>`);
  process.exit(2);
}
install();
chosen();
