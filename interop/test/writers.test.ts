import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { forEachConcurrently } from "@reelhouse/io";
import { FileStore } from "@reelhouse/io/node";
import { S3Store } from "@reelhouse/io/s3";
import { afterAll, expect, it } from "vitest";
import { reelhouseJson } from "../../testing/cli/run.ts";
import { startMinio } from "../../testing/peers/minio.ts";
import { readTakes, TOP, WRIST, writeRecording } from "../../testing/recordings/index.ts";
import { publishingCommands } from "./datasets/commands.ts";
import { judgeLabelled, judgePainted, REFERENCE_TOOLS, scratch } from "./datasets/studio.ts";

const WRITERS = 16;
/** The size that both judges read. */
const FRAMES = { size: { width: 96, height: 64 } };
const { path } = scratch();
const minio = await startMinio();
afterAll(() => minio.stop());

const cache = path("cache");
const inBucket = (prefix: string) => `s3://${minio.bucket}/${prefix}`;
const commandOn =
  (warehouse: string) =>
  (...args: string[]) =>
    reelhouseJson(args, {
      env: { ...minio.env, REELHOUSE_WAREHOUSE: warehouse, REELHOUSE_CACHE: cache },
    });

/** Appends takes 1 to 16 at once beside upkeep, and returns the export. */
async function race(warehouse: string): Promise<string> {
  const run = commandOn(warehouse);
  const record = (take: number) =>
    writeRecording(path("take"), {
      takes: `${take}:4`,
      cameras: { [TOP]: FRAMES, [WRIST]: FRAMES },
    });
  await run("import", await record(0), "d");
  const folders = await Promise.all(Array.from({ length: WRITERS }, (_, i) => record(i + 1)));
  let writing = true;
  const repeat = async (...args: string[]) => {
    do await run(...args);
    while (writing);
  };
  const appends = Promise.allSettled(folders.map((folder) => run("append", folder, "d")));
  const upkeep = Promise.allSettled([
    repeat("compact", "d"),
    repeat("gc", "d", "--keep-last", "2"),
  ]);
  const appended = await appends;
  writing = false;
  expect([...appended, ...(await upkeep)].flatMap((result) => result.reason ?? [])).toEqual([]);
  expect(new Set(appended.map(({ value }) => value.version_sequence)).size).toBe(WRITERS);
  await run("verify", "d");
  const folder = path("export");
  await run("export", "d", folder);
  return folder;
}

it(`${WRITERS} processes append at once beside compact and gc, on disk and on MinIO`, {
  timeout: 1_800_000,
}, async () => {
  const folders = [await race(path("warehouse")), await race(inBucket("race"))];
  const judges = [judgeLabelled, ...(REFERENCE_TOOLS ? [judgePainted] : [])];
  const everyTake = Array.from({ length: WRITERS + 1 }, (_, take) => ({
    take,
    first: 0,
    length: 4,
  }));
  for (const verdicts of await Promise.all(judges.map((judge) => judge(folders)))) {
    const sorted = verdicts.map((takes) => takes.toSorted((a, b) => a.take - b.take));
    expect(sorted).toMatchObject([everyTake, everyTake]);
  }
});

it("every command works on S3", { timeout: 1_800_000 }, async () => {
  const { layout, commands } = await publishingCommands(path);
  const run = commandOn(inBucket("commands"));
  const [[, first], ...later] = layout;
  const [local, remote] = [
    new FileStore(first),
    new S3Store(inBucket("source"), { env: minio.env }),
  ];
  for await (const file of local.list("")) await remote.put(file.path, await local.read(file.path));
  await run("import", inBucket("source"), "d");
  for (const command of later) await run(...command);

  // Each change to `d` gets a branch of its own, so that all start from the same version.
  await forEachConcurrently(commands.entries(), 2, async ([number, command]) => {
    const regroups = ["split", "merge"].includes(command[0]) && !command.includes("--label");
    const branches = !regroups && command.some((word) => /^d(@|$)/.test(word));
    const outcomes = [
      await run(...command, ...(branches ? ["--branch", `b${number}`] : [])),
    ].flat();
    for (const { published, warnings } of outcomes) {
      expect(published, command.join(" ")).toBe(true);
      if (!regroups) continue;
      expect(warnings).toContainEqual({
        code: "FILES_COPIED",
        message: expect.stringMatching(/[1-9][\d,]* bytes/),
      });
    }
  });

  expect(await run("tag", "d", "best")).toMatchObject({ names: ["best"] });
  expect(await run("list")).toHaveLength(6);
  expect((await run("log", "d@main")).map((version) => version.version_sequence)).toEqual([
    5, 4, 2, 1,
  ]);
  expect(await run("show", "d@best")).toMatchObject({ total_episodes: 4 });
  expect(await run("sql", "both", "select count(*)::int as n from frames")).toEqual([{ n: 23 }]);
  await run("diff", "d@1", "d@2");
  await run("check", inBucket("source"));
  await run("drop", "d@b2", "--force");
  expect((await run("gc", "d", "--older-than", "0s")).bytes).toBeGreaterThan(0);
  await run("verify", "d");

  const [plain, linked] = [path("plain"), path("linked")];
  await run("export", "both", plain);
  await run("export", "d", linked, "--link");
  expect(await readTakes(plain)).toMatchObject({ faults: [], summary: "1:5,2:6,3:4,4:5,5:3" });
  expect(await readTakes(linked)).toMatchObject({ faults: [], summary: "1:5,2:6,3:4,4:5" });
  const inode = async (...parts: string[]) => (await stat(join(...parts))).ino;
  const cached = (await readdir(join(cache, "videos"))).map((name) => inode(cache, "videos", name));
  expect(await Promise.all(cached)).toContain(
    await inode(linked, "videos", TOP, "chunk-000/file-000.mp4"),
  );
});
