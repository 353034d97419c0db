import { UnsupportedError } from "../errors.ts";
import type { ByteSink } from "../sink.ts";
import type { ByteSource } from "../source.ts";
import type { ObjectInfo, ObjectStore } from "../store.ts";

/** A store whose every change rejects with `STORE_READ_ONLY`. */
export abstract class ReadOnlyStore implements ObjectStore {
  readonly #hint: string;

  protected constructor(hint: string) {
    this.#hint = hint;
  }

  abstract uri(path: string): string;
  abstract open(path: string, size?: number): Promise<ByteSource>;
  abstract read(path: string): Promise<Uint8Array>;
  abstract stat(path: string): Promise<ObjectInfo | undefined>;
  abstract list(folder: string): AsyncIterable<ObjectInfo>;
  abstract listFolders(folder: string): Promise<string[]>;

  async create(path: string): Promise<ByteSink> {
    return this.#refuse(path);
  }

  async put(path: string, _bytes: Uint8Array): Promise<void> {
    this.#refuse(path);
  }

  async putIfAbsent(path: string, _bytes: Uint8Array): Promise<boolean> {
    return this.#refuse(path);
  }

  async link(_from: string, to: string): Promise<"linked" | "copied"> {
    return this.#refuse(to);
  }

  async sync(_paths: readonly string[]): Promise<void> {}

  async delete(path: string): Promise<void> {
    this.#refuse(path);
  }

  #refuse(path: string): never {
    throw new UnsupportedError("STORE_READ_ONLY", "files in this place can only be read", {
      file: this.uri(path),
      hint: this.#hint,
    });
  }
}
