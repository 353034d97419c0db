import type { Folder } from "./folder.ts";
import { isLitter } from "./other-files.ts";
import { PathTemplate } from "./templates.ts";

/** The chunk and file numbers that the episodes table gives an episode's rows or video. */
export interface FileNumbers {
  readonly chunk: number;
  readonly file: number;
}

/** Where a folder's templates put rows and videos. */
export class Layout {
  readonly #data: PathTemplate;
  readonly #video: PathTemplate;
  /** Each episode has files of its own, as in v2.x. The templates decide, not the version. */
  readonly perEpisode: boolean;

  constructor(private readonly folder: Folder) {
    this.#data = new PathTemplate(folder.info.dataPath);
    this.#video = new PathTemplate(folder.info.videoPath);
    this.perEpisode = folder.info.dataPath.includes("{episode_index");
  }

  dataPath(episode: number, numbers: FileNumbers | undefined): string | undefined {
    const fields = this.#fields(episode, numbers);
    return fields && this.#data.format(fields);
  }

  videoPath(camera: string, episode: number, numbers: FileNumbers | undefined): string | undefined {
    const fields = this.#fields(episode, numbers);
    return fields && this.#video.format({ ...fields, video_key: camera });
  }

  /** Every file that may hold rows, with the numbers in its path. */
  dataFiles(): Map<string, ReadonlyMap<string, number>> {
    this.dataPath(0, { chunk: 0, file: 0 });
    return this.#matching(this.#data.matcher({}), /^data\/.*\.parquet$/);
  }

  /** Every file that the template gives to `camera`, with the numbers in its path. */
  videoFiles(camera: string): Map<string, ReadonlyMap<string, number>> {
    this.videoPath(camera, 0, { chunk: 0, file: 0 });
    return this.#matching(this.#video.matcher({ video_key: camera }));
  }

  #matching(match: (path: string) => Map<string, number> | undefined, also?: RegExp) {
    const files = new Map<string, ReadonlyMap<string, number>>();
    for (const path of this.folder.files.keys()) {
      const numbers = match(path) ?? (also?.test(path) ? new Map() : undefined);
      if (numbers && !isLitter(path)) files.set(path, numbers);
    }
    return files;
  }

  #fields(episode: number, numbers: FileNumbers | undefined): Record<string, number> | undefined {
    if (!this.perEpisode)
      return numbers && { chunk_index: numbers.chunk, file_index: numbers.file };
    const chunk = Math.floor(episode / this.folder.info.chunksSize);
    return { episode_index: episode, episode_chunk: chunk, chunk_index: chunk };
  }
}
