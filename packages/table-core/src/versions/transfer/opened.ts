import { once } from "@reelhouse/io";
import { groupSegments, type Segment } from "../../segment/segment.ts";
import type { FileEntry } from "../../spec/manifest/entry.ts";
import type { VersionRow } from "../ledger/row.ts";
import { addToDigest, sumEntries } from "../metadata/digests.ts";
import { checkOlderSchemas } from "../read/checked-frames.ts";
import { changedEntries } from "../read/frames.ts";
import { VersionReader } from "../read/open-version.ts";
import type { GroupTables } from "../tables.ts";
import type { ColumnValues, Version } from "../version.ts";

const MAX_HELD = 6;

/** A version on one side of a transfer. */
export class Opened extends VersionReader {
  readonly columns: ColumnValues<string>;
  readonly allSegments = once(() => this.segments());

  constructor(group: GroupTables, row: VersionRow) {
    super(group, row);
    this.columns = Object.fromEntries(row.columns);
  }

  /**
   * The segments that follow those of `base`, if the version has no other change. Only the manifests
   * that the two do not share are read, so that a history of appends costs what it added.
   */
  async appendedTo(base: Opened): Promise<Segment[] | undefined> {
    const [table, now, then] = [
      await this.checkedFrames(),
      await this.snapshot(),
      await base.snapshot(),
    ];
    if (now.indexManifest !== then.indexManifest) return undefined;
    const { added, removed } = await changedEntries(table, now, then);
    const placeOf = ({ file }: FileEntry) => `${file.firstRowId} ${file.name}`;
    const relisted = new Set(removed.files.map(placeOf));
    const files = added.files.filter((entry) => !relisted.has(placeOf(entry)));
    const digest = addToDigest(base.contents.frames.digest, sumEntries({ files, indexFiles: [] }));
    const follow = files.every(
      ({ file }) => (file.firstRowId ?? 0) >= (then.nextRowId ?? Number.MAX_VALUE),
    );
    if (!follow || digest !== this.contents.frames.digest) return undefined;
    await checkOlderSchemas(table, files);
    return groupSegments(table, files);
  }
}

/** An ancestor that the receiver holds. The sender may have dropped it. */
export interface Base {
  readonly ours: Opened;
  readonly theirs: Opened | undefined;
}

/** Opens one side's versions, and keeps the last few: each is the base of the next. */
export class OpenedVersions {
  readonly group: GroupTables;
  readonly #held = new Map<string, Opened>();

  constructor(group: GroupTables) {
    this.group = group;
  }

  async open(version: Version): Promise<Opened> {
    const key = `${version.id} ${version.framesSnapshotId}`;
    const opened =
      this.#held.get(key) ?? new Opened(this.group, await this.group.versions.row(version));
    this.#held.delete(key);
    this.#held.set(key, opened);
    if (this.#held.size > MAX_HELD) this.#held.delete(this.#held.keys().next().value ?? "");
    return opened;
  }
}
