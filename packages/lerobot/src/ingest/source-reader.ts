import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import {
  CorruptDataError,
  hasCode,
  type ObjectInfo,
  type ObjectStore,
  ReelhouseError,
} from "@reelhouse/io";
import { FileStore } from "@reelhouse/io/node";
import type { Dataset } from "../version/version.ts";
import { type FolderSource, type ReadOptions, readSource } from "./source.ts";
import { stampOf } from "./source-files.ts";

const READS = 6;
/** A recorder rewrites its small files in place, which leaves them broken for less than this. */
const WRITE_MS = 400;
/** A file that is older than this was not being written when it was read. */
const RECENT_MS = 5000;
const CHANGES = ["SOURCE_CHANGED", "FILE_CHANGED", "FILE_NOT_FOUND"];

/** Where the recorder keeps what it has saved. */
export const RECORDER_FOLDERS = ["meta", "data", "videos"];

/** The files in some folders of a source: a text that changes when they do, and their latest time. */
export async function folderState(store: ObjectStore, folders: readonly string[]) {
  const files: ObjectInfo[] = [];
  for (const folder of folders) for await (const info of store.list(folder)) files.push(info);
  return {
    stamps: files
      .map((info) => `${info.path} ${info.size} ${stampOf(store, info)}`)
      .sort()
      .join("\n"),
    modified: files.reduce((latest, { modified }) => Math.max(latest, modified), 0),
  };
}

/** Reads a folder for one append, and again if its recorder has got in the way. */
export class SourceReader {
  readonly #store: ObjectStore;
  readonly #dataset: Dataset;
  readonly #options: ReadOptions;
  #reads = 0;
  #startedAt = 0;
  #refusedState: string | undefined;
  #scratch: string | undefined;

  constructor(store: ObjectStore, dataset: Dataset, options: ReadOptions) {
    this.#store = store;
    this.#dataset = dataset;
    this.#options = options;
  }

  /** From the second time on, the files that are being written are read from copies. */
  async read(): Promise<FolderSource> {
    await this.close();
    if (this.#reads++ > 0) this.#scratch = await mkdtemp(join(tmpdir(), "reelhouse-append-"));
    this.#startedAt = Date.now();
    const copies = this.#scratch === undefined ? undefined : new FileStore(this.#scratch);
    return readSource(this.#store, this.#dataset, { ...this.#options, copies, keepRows: true });
  }

  /** Whether this failure may have come of a write to the folder. If so, waits for that to end. */
  async isWorthRereading(error: unknown): Promise<boolean> {
    const store = this.#store;
    if (this.#reads >= READS || store.revision !== undefined) return false;
    if (!(error instanceof ReelhouseError) || !error.file?.startsWith(store.uri(""))) return false;
    const changed = CHANGES.some((code) => hasCode(error, code));
    if (!changed && !(error instanceof CorruptDataError)) return false;
    const { stamps, modified } = await folderState(store, RECORDER_FOLDERS);
    if (!changed && (stamps === this.#refusedState || modified < this.#startedAt - RECENT_MS)) {
      return false;
    }
    this.#refusedState = stamps;
    await sleep(WRITE_MS, undefined, { signal: this.#options.signal });
    return true;
  }

  /** Deletes the copies. */
  async close(): Promise<void> {
    if (this.#scratch) await rm(this.#scratch, { recursive: true, force: true, maxRetries: 5 });
    this.#scratch = undefined;
  }
}
