import { join } from "node:path";
import { settle } from "@reelhouse/io";
import { FileStore, makeFolders } from "@reelhouse/io/node";
import { BlockSurvey, withoutImages, writeMetadataFolder } from "@reelhouse/lerobot-folder";
import {
  episodeAt,
  isDepth,
  isImage,
  type Warning,
  type WorkOptions,
} from "@reelhouse/lerobot-folder/model";
import type { RecordBatch } from "apache-arrow";
import { cameraKeys } from "../layout/slots.ts";
import { exportedContent } from "../query/export.ts";
import type { StoredClip } from "../read/clips.ts";
import { readOwnColumns } from "../read/details.ts";
import { recordingOf } from "../read/recording.ts";
import { readStoredRows } from "../read/rows.ts";
import type { OpenedVersion } from "../version/opened.ts";
import { ArrayFile } from "./array-file.ts";
import { addFileTable } from "./file-table.ts";
import { PacketTable } from "./packet-table.ts";
import { PREPARED_FORMAT } from "./prepare.ts";
import { RowArrays } from "./row-arrays.ts";

/** Writes the folder that docs/formats/prepared.md describes. */
export async function writePrepared(
  version: OpenedVersion,
  folder: string,
  { without, signal, onProgress }: WorkOptions & { readonly without: readonly string[] },
): Promise<Warning[]> {
  const { content } = await exportedContent(version, { without });
  const { recording, episodes, warnings } = await recordingOf(version, content);
  const { info } = recording;
  const survey = new BlockSurvey(recording);

  await makeFolders(folder);
  const store = new FileStore(folder);
  const file = new ArrayFile(join(folder, "arrays.bin"));
  try {
    const schema = withoutImages(recording);
    const rows = new RowArrays(file, store, info, schema);
    const cameras = cameraKeys(info).map((name) => {
      return { name, place: file.reserve("<u4", [info.totalFrames]) };
    });
    const ends = BigInt64Array.from(episodes, ({ firstRow, length }) => BigInt(firstRow + length));
    const episodeEnds = file.add("<i8", [ends.length], ends);

    let done = 0;
    const advance = (count: number) => {
      signal?.throwIfAborted();
      done += count;
      const share = Math.floor(done / (cameras.length + 1));
      onProgress?.({ phase: "preparing", done: share, total: info.totalFrames, unit: "rows" });
    };
    async function* surveyed(): AsyncGenerator<RecordBatch> {
      for await (const batch of readStoredRows(content, schema)) {
        survey.addRows(batch);
        advance(batch.numRows);
        yield batch;
      }
    }
    const table = new PacketTable(file, survey, advance);
    const usesOf = (camera: string) =>
      episodes.map((episode, at) => {
        return { episode, clip: episodeAt(recording.episodes, at).clips.get(camera) as StoredClip };
      });
    await settle([
      rows.fill(surveyed()),
      ...cameras.map((camera) =>
        isImage(info, camera.name)
          ? table.addImages(camera, episodes)
          : table.addClips(camera, usesOf(camera.name)),
      ),
    ]);
    const packets = table.finish();

    const metadata = await writeMetadataFolder(recording, folder, {
      storageFormat: "reelhouse",
      survey,
      signal,
      onProgress,
      ownColumns: await readOwnColumns(version),
      replaceRows: (batches) => rows.fill(batches),
    });
    const described = cameras.map(({ name, place }) => {
      const depth = isDepth(metadata.info.features.get(name));
      return {
        name,
        kind: isImage(info, name) ? "image" : depth ? "depth" : "video",
        packets: place,
      };
    });
    const manifest = {
      format: PREPARED_FORMAT,
      warehouse: version.dataset.store.uri(""),
      dataset: version.dataset.name,
      version_id: version.stored.id,
      without,
      episode_ends: episodeEnds,
      numbers: [...rows.places].map(([name, place]) => ({ name, ...place })),
      cameras: described,
      decoders: [...table.decoders.keys()].map((text) => JSON.parse(text)),
      packets,
      ...(await addFileTable(file, version, [...table.files.keys()], signal)),
    };
    await file.finish();
    await store.put("reader.json", Buffer.from(JSON.stringify(manifest)));
    await store.sync(["reader.json"]);
    return [...warnings, ...metadata.warnings];
  } finally {
    await file.close();
  }
}
