import {
  type ByteSource,
  hasCode,
  type ObjectStore,
  overlay,
  setFolderOpener,
} from "@reelhouse/io";
import { framesFilePath } from "../layout.ts";
import { datasetNotFound, requireReady } from "../ledger/ledger.ts";
import { isDamage, withRepairHint } from "../metadata/damage.ts";
import { openChecked } from "../storage/checked-source.ts";
import type { GroupTables } from "../tables.ts";
import type { Checksum, Version } from "../version.ts";

/** Opens a group's data files so that every read is checked, for one version or for none. */
export class CheckedFiles {
  /** Finds each file's checksum in the checksums table. */
  readonly store: ObjectStore;
  readonly #group: GroupTables;
  readonly #version: Version | undefined;

  constructor(group: GroupTables, version?: Version) {
    this.#group = group;
    this.#version = version;
    this.store = overlay(group.store, {
      open: async (path) => this.open(path, await this.explained(group.checksumLookup.find(path))),
      read: (path) => this.explained(group.store.read(path)),
    });
  }

  uri(path: string): string {
    return this.store.uri(path);
  }

  async open(path: string, expected: Checksum): Promise<ByteSource> {
    const source = await this.explained(openChecked(this.#group.store, path, expected));
    // A remote store finds out only at the first read that the file is gone.
    return { ...source, read: (...range) => this.explained(source.read(...range)) };
  }

  /** A file or its checksum is gone by right if the version was dropped or removed. Else it needs repair. */
  async explained<T>(reading: Promise<T>): Promise<T> {
    const group = this.#group;
    try {
      return await reading;
    } catch (error) {
      if (this.#version && isDamage(error) && !hasCode(error, "CHECKSUM_MISMATCH")) {
        const ledger = await group.versions.read();
        if (!ledger.snapshot) throw datasetNotFound(group.name, group.store.uri(""));
        requireReady(ledger, group.name, this.#version);
      }
      throw withRepairHint(group, error);
    }
  }
}

/** Has whatever follows a frame descriptor of the group in this process read through its checks. */
export function checkDescriptorReads(group: GroupTables): void {
  const { store } = new CheckedFiles(group);
  const open = (fileName: string) => store.open(framesFilePath(group, fileName));
  setFolderOpener(store.uri(framesFilePath(group, "pack")), open);
}
