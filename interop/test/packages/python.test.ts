import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, expect, it } from "vitest";
import manifest from "../../../packages/cli/package.json" with { type: "json" };
import { peerProgram } from "../../../testing/peers/peers.ts";
import { attempt, checkout, outsideFolder, run, snapshot } from "./outside.ts";

const outside = outsideFolder();
const [repository, clone] = [join(outside, "repository"), join(outside, "clone")];
const monday = join(checkout, "examples", "recordings", "monday");
const base = peerProgram("python", "python");
const QUERY = `import reelhouse; print(reelhouse.Warehouse().sql("d", "from frames").num_rows)`;

beforeAll(async () => {
  await snapshot(repository);
  await run(outside, "git", ["clone", "--quiet", repository, clone]);
});

/** Installs into a new environment, and uses the package and the command from a folder beside it. */
async function install(name: string, ...args: string[]) {
  const cwd = join(outside, name);
  const [python, bin] = ["python", "reelhouse"].map((one) => join(cwd, "env", "bin", one));
  mkdirSync(cwd);
  await run(cwd, base, ["-m", "venv", "--system-site-packages", "--without-pip", "env"]);
  await run(cwd, python, ["-m", "pip", "install", "--quiet", ...args]);
  expect(await run(cwd, bin, ["--version"])).toBe(`${manifest.version}\n`);
  await run(cwd, bin, ["import", monday, "d"]);
  const use = `
import importlib.metadata, importlib.resources, reelhouse, urllib.request
warehouse = reelhouse.Warehouse()
with warehouse.view(port=0) as viewer:
    page = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(viewer.url).read()
files = importlib.resources.files(reelhouse)
print(importlib.metadata.version("reelhouse"), warehouse.export("d", "out").total_frames)
print(b"<script" in page, (files / "py.typed").is_file())
print("apache-arrow" in (files / "_cli/THIRD-PARTY-LICENSES").read_text())`;
  expect(await run(cwd, python, ["-c", use])).toBe(`${manifest.version} 281\nTrue True\nTrue\n`);
  return { cwd, python };
}

/** The query fails, and succeeds after the command that its error prints. */
async function expectHintToWork(cwd: string, python: string, query: string, env = {}) {
  const { stderr } = await attempt(cwd, python, ["-c", query], env);
  const [, command = ""] = /hint: run `(.+)`\n {2}code: DUCKDB_MISSING/.exec(stderr) ?? [];
  expect(command, stderr).toMatch(/^npm install /);
  await run(outside, "sh", ["-c", command]);
  expect(await run(cwd, python, ["-c", query], env)).toBe("281\n");
  return command;
}

it("says how to get Node when the build has none", async () => {
  const args = ["-m", "build", "--wheel", "--no-isolation", "python"];
  const { ok, stdout, stderr } = await attempt(clone, base, args, { PATH: dirname(base) });
  expect(ok).toBe(false);
  expect(stdout + stderr).toContain("conda install -c conda-forge nodejs");
});

it("installs from a fresh clone, and SQL by the command that it prints", async () => {
  const { cwd, python } = await install("from-clone", join(clone, "python"));
  expect(await expectHintToWork(cwd, python, QUERY)).toContain(join(cwd, "env"));
});

it("installs from a wheel made of an sdist, and SQL beside a read-only environment", async () => {
  await run(clone, base, ["-m", "build", "--no-isolation", "--outdir", outside, "python"]);
  const wheel = join(outside, `reelhouse-${manifest.version}-py3-none-any.whl`);
  const { cwd, python } = await install("from-wheel", wheel);
  // Root may write anywhere, whatever the modes say.
  const query = `import os; os.access = lambda path, mode, **_: mode != os.W_OK\n${QUERY}`;
  const env = { XDG_DATA_HOME: join(outside, "the user's data") };
  expect(await expectHintToWork(cwd, python, query, env)).not.toContain(join(cwd, "env"));
});

it("installs from a git URL", async () => {
  await install("from-git", `git+${pathToFileURL(repository)}`);
});
