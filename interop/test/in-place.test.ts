import { readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, expect, it, vi } from "vitest";
import { exampleWith } from "../../testing/cli/manual.ts";
import { type Minio, startMinio } from "../../testing/peers/minio.ts";
import { askPeer, runPeer } from "../../testing/peers/peers.ts";
import { editAtRandom } from "./datasets/edit-model.ts";
import { writeOddVideos, writeUnevenClocks } from "./datasets/odd-videos.ts";
import { REFERENCE_DATA, scratch } from "./datasets/studio.ts";

const inRepository = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const { path, location, opening } = scratch();
const SEED = Number(process.env.REELHOUSE_IN_PLACE_SEED ?? 1);
/** The mean error of a picture that an export has encoded anew, as a share of its range. */
const ENCODING_LOSS = 0.02;
/** Cases of lerobot_odd_features.py. */
const LOADABLE = [
  ...["unknown-dtype", "width-1", "dictionary", "bools", "uint64", "double", "nan"],
  ...["fractions-as-int", "counts-as-bool", "rgba-image", "depth-image", "image-of-another-size"],
  ...["language", "null-language", "slash-in-a-camera"],
];
const UNLOADABLE = ["binary", "null-row", "null-string", "null-image", "huge-uint64", "width-0"];

let minio: Minio;
const onS3 = () => `s3://${minio.bucket}/a warehouse`;

beforeAll(async () => {
  minio = await startMinio();
  const own = { PYTHONPATH: inRepository("python"), REELHOUSE_CACHE: path("cache") };
  for (const [name, value] of Object.entries({ ...minio.env, ...own, HF_HOME: path("hf") })) {
    vi.stubEnv(name, value);
  }
});
afterAll(() => minio.stop());

const upload = () =>
  runPeer("minio", "rclone", ["copy", location, onS3().replace("s3://", "minio:")]);

/** Imports a folder and edits it at random. Returns the ref of the last version. */
async function edited(name: string, ...folders: string[]): Promise<string> {
  const warehouse = await opening;
  const sources = [];
  for (const [at, folder] of folders.entries()) {
    await warehouse.import(folder, `${name}-${at}`);
    const episodes = await (await warehouse.open(`${name}-${at}`)).episodes();
    sources.push({
      folder,
      takes: episodes.map(({ length }, n) => ({ take: at * 100 + n, first: 0, length, task: "" })),
    });
  }
  return [...(await editAtRandom(warehouse, name, sources, SEED)).keys()].at(-1);
}

async function recordings(): Promise<string[]> {
  const [a, b, h264, rich] = await askPeer("lerobot", "lerobot_record.py", [
    { folder: path("a"), takes: "100:14,101:21,102:9", videoFileMb: 0.02 },
    { folder: path("b"), takes: "200:10,201:3,202:1" },
    { folder: path("h264"), takes: "300:34,301:18,302:12", codec: "h264", gop: 30 },
    { folder: path("rich"), takes: "400:9,401:8,402:8", rich: true },
  ]);
  const warehouse = await opening;
  await warehouse.import(rich, "plain");
  const refs = [await edited("mixed", a, b, h264), await edited("rich", rich)];
  await warehouse.label("rich-merged", { episodes: [0], set: { success: true, note_by: "Ada" } });
  await warehouse.trim("rich-merged", { episodes: [0], keep: { start: 1 } });
  return [refs[0], "rich-merged"];
}

async function oddVideos(): Promise<string[]> {
  const warehouse = await opening;
  await warehouse.import(await writeOddVideos(path("videos")), "videos");
  await warehouse.trim("videos", { episodes: [1], keep: { start: 7, end: 22 } });
  await warehouse.import(await writeUnevenClocks(path("clocks")), "clocks");
  return ["videos", "clocks"];
}

async function referenceRecordings(): Promise<string[]> {
  const [warehouse, refs] = [await opening, []];
  const folderOf = (name: string) => join(REFERENCE_DATA, name);
  for (const name of readdirSync(folderOf("lerobot")).filter((one) => /^painted/.test(one))) {
    refs.push(await edited(name.replace(".", ""), folderOf(`lerobot/${name}`)));
  }
  const messy = ["surplus-frames", "wall-clock-timestamps", "h264-with-sound"];
  const others = ["lerobot-wild/language-columns"];
  for (const name of [...others, ...messy.map((one) => `lerobot-messy/${one}`)]) {
    refs.push(name.replace(/\W/g, "-"));
    await warehouse.import(folderOf(name), refs.at(-1), { salvage: true });
  }
  return refs;
}

/** A `Job` of lerobot_in_place.py, with the version's export. */
async function jobOf(ref: string, thorough: boolean) {
  const warehouse = await opening;
  const { folder, videos } = await warehouse.export(ref, path(ref));
  await warehouse.prepare(ref);
  const warehouses = thorough ? [location, onS3()] : [location];
  const loss = videos.encoded > 0 ? ENCODING_LOSS : 0;
  return { warehouses, ref, without: [], export: folder, loss, thorough };
}

async function expectEqual(jobs: Awaited<ReturnType<typeof jobOf>>[]) {
  await upload();
  const verdicts = await askPeer("lerobot", "lerobot_in_place.py", jobs);
  const faults = verdicts.flatMap(({ faults }, at) => faults.map((f) => `${jobs[at].ref}: ${f}`));
  expect(faults).toEqual([]);
  expect(verdicts.map(({ items }) => items > 0)).toEqual(jobs.map(() => true));
}

it("gives the items of the export, after edits and for odd videos, clocks and features", async () => {
  const [warehouse, jobs] = [await opening, []];
  for (const ref of [...(await recordings()), ...(await oddVideos())]) {
    jobs.push(await jobOf(ref, true));
  }
  const without = ["observation.images.top", "observation.grid"];
  const { folder } = await warehouse.export("plain", path("without"), { without });
  jobs.push({ ...jobs[0], ref: "plain", without, export: folder, thorough: false });

  const root = path("features");
  await askPeer("lerobot", "lerobot_odd_features.py", root);
  for (const name of [...LOADABLE, ...UNLOADABLE]) await warehouse.import(join(root, name), name);
  for (const name of LOADABLE) jobs.push(await jobOf(name, false));
  for (const name of UNLOADABLE) {
    const { code, message } = await warehouse.export(name, path(name)).catch((error) => error);
    expect(code, name).toBe("FEATURE_UNLOADABLE");
    const hint = expect.stringContaining("--without");
    await expect(warehouse.prepare(name), name).rejects.toMatchObject({ code, message, hint });
  }
  await expectEqual(jobs);
});

it.runIf(REFERENCE_DATA)("gives those of the reference recordings' exports", async () => {
  const jobs = [];
  for (const ref of await referenceRecordings()) jobs.push(await jobOf(ref, /^painted/.test(ref)));
  await expectEqual(jobs);
});

it("serves workers and collators, within bounds, and raises on damage", async () => {
  vi.stubEnv("REELHOUSE_TEST_BUCKET", minio.bucket);
  const examples = [
    exampleWith("docs/training.md", "import reelhouse"),
    exampleWith("docs/training.md", "collate_fn"),
  ];
  vi.stubEnv("REELHOUSE_TEST_EXAMPLE", examples.join(""));
  await runPeer("lerobot", "python", [inRepository("python/tests/reader_cases.py")]);
});
