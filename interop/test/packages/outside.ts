import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll } from "vitest";

export const checkout = fileURLToPath(new URL("../../..", import.meta.url));

/** A user's environment: nothing of npm's, turbo's or vitest's, and no tool of the checkout. */
const USER_ENV = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) =>
        !/^(npm_(?!config_(registry|cache|userconfig))|NODE_(ENV|PATH)|VITEST|TURBO_|INIT_CWD)/.test(
          name,
        ),
    ),
  ),
  PATH: (process.env.PATH ?? "")
    .split(delimiter)
    .filter((folder) => !folder.startsWith(checkout))
    .join(delimiter),
  NO_COLOR: "1",
  TURBO_TELEMETRY_DISABLED: "1",
  npm_config_audit: "false",
  npm_config_fund: "false",
  npm_config_prefer_offline: "true",
};

export function attempt(cwd: string, program: string, args: string[], env = {}) {
  return new Promise<{ ok: boolean; stdout: string; stderr: string }>((resolve) => {
    const options = { cwd, env: { ...USER_ENV, ...env }, maxBuffer: 1 << 26 };
    execFile(program, args, options, (error, stdout, stderr) =>
      resolve({ ok: !error, stdout, stderr: stderr || (error?.message ?? "") }),
    );
  });
}

/** Runs a program that must succeed, and returns what it printed. */
export async function run(cwd: string, program: string, args: string[], env = {}) {
  const { ok, stdout, stderr } = await attempt(cwd, program, args, env);
  if (!ok)
    throw new Error(`${program} ${args.join(" ")}\n${stdout.slice(-6000)}\n${stderr.slice(-6000)}`);
  return stdout;
}

/** A folder outside the checkout, for the length of one test file. */
export function outsideFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "reelhouse-packages-"));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** An empty npm project. */
export function newProject(folder: string): string {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), '{ "private": true, "type": "module" }');
  return folder;
}

/** A repository of one commit, which holds the checkout's files as they are now. */
export async function snapshot(folder: string): Promise<string> {
  const listed = await run(checkout, "git", ["ls-files", "-z", "-co", "--exclude-standard"]);
  for (const file of listed.split("\0").filter((one) => one && existsSync(join(checkout, one)))) {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    cpSync(join(checkout, file), join(folder, file));
  }
  const author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
  await run(folder, "git", ["init", "--quiet", "--initial-branch=main"]);
  await run(folder, "git", ["add", "--all"]);
  await run(folder, "git", [...author, "commit", "--quiet", "--no-gpg-sign", "--message=Snapshot"]);
  return folder;
}
