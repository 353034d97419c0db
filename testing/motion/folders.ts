import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type RecordingSpec, readParquetRows, writeRecording } from "../recordings/index.ts";
import { lengthOf, type Motion } from "./robots.ts";

/** A folder of these episodes, of one task and without cameras unless `spec` says otherwise. */
export function writeMotion(
  folder: string,
  episodes: readonly Motion[],
  spec: Partial<RecordingSpec>,
) {
  const feature = (side: keyof Motion) => ({
    dtype: "float32" as const,
    width: episodes[0]?.[side].length ?? 0,
    value: (take: number, step: number, at: number) => episodes[take]?.[side][at]?.[step] ?? 0,
  });
  return writeRecording(folder, {
    takes: episodes.map((motion, take) => ({ take, length: lengthOf(motion), task: "Pick" })),
    cameras: {},
    ...spec,
    features: {
      action: feature("action"),
      "observation.state": feature("state"),
      ...spec.features,
    },
  });
}

/** The motion of a v2 folder. */
export async function readMotion(folder: string) {
  const { fps, features } = JSON.parse(readFileSync(join(folder, "meta/info.json"), "utf8"));
  const data = join(folder, "data/chunk-000");
  const episodes: Motion[] = [];
  for (const file of readdirSync(data).sort()) {
    const rows = await readParquetRows(join(data, file));
    const columns = (name: string) =>
      Array.from({ length: features[name].shape[0] }, (_, at) =>
        rows.map((row) => Number((row[name] as number[])[at])),
      );
    episodes.push({ action: columns("action"), state: columns("observation.state") });
  }
  return { fps: fps as number, names: features.action.names.flat() as string[], episodes };
}
