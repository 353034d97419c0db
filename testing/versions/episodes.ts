import { batchFromColumns, buildColumn, getColumn, getValues } from "@reelhouse/arrow";
import { bytesSource, type ObjectStore } from "@reelhouse/io";
import type { Environment } from "@reelhouse/table-core";
import {
  NO_POSITIONS,
  newDedicatedFile,
  openGroup,
  type PendingVersion,
  type PublishOptions,
  readSegment,
  readVideoRuns,
  type Segment,
  type StoredVersion,
  type TableHandle,
  type VersionGroup,
  type Written,
  writeColumnFile,
} from "@reelhouse/table-core/versions";
import { BlobWriter, VideoPackWriter } from "@reelhouse/video-pack";
import { Field, Int32, LargeBinary, type RecordBatch, Schema, Utf8 } from "apache-arrow";

// A small dataset on top of the versions layer. An episode is a name, from which all of its
// frames, its video, its pictures and its file follow, so a reader can tell what it should find.

export type Group = VersionGroup<"info_json">;
export const FRAMES_PER_EPISODE = 3;

export const encode = (text: string) => new TextEncoder().encode(text);
export const decode = (bytes: Uint8Array | undefined) => new TextDecoder().decode(bytes);
const steps = [...Array(FRAMES_PER_EPISODE).keys()];

export const FRAMES = {
  schema: new Schema([
    new Field("episode", new Utf8(), true),
    new Field("robot.step", new Int32(), true),
    new Field("camera", new LargeBinary(), true),
    new Field("picture", new LargeBinary(), true),
  ]),
  videoColumns: ["camera"],
};
export const EPISODES = new Schema([new Field("episode", new Utf8(), true)]);

export const videoOf = (episode: string) => encode(`the video of ${episode}`);
export const pictureOf = (episode: string, step: number) => encode(`picture ${step} of ${episode}`);
export const episodeRows = (names: readonly string[]) =>
  batchFromColumns([["episode", buildColumn(new Utf8(), names)]]);
export const fileOf = (path: string, bytes: Uint8Array) => ({
  path,
  open: async () => bytesSource(bytes, path),
});

export const open = (store: ObjectStore, environment?: Environment, name = "robot"): Group =>
  openGroup(store, name, { columns: ["info_json"], environment });

export async function valuesOf(batches: AsyncIterable<RecordBatch> | undefined, column: string) {
  const values = [];
  for await (const batch of batches ?? []) values.push(...getValues(getColumn(batch, column)));
  return values;
}

export async function writeSegment(
  version: Pick<PendingVersion, "frames" | "expectVideo">,
  names: readonly string[],
): Promise<Segment> {
  const table = await version.frames(FRAMES);
  const rows = batchFromColumns([
    [
      "episode",
      buildColumn(
        new Utf8(),
        names.flatMap((name) => steps.map(() => name)),
      ),
    ],
    [
      "robot.step",
      buildColumn(
        new Int32(),
        names.flatMap(() => steps),
      ),
    ],
  ]);
  const file = await writeColumnFile(table, ["episode", "robot.step"], rows);
  const [pack, blob] = [newDedicatedFile(table, "camera"), newDedicatedFile(table, "picture")];
  const videos = new VideoPackWriter(await table.store.create(pack.path));
  const pictures = new BlobWriter(await table.store.create(blob.path));
  for (const name of names) {
    version.expectVideo(pack.path, videoOf(name).length);
    videos.addFrames((await videos.addVideo(videoOf(name))).ordinal, 0, steps.length);
    for (const step of steps) await pictures.add(pictureOf(name, step));
  }
  const dedicated = [pack.describe(await videos.close()), blob.describe(await pictures.close())];
  return {
    rowCount: rows.numRows,
    files: [file],
    dedicated: dedicated.map((file) => ({ offset: 0, file })),
    deleted: NO_POSITIONS,
  };
}

export const episodesIn = (version: StoredVersion<"info_json"> | undefined): string[] =>
  JSON.parse(version?.columns.info_json ?? "[]");

/** Writes all but the frames of a version that has these episodes. */
export async function describeEpisodes(
  version: PendingVersion<"info_json">,
  episodes: readonly string[],
): Promise<Omit<Written<"info_json">, "frames">> {
  const { parent } = version;
  const before = episodesIn(parent);
  const grows = before.every((name, i) => episodes[i] === name);
  const linked = (grows && (await parent?.partition("episodes"))?.parts) || [];
  // As in a real dataset, full parts are linked and the last one is written again.
  const full = linked.filter((part) => part.rowCount >= 4);
  const rest = episodes.slice(full.reduce((sum, part) => sum + part.rowCount, 0));
  const summaryJson = JSON.stringify(episodes.slice(-100));
  return {
    partitions: [
      await version.writePartition("episodes", EPISODES, [...full, [episodeRows(rest)]]),
    ],
    files: await version.writeFiles({ files: [fileOf("README.md", encode(episodes.join()))] }),
    attachments: new Map([
      ["last", await version.writeAttachment(encode(`after ${episodes.at(-1)}`))],
    ]),
    row: { columns: { info_json: JSON.stringify(episodes) }, summaryJson },
  };
}

export type Write = (
  version: PendingVersion<"info_json">,
) => Promise<Written<"info_json"> | undefined>;

/** Publishes what `write` returns, if anything. */
export async function publish(group: Group, options: PublishOptions, write: Write) {
  const { version } = await group.publish(options, async (to) => ({ written: await write(to) }));
  return version;
}

type Options = Partial<PublishOptions> & { readonly names?: string[] };

/** Appends those of the episodes that the branch lacks. Its files are written once. */
export function append(group: Group, episodes: readonly string[], options: Options = {}) {
  const written = new Map<string, Segment>();
  return publish(group, { operation: "append", ...options }, async (version) => {
    const before = episodesIn(version.parent);
    const fresh = episodes.filter((name) => !before.includes(name));
    if (fresh.length === 0) return undefined;
    const segment = written.get(fresh.join()) ?? (await writeSegment(version, fresh));
    written.set(fresh.join(), segment);
    const { row, ...rest } = await describeEpisodes(version, [...before, ...fresh]);
    return { frames: { append: [segment] }, ...rest, row: { ...row, names: options.names } };
  });
}

/** Publishes on `main` a merge of a branch, which takes nothing from it. */
export function join(group: Group, branch: string) {
  return publish(group, { operation: "merge-branch" }, async (version) => {
    const { row, ...rest } = await describeEpisodes(version, episodesIn(version.parent));
    const secondParentId = (await group.resolve(branch)).id;
    return { frames: { append: [] }, ...rest, row: { ...row, secondParentId } };
  });
}

/** Deletes an episode with a deletion vector. */
export function remove(group: Group, episode: string, options: Options = {}) {
  return publish(group, { operation: "delete", ...options }, async (version) => {
    const { parent } = version;
    if (!parent || !episodesIn(parent).includes(episode)) return undefined;
    const table = await parent.frames();
    const segments: Segment[] = [];
    for (const segment of await parent.segments()) {
      const all = readSegment(table, segment, { columns: ["episode"], withDeleted: true });
      const rows = (await valuesOf(all, "episode")).flatMap((name, i) =>
        name === episode ? i : [],
      );
      const deleted = Uint32Array.from(new Set([...segment.deleted, ...rows])).sort();
      if (deleted.length < segment.rowCount) segments.push({ ...segment, deleted });
    }
    const kept = episodesIn(parent).filter((name) => name !== episode);
    return { frames: { segments }, ...(await describeEpisodes(version, kept)) };
  });
}

/** Publishes the same episodes in one new segment. */
export function compact(group: Group, options: Options = {}) {
  return publish(group, { operation: "compact", ...options }, async (version) => {
    const episodes = episodesIn(version.parent);
    if (((await version.parent?.segments())?.length ?? 0) < 2) return undefined;
    return {
      frames: { segments: [await writeSegment(version, episodes)] },
      ...(await describeEpisodes(version, episodes)),
    };
  });
}

/** Publishes an older version again, with that version's files. */
export function revert(group: Group, target: StoredVersion<"info_json">, options: Options = {}) {
  return publish(
    group,
    { operation: "revert", onHeadMoved: "fail", ...options },
    async (version) => {
      version.reuse(target);
      await version.frames(FRAMES);
      return {
        frames: { segments: await target.segments() },
        ...(await describeEpisodes(version, episodesIn(target))),
      };
    },
  );
}

async function framesOf(table: TableHandle, segment: Segment): Promise<string[]> {
  const columns = ["episode", "robot.step", "_POSITION"];
  const runs = await readVideoRuns(table, segment, "camera");
  const frames: string[] = [];
  for await (const batch of readSegment(table, segment, { columns })) {
    const [names = [], steps = [], positions = []] = batch.data.children.map((c) => getValues(c));
    for (const [row, position] of positions.map(Number).entries()) {
      const run = runs.find(({ start, end }) => start <= position && position < end);
      const { path = "", offset = 0, length = 0 } = run?.video ?? {};
      const video = decode((await table.store.read(path)).subarray(offset, offset + length));
      const frame = (run?.firstFrame ?? 0) + position - (run?.start ?? 0);
      frames.push(`${names[row]} ${steps[row]}: frame ${frame} of ${video}`);
    }
  }
  return frames;
}

/** Reads a version whole and returns its episodes. Throws if any part tells another story. */
export async function readWhole(version: StoredVersion<"info_json">): Promise<string[]> {
  const episodes = episodesIn(version);
  const table = await version.frames();
  const found = { frames: [] as string[], files: [] as string[] };
  for (const segment of await version.segments()) {
    found.frames.push(...(await framesOf(table, segment)));
  }
  for await (const file of version.files()) {
    found.files.push(`${file.path}: ${decode(await (await file.open()).read(0, file.size))}`);
  }
  const actual = JSON.stringify({
    ...found,
    rows: await valuesOf((await version.partition("episodes"))?.read(), "episode"),
    last: decode(await version.readAttachment("last")),
  });
  const expected = JSON.stringify({
    frames: episodes.flatMap((name) =>
      steps.map((step) => `${name} ${step}: frame ${step} of ${decode(videoOf(name))}`),
    ),
    files: [`README.md: ${episodes.join()}`],
    rows: episodes,
    last: `after ${episodes.at(-1)}`,
  });
  if (actual === expected) return episodes;
  throw new Error(`version ${version.sequence} holds ${actual}, and should hold ${expected}`);
}

export const read = async (group: Group, ref?: string | number) =>
  readWhole(await group.open(await group.resolve(ref)));

/** One task of a staging: it writes an episode, and says whether it was the first to save it. */
export async function stageEpisode(group: Group, id: string, episode: string): Promise<boolean> {
  const staging = await group.attach(id);
  try {
    const segments = [await writeSegment(staging, [episode])];
    return await staging.save(episode, { segments, data: encode(episode) });
  } finally {
    await staging.detach();
  }
}

/** Publishes all that a staging's tasks have saved. */
export async function commitStaged(group: Group, id: string) {
  const staging = await group.attach(id);
  try {
    return await publish(
      group,
      { operation: "import", branch: staging.branch },
      async (version) => {
        const episodes = episodesIn(version.parent);
        const append: Segment[] = [];
        await version.frames(FRAMES);
        for (const name of await staging.saved()) {
          const { segments, data } = await version.adopt(staging, name);
          append.push(...segments);
          episodes.push(decode(data));
        }
        if (append.length === 0) return undefined;
        return { frames: { append }, ...(await describeEpisodes(version, episodes)) };
      },
    );
  } finally {
    await staging.detach();
  }
}
