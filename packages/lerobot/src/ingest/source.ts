import type { ObjectStore } from "@reelhouse/io";
import { type FileMemo, type OpenOptions, openFolder } from "@reelhouse/lerobot-folder";
import type {
  Clip,
  Finding,
  JsonObject,
  RecordedVideo,
  Recording,
} from "@reelhouse/lerobot-folder/model";
import type { ImportOptions } from "../options.ts";
import type { Dataset } from "../version/version.ts";
import { videosOf } from "./extracts.ts";
import { SourceFiles } from "./source-files.ts";

/** A checked recording, and what its version will keep of where it came from. */
export interface Source {
  readonly recording: Recording;
  readonly findings: readonly Finding[];
  readonly revision?: string | undefined;
  /** What an export recorded of its version. */
  readonly exportRecord?: JsonObject | undefined;
  /** Only a folder has them. */
  readonly files?: SourceFiles | undefined;
  /** The average size of a row in the folder's data files. */
  readonly rowBytes?: number | undefined;
  /** The digests of the clips' packets, as far as they are known. Reading adds to them. */
  readonly clipDigests?: Map<Clip, string> | undefined;
  /** The MP4s that a recorder may still extend. */
  readonly growing?: ReadonlySet<RecordedVideo> | undefined;
  /** The MP4s that also hold episodes which `recording` leaves out. */
  readonly partlyStored?: ReadonlySet<RecordedVideo> | undefined;
  /** The episodes, by position, with which a segment starts wherever one can. */
  readonly segmentStarts?: ReadonlySet<number> | undefined;
}

export interface FolderSource extends Source {
  readonly files: SourceFiles;
  readonly clipDigests: Map<Clip, string>;
  /** Its recorder runs, or was killed. */
  readonly unfinished: boolean;
  /** The episodes that its episodes table lacks. */
  readonly unlisted: ReadonlySet<number>;
  readonly memo: FileMemo;
}

/** What has been computed of each file, by path, and the state that the file was in. */
export type FileResults = Map<string, { state: string; values: Map<string, unknown> }>;

export interface ReadOptions
  extends ImportOptions,
    Pick<OpenOptions, "name" | "keepRows" | "saved"> {
  /** Of earlier reads of the folder. This one adds to them. */
  readonly results?: FileResults | undefined;
  /** See `SourceFiles.copyOpenFilesTo`. */
  readonly copies?: ObjectStore | undefined;
}

function memoOf(files: SourceFiles, results: FileResults | undefined): FileMemo {
  return async <T>(path: string, key: string, compute: () => Promise<T>) => {
    if (!results) return compute();
    const state = JSON.stringify(files.describe(path));
    const earlier = results.get(path);
    const values = earlier?.state === state ? earlier.values : new Map<string, unknown>();
    results.set(path, { state, values });
    if (!values.has(key)) values.set(key, await compute());
    return values.get(key) as T;
  };
}

/** Diagnoses a folder that is bound for `dataset`. */
export async function readSource(
  store: ObjectStore,
  dataset: Dataset,
  options: ReadOptions,
): Promise<FolderSource> {
  const { name, keepRows, salvage, saved, signal, onProgress } = options;
  const files = new SourceFiles(store, dataset);
  if (options.copies) files.copyOpenFilesTo(options.copies);
  const memo = memoOf(files, options.results);
  const { recording, findings, origin, unfinished, unlisted } = await openFolder(files.store, {
    name,
    keepRows,
    salvage,
    saved,
    memo,
    signal,
    onProgress,
  });
  const paths = new Set(recording.addresses?.episodes.map(({ rows }) => rows.file.path));
  const bytes = [...paths].reduce((sum, path) => sum + files.describe(path).size, 0);
  const rowBytes = bytes / Math.max(1, recording.info.totalFrames);
  const sharesFiles = !recording.info.videoPath?.includes("{episode_index");
  return {
    recording,
    unfinished,
    unlisted,
    memo,
    growing: videosOf(unfinished && sharesFiles ? recording.episodes.slice(-1) : []),
    findings,
    exportRecord: origin,
    revision: store.revision,
    files,
    rowBytes,
    clipDigests: new Map(),
  };
}
