import { CorruptDataError, hasCode, mapConcurrently } from "@reelhouse/io";
import type { FileEntry } from "../../spec/manifest/entry.ts";
import { listIndexFiles } from "../../spec/manifest/index-manifest.ts";
import { readManifest } from "../../spec/manifest/manifest.ts";
import { manifestsOf } from "../../spec/manifest/manifest-list.ts";
import type { Snapshot } from "../../spec/snapshot/snapshot.ts";
import { findTag, tagPath } from "../../spec/snapshot/tags.ts";
import { damaged } from "../../spec/table/fields.ts";
import type { TableHandle } from "../../spec/table/handle.ts";
import { dataFilePath, indexFilePath, manifestPath } from "../../spec/table/paths.ts";
import { partPath } from "../layout.ts";
import { objectsOf } from "../ledger/contents.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { VersionRow } from "../ledger/row.ts";
import { addToDigest, EMPTY_DIGEST, sumEntries } from "../metadata/digests.ts";
import { framesSnapshot } from "../read/frames.ts";
import { VersionReader } from "../read/open-version.ts";
import type { GroupTables } from "../tables.ts";
import { isRefTag, otherTagNames } from "./ref-tags.ts";

/** The paths that some snapshots and versions reach. A manifest is read once for all of them. */
export class Reach {
  readonly paths = new Set<string>();
  readonly #group: GroupTables;
  readonly #versions = new Set<string>();
  /** What each manifest that was read adds to a digest. */
  readonly #sums = new Map<string, bigint>();

  constructor(group: GroupTables) {
    this.#group = group;
  }

  /** Adds a snapshot's manifests and every file that they name. Returns its entries' digest. */
  async addSnapshot(table: TableHandle, snapshot: Snapshot): Promise<string> {
    const manifests = await manifestsOf(table, snapshot);
    const names = [snapshot.baseManifestList, snapshot.deltaManifestList];
    for (const { name, extraFiles = [] } of manifests) names.push(name, ...extraFiles);
    if (snapshot.indexManifest !== undefined) names.push(snapshot.indexManifest);
    for (const name of names) this.paths.add(manifestPath(table, name));
    const indexFiles = await listIndexFiles(table, snapshot);
    for (const entry of indexFiles) this.paths.add(indexFilePath(table, entry));
    const sums = await mapConcurrently(manifests, async (manifest) => {
      const known = this.#sums.get(manifest.name);
      if (known !== undefined) return known;
      const files = await readManifest(table, manifest);
      for (const entry of files) this.#addEntry(table, entry);
      const sum = sumEntries({ files, indexFiles: [] });
      this.#sums.set(manifest.name, sum);
      return sum;
    });
    const total = sums.reduce((a, b) => a + b, sumEntries({ files: [], indexFiles }));
    return addToDigest(EMPTY_DIGEST, total);
  }

  #addEntry(table: TableHandle, entry: FileEntry): void {
    for (const name of [entry.file.name, ...entry.file.extraFiles]) {
      this.paths.add(dataFilePath(table, { ...entry, file: { ...entry.file, name } }));
    }
  }

  /** Tags that another program made keep what they reach. */
  async addForeignTags(table: TableHandle): Promise<void> {
    for (const name of await otherTagNames(table)) {
      const snapshot = await findTag(table, name);
      if (snapshot && !isRefTag(name, snapshot)) await this.addSnapshot(table, snapshot);
    }
  }

  /** The tag of a branch or name may lag behind a drop. It keeps whatever is left of its version. */
  async addRefTags(table: TableHandle): Promise<void> {
    await mapConcurrently(await otherTagNames(table), async (name) => {
      try {
        const snapshot = await findTag(table, name);
        if (snapshot && isRefTag(name, snapshot)) await this.addSnapshot(table, snapshot);
      } catch (error) {
        if (!(error instanceof CorruptDataError || hasCode(error, "FILE_NOT_FOUND"))) throw error;
      }
    });
  }

  /**
   * Adds the ledger's ready versions. Rejects unless each still matches its checksums: a damaged
   * name would make a file that it needs look unused.
   */
  async addVersions(ledger: Ledger, except: ReadonlySet<string>): Promise<void> {
    const { versions, store } = this.#group;
    const file = store.uri(versions.table.path);
    const isWanted = (id: string) => !except.has(id) && !this.#versions.has(id);
    const wanted = new Set([...ledger.ready.keys()].filter(isWanted));
    for await (const row of versions.rowsAt(ledger)) {
      if (wanted.delete(row.version.id)) await this.#addVersion(row);
    }
    for (const id of wanted) throw damaged(file, `the row of version ${id} is missing`);
  }

  async #addVersion(row: VersionRow): Promise<void> {
    const group = this.#group;
    const { version, contents } = new VersionReader(group, row);
    const frames = await group.schemas().handle(contents.frames.schemaId);
    const digest = await this.addSnapshot(frames, await framesSnapshot(frames, version));
    if (digest !== contents.frames.digest) {
      const message = `the manifests no longer give the frames of version ${version.sequence}`;
      throw damaged(group.store.uri(`${frames.path}/manifest`), message);
    }
    for (const id of [version.id, contents.writerId ?? []].flat())
      this.paths.add(tagPath(frames, id));
    for (const { companion, parts } of contents.partitions) {
      for (const { name } of parts) this.paths.add(partPath(group, companion, version.id, name));
    }
    for (const { path } of objectsOf(contents)) this.paths.add(path);
    this.#versions.add(version.id);
  }
}
