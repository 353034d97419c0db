import { type ByteSink, type ByteSource, lendChunks } from "@reelhouse/io";
import { FileStore } from "@reelhouse/io/node";
import { createParquetWriter, type ParquetWriter } from "@reelhouse/parquet";
import type { Schema } from "apache-arrow";
import { DEFAULT_PATHS, type Info } from "../model/info.ts";
import { PathTemplate } from "../model/templates.ts";
import type { Progress, Warning } from "../model/work.ts";

/** LeRobot reads files in the order of their names, which have three digits. */
export const MAX_FILES_IN_CHUNK = 1000;

/** The folder being written: its files, its paths, and what to tell the user about it. */
export class Output {
  /** On disk: the folder itself, or with `remote` one for temporary files. */
  readonly store: FileStore;
  readonly paths = new Set<string>();
  readonly warnings: Warning[] = [];
  bytes = 0;
  readonly #dataPath: PathTemplate;
  readonly #videoPath: PathTemplate;

  constructor(
    root: string,
    /** What the folder's `info.json` will say. */
    readonly info: Info,
    readonly signal: AbortSignal,
    readonly progress: (progress: Progress) => void,
    /** The numbers by which the user knows the episodes, where those are not their positions. */
    readonly numbers?: readonly number[],
    /** Starts a file of a folder that is not on disk. */
    readonly remote?: (path: string) => Promise<ByteSink>,
  ) {
    this.store = new FileStore(root);
    this.#dataPath = new PathTemplate(info.dataPath);
    this.#videoPath = new PathTemplate(DEFAULT_PATHS[info.codebaseVersion].video);
  }

  /** The chunk and file index of a series' `file`-th file in v3.0. */
  numberOf(file: number): { chunk_index: number; file_index: number } {
    const size = Math.min(this.info.chunksSize, MAX_FILES_IN_CHUNK);
    return { chunk_index: Math.floor(file / size), file_index: file % size };
  }

  /** In v2.1, `file` is the episode. */
  dataPath(file: number): string {
    return this.#dataPath.format(this.#fields(file));
  }

  videoPath(camera: string, file: number): string {
    return this.#videoPath.format({ ...this.#fields(file), video_key: camera });
  }

  #fields(file: number): Record<string, number> {
    if (this.info.codebaseVersion === "v3.0") return this.numberOf(file);
    return { episode_chunk: Math.floor(file / this.info.chunksSize), episode_index: file };
  }

  warn(code: string, message: string, hint?: string, file?: string): void {
    this.warnings.push({ code, message, ...(file && { file }), ...(hint && { hint }) });
  }

  async create(path: string): Promise<ByteSink> {
    this.signal.throwIfAborted();
    this.paths.add(path);
    return this.remote ? this.remote(path) : this.store.create(path);
  }

  /** Writes a file from its parts, which may come from a generator. */
  async write(
    path: string,
    parts: Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>,
  ): Promise<void> {
    const sink = await this.create(path);
    try {
      for await (const part of parts) {
        this.signal.throwIfAborted();
        await sink.write(typeof part === "string" ? Buffer.from(part) : part);
      }
      await sink.close();
    } catch (error) {
      await sink.abort();
      throw error;
    }
    this.bytes += sink.position;
  }

  async copy(path: string, file: { open(): Promise<ByteSource> }): Promise<void> {
    const source = await file.open();
    try {
      await this.write(path, lendChunks(source));
    } finally {
      await source.close();
    }
  }

  /** Starts a Parquet file as LeRobot writes them. End it with `close` here, or abort it. */
  async createParquet(path: string, schema: Schema): Promise<ParquetWriter> {
    return createParquetWriter(await this.create(path), schema, { compression: "snappy" });
  }

  async close(writer: ParquetWriter): Promise<void> {
    const { bytes } = await writer.close();
    this.bytes += bytes;
  }
}
