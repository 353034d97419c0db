import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { convert } from "@reelhouse/formats/files";
import { openWarehouse } from "@reelhouse/lerobot";
import { afterAll, expect, onTestFinished, vi } from "vitest";
import { root } from "../../../testing/cli/manual.ts";
import { scratchFolder } from "../../../testing/cli/run.ts";
import { serve } from "../../../testing/stores/loopback.ts";
import { filesOf, MockHub } from "../../../testing/stores/mock-hub.ts";
import { MockS3 } from "../../../testing/stores/mock-s3.ts";
import { reelhouse } from "./in-process.ts";

const recording = (day: string) => join(root, "examples/recordings", day);

/** Makes a folder with the example recordings the working directory, for the current test. */
export function enterFolder(): string {
  const [before, folder] = [process.cwd(), scratchFolder()];
  cpSync(recording(""), join(folder, "examples/recordings"), { recursive: true });
  process.chdir(folder);
  vi.stubEnv("REELHOUSE_WAREHOUSE", "");
  vi.stubEnv("REELHOUSE_CACHE", join(folder, "cache"));
  vi.stubEnv("XDG_STATE_HOME", join(folder, "state"));
  onTestFinished(() => {
    process.chdir(before);
    vi.unstubAllEnvs();
  });
  return folder;
}

/** Gives a function that makes, once, the files that the manual's commands take for granted. */
export function assumedFiles(): () => Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), "reelhouse-reader-"));
  afterAll(() => rmSync(folder, { recursive: true }));
  const at = (name: string) => join(folder, name);
  async function make() {
    const warehouse = await openWarehouse(at("warehouse"));
    await warehouse.import(recording("monday"), "pick-place");
    await warehouse.append(recording("tuesday"), "pick-place");
    await warehouse.relabel("pick-place", { episodes: [1], task: "Move the block" });
    for (const name of ["pick-place", "recordings/monday"]) {
      cpSync(recording("monday"), at(name), { recursive: true });
    }
    for (const name of ["readings.csv", "monday.csv"]) {
      writeFileSync(at(name), "site,value\nnorth,0.25\nnorth,0.75\nsouth,1\n");
    }
    writeFileSync(at("log.jsonl"), '{"id":1,"info":{"age":30,"name":"Ann"}}\n');
    await convert(at("log.jsonl"), at("wide.parquet"));
    return folder;
  }
  let made: Promise<string> | undefined;
  return () => (made ??= make());
}

/** Puts local servers in the place of S3 and the Hub, for the current test. */
export async function standInForRemotes(): Promise<void> {
  const [hub, s3] = [await MockHub.start(), new MockS3()];
  const server = await serve((request, response) => void s3.handle(request, response));
  hub.push("lab/pick-place", filesOf(recording("monday")));
  for (const [path, bytes] of filesOf(recording(""))) s3.set(path, Buffer.from(bytes));
  for (const name of Object.keys(process.env)) {
    if (name.startsWith("AWS_")) vi.stubEnv(name, undefined);
  }
  const env = {
    ...hub.env,
    HF_TOKEN: "hf_writer",
    HOME: process.cwd(),
    AWS_ENDPOINT_URL: server.url,
    AWS_ACCESS_KEY_ID: "id",
    AWS_SECRET_ACCESS_KEY: "secret",
  };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    hub.stop();
    server.stop();
  });
}

/**
 * Runs a command that must succeed, and returns what it printed. A viewer is visited, and then
 * stopped as by Ctrl-C.
 */
export async function runHere(args: string[]): Promise<string> {
  let printed = "";
  let visit: Promise<Response> | undefined;
  const { status } = await reelhouse(args, {
    onPrint(text, interrupt) {
      printed += text;
      const url = args[0] === "view" && /^http:\/\/127\.0\.0\.1\S+/m.exec(printed)?.[0];
      if (url) visit ??= fetch(url, { method: "HEAD" }).finally(interrupt);
    },
  });
  expect(status, `reelhouse ${args.join(" ")}\n${printed}`).toBe(0);
  if (args[0] === "view") expect((await visit)?.status).toBe(200);
  return printed;
}
