import type { ChildProcess } from "node:child_process";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { root } from "../../../testing/cli/manual.ts";
import { reelhouseJson as inNewProcess, reelhouse as start } from "../../../testing/cli/run.ts";
import { serve } from "../../../testing/stores/loopback.ts";
import { filesOf } from "../../../testing/stores/mock-hub.ts";
import { MockS3 } from "../../../testing/stores/mock-s3.ts";
import { enterFolder } from "./example-setup.ts";
import { reelhouse, reelhouseJson } from "./in-process.ts";

const recording = (day: string) => join(root, "examples/recordings", day);
const FRONT = "observation.images.front";

/** A folder with the dataset `d` in its warehouse, and a cache of its own. */
async function setUp(source = recording("monday")) {
  const folder = enterFolder();
  await reelhouseJson(["import", source, "d"]);
  return folder;
}

/** With MP4s so large that each has a pack to itself, and can be linked. */
function withLargeVideos(): string {
  const folder = join(enterFolder(), "examples/recordings/monday");
  const filler = Buffer.alloc(1 << 20);
  filler.writeUInt32BE(filler.length);
  filler.write("free", 4);
  for (const path of filesOf(folder).keys()) {
    if (path.endsWith(".mp4")) fs.appendFileSync(join(folder, path), filler);
  }
  return folder;
}

const statsUnder = (folder: string) =>
  [...filesOf(folder).keys()].map((path) => ({ path, ...fs.statSync(join(folder, path)) }));

/** The files that differ from those of a plain export of `d`. A linked MP4 ends in its pack's index. */
async function differences(folder: string): Promise<string[]> {
  fs.rmSync("out", { recursive: true, force: true });
  await reelhouseJson(["export", "d", "out"]);
  const [found, wanted] = [filesOf(folder), filesOf("out")];
  return [...new Set([...found.keys(), ...wanted.keys()])].filter((path) => {
    const [is, ought] = [found.get(path), wanted.get(path)];
    const end = path.endsWith(".mp4") ? ought?.length : undefined;
    return !is || !ought || Buffer.compare(is.subarray(0, end), ought) !== 0;
  });
}

it("prints only the path of a read-only export, which is made once for each version and option", async () => {
  const cwd = await setUp();
  const { stdout } = await reelhouse(["checkout", "d"]);
  const first = await reelhouseJson(["checkout", "d@1"]);
  expect(stdout).toBe(`${first.folder}\n`);
  expect(first).toMatchObject({ cached: true, version_sequence: 1, format: "v3.0" });
  expect(first.folder.startsWith(join(cwd, "cache"))).toBe(true);
  expect(await differences(first.folder)).toEqual([]);
  expect(statsUnder(first.folder).filter(({ mode }) => mode & 0o222)).toEqual([]);

  const without = (...names: string[]) =>
    reelhouseJson(["checkout", "d", ...names.map((name) => `--without=${name}`)]);
  const others = [await without(FRONT, "action"), await without(FRONT)];
  expect(await without("action", FRONT, FRONT)).toMatchObject({
    folder: others[0].folder,
    cached: true,
  });
  await reelhouseJson(["append", recording("tuesday"), "d"]);
  others.push(await reelhouseJson(["checkout", "d"]));
  expect(new Set([first, ...others].map(({ folder }) => folder)).size).toBe(4);
});

it("links whole videos, but none that holds deleted footage", async () => {
  await setUp(withLargeVideos());
  const videos = async () =>
    statsUnder((await reelhouseJson(["checkout", "d"])).folder).filter(({ path }) =>
      path.endsWith(".mp4"),
    );
  // A reflink has one name.
  const shared = (await reelhouseJson(["export", "d", "linked", "--link"])).videos.linked;
  const canTell = statsUnder("linked").some(({ nlink }) => nlink > 1);
  expect((await videos()).filter(({ nlink }) => nlink > 1 || !canTell)).toHaveLength(shared);

  await reelhouseJson(["delete", "d", "--episodes=1"]);
  expect(await differences((await reelhouseJson(["checkout", "d"])).folder)).toEqual([]);
  await reelhouseJson(["cache", "clear"]);
  expect(await reelhouseJson(["verify", "d"])).toMatchObject({ ok: true });
});

it("makes a folder afresh if it was changed, but lets GR00T add its statistics", async () => {
  await setUp();
  const { folder } = await reelhouseJson(["checkout", "d"]);
  const changes = [
    () => fs.rmSync(join(folder, "meta/tasks.parquet")),
    () => fs.writeFileSync(join(folder, "data/chunk-000/file-001.parquet"), "more rows"),
    () => fs.truncateSync(join(folder, "../stamps.json"), 10),
  ];
  for (const change of changes) {
    change();
    expect(await reelhouseJson(["checkout", "d"])).toMatchObject({ folder, cached: false });
    expect(await differences(folder)).toEqual([]);
  }
  fs.writeFileSync(join(folder, "meta/relative_stats.json"), "{}");
  expect(await reelhouseJson(["checkout", "d"])).toMatchObject({ cached: true });
});

it("links no damaged video, and keeps no link to one that repair has replaced", async () => {
  const source = withLargeVideos();
  await setUp(source);
  const pack = statsUnder("warehouse").find(({ path }) => path.endsWith(".video"));
  const path = join("warehouse", pack?.path ?? "");
  // Whole seconds can be put back exactly, as rot leaves them.
  fs.utimesSync(path, 1e9, 1e9);
  await reelhouseJson(["checkout", "d"]);
  fs.chmodSync(path, 0o644);
  const bytes = fs.readFileSync(path);
  bytes[bytes.length >> 1] ^= 1;
  fs.writeFileSync(path, bytes);
  fs.utimesSync(path, 1e9, 1e9);
  const { stderr } = await reelhouse(["checkout", "d"], { env: { REELHOUSE_CACHE: "other" } });
  expect(stderr).toContain("CHECKSUM_MISMATCH");
  await reelhouseJson(["repair", "d", `--from=${source}`]);
  expect(await differences((await reelhouseJson(["checkout", "d"])).folder)).toEqual([]);
});

it("leaves nothing when it is refused", async () => {
  await setUp();
  const { status, stdout, stderr } = await reelhouse(["checkout", "d", "--without=nothing"]);
  expect({ status, stdout }).toEqual({ status: 1, stdout: "" });
  expect(stderr).toContain("nothing");
  expect(fs.readdirSync("cache/versions")).toEqual([]);
});

it("is built once for eight processes, from S3, after its first builder was killed", async () => {
  await setUp(withLargeVideos());
  const s3 = new MockS3();
  for (const [path, bytes] of filesOf("warehouse")) s3.set(path, Buffer.from(bytes));
  let builder: ChildProcess | undefined;
  const server = await serve((request, response) => {
    if (builder && request.url?.includes(".video")) builder.kill("SIGKILL");
    else void s3.handle(request, response);
  });
  onTestFinished(() => server.stop());
  const env = {
    REELHOUSE_WAREHOUSE: "s3://bucket",
    AWS_ENDPOINT_URL_S3: server.url,
    AWS_IGNORE_CONFIGURED_ENDPOINT_URLS: "false",
    AWS_ACCESS_KEY_ID: "id",
    AWS_SECRET_ACCESS_KEY: "secret",
  };
  await start(["checkout", "d"], { env, onStart: (child) => (builder = child) });
  builder = undefined;
  expect(await reelhouseJson(["cache", "list"])).toMatchObject([{ kind: "unfinished" }]);

  const all = await Promise.all(
    Array.from({ length: 8 }, () => inNewProcess(["checkout", "d"], { env })),
  );
  expect(all.filter(({ cached }) => !cached)).toHaveLength(1);
  expect(new Set(all.map(({ folder }) => folder)).size).toBe(1);
  expect(await differences(all[0].folder)).toEqual([]);
  const kinds = (await reelhouseJson(["cache", "list"])).map(({ kind }) => kind);
  expect(kinds.sort()).toEqual(["checkout", "videos"]);
}, 120_000);

it("lists and clears what it keeps, and nothing else", async () => {
  await setUp();
  const [old, recent] = [
    await reelhouseJson(["checkout", "d", `--without=${FRONT}`]),
    await reelhouseJson(["checkout", "d"]),
  ];
  const building = `cache/versions/v1-checkout-${"0".repeat(12)}.lock/00000000-1-00000000/entry.json`;
  const foreign = ["cache/notes.txt", "cache/videos/holiday.mp4", "cache/versions/v1/a", building];
  for (const path of [...foreign, `cache/videos/${"a".repeat(64)}.mp4`, "cache/s3-blocks/blocks"]) {
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(path, "text");
  }
  fs.symlinkSync(join(process.cwd(), "warehouse"), join(recent.folder, "shortcut"));
  fs.utimesSync(dirname(old.folder), 0, 0);

  expect(await reelhouseJson(["cache", "clear", "--older-than=1d"])).toMatchObject([
    { kind: "checkout", path: old.folder, ref: "d@1", format: "v3.0", without: [FRONT] },
  ]);
  expect((await reelhouse(["cache", "list"])).stdout).toContain(recent.folder);
  const kinds = (await reelhouseJson(["cache", "clear"])).map(({ kind }) => kind);
  expect(kinds.sort()).toEqual(["checkout", "s3-blocks", "videos"]);
  expect([...filesOf("cache").keys()].map((path) => `cache/${path}`).sort()).toEqual(
    foreign.sort(),
  );
  expect(await reelhouseJson(["verify", "d"])).toMatchObject({ ok: true });
});

it("takes no folder that another build of the command has made", async () => {
  await setUp();
  const { folder } = await inNewProcess(["prepare", "d"]);
  expect(await reelhouseJson(["prepare", "d"])).toMatchObject({ cached: false });
  expect(await inNewProcess(["prepare", "d"])).toMatchObject({ folder, cached: true });
});

it("says how to choose another cache where it cannot be written", async () => {
  await setUp();
  fs.writeFileSync("file", "");
  for (const command of ["checkout", "prepare"]) {
    const { stderr } = await reelhouse([command, "d"], { env: { REELHOUSE_CACHE: "file/cache" } });
    expect(stderr).toContain("set REELHOUSE_CACHE");
  }
});
