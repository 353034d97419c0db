import { createHash } from "node:crypto";
import type { ByteSink } from "@reelhouse/io";
import { type Addition, gitBlobId, type HubRepository } from "@reelhouse/io/hub";
import { FileStore } from "@reelhouse/io/node";

/** Each upload takes two requests beside its files, and the Hub limits those. */
const [BATCH_FILES, BATCH_BYTES] = [100, 32 << 20];
/** Git itself holds no larger file on the Hub. */
const MAX_GIT_BYTES = 10 << 20;
const SHA1_LENGTH = 40;

/**
 * The Hub wants a file's SHA-256 before its bytes, so each is written to disk first. It stays
 * until its batch is uploaded, and whoever fills a batch waits for that.
 */
export class HubSpool {
  /** The ids of all files that were written, by path. */
  readonly ids = new Map<string, string>();
  readonly additions: Addition[] = [];
  /** Of the files that the repository did not have at their paths. */
  changedBytes = 0;
  readonly #repository: HubRepository;
  readonly #store: FileStore;
  readonly #signal: AbortSignal;
  readonly #onReplace: (path: string, id: string) => void;
  #batch = { names: new Map<string, string>(), bytes: 0 };
  #uploading: Promise<void> = Promise.resolve();
  #count = 0;

  /** `onReplace` may throw, to keep the repository's file of that path and id. */
  constructor(
    repository: HubRepository,
    folder: string,
    signal: AbortSignal,
    onReplace: (path: string, id: string) => void,
  ) {
    this.#repository = repository;
    this.#store = new FileStore(folder);
    this.#signal = signal;
    this.#onReplace = onReplace;
  }

  async create(path: string): Promise<ByteSink> {
    const name = `upload-${this.#count++}`;
    const sink = await this.#store.create(name);
    const hash = createHash("sha256");
    return {
      name: sink.name,
      get position() {
        return sink.position;
      },
      write(bytes) {
        hash.update(bytes);
        return sink.write(bytes);
      },
      close: async () => {
        await sink.close();
        await this.#add(path, name, sink.position, hash.digest("hex"));
      },
      abort: () => sink.abort(),
    };
  }

  async #add(path: string, name: string, size: number, sha256: string): Promise<void> {
    const there = this.#repository.files.get(path);
    const inGit = there?.id.length === SHA1_LENGTH && there.size === size && size <= MAX_GIT_BYTES;
    if (there && there.id === (inGit ? gitBlobId(await this.#store.read(name)) : sha256)) {
      this.ids.set(path, there.id);
      return this.#store.delete(name);
    }
    if (there) this.#onReplace(path, there.id);
    this.changedBytes += size;
    const batch = this.#batch;
    batch.names.set(path, name);
    batch.bytes += size;
    if (batch.names.size >= BATCH_FILES || batch.bytes >= BATCH_BYTES) await this.flush();
  }

  /** Uploads what waits. After one failure, every call fails. */
  flush(): Promise<void> {
    const { names } = this.#batch;
    this.#batch = { names: new Map(), bytes: 0 };
    this.#uploading = this.#uploading.then(async () => {
      if (names.size === 0) return;
      const files = new Map([...names].map(([path, name]) => [path, this.#store.uri(name)]));
      for (const addition of await this.#repository.upload(files, this.#signal)) {
        this.additions.push(addition);
        this.ids.set(addition.path, addition.id);
      }
      for (const name of names.values()) await this.#store.delete(name);
    });
    return this.#uploading;
  }
}
