import { hasCode } from "@reelhouse/io";
import type { Snapshot } from "../../spec/snapshot/snapshot.ts";
import { snapshotPath } from "../../spec/snapshot/snapshot-files.ts";
import {
  createTag,
  deleteTag,
  findTag,
  readTag,
  tagNames,
  tagPath,
} from "../../spec/snapshot/tags.ts";
import type { TableLocation } from "../../spec/table/handle.ts";
import { tableOf } from "../layout.ts";
import { ifSound } from "../metadata/damage.ts";
import { isVersionId } from "../names.ts";
import type { GroupTables } from "../tables.ts";
import type { Version } from "../version.ts";

// An arrival is pinned under its writer's id. The tag takes the version's id only once that is
// ready: until then another process may publish it, and no store deletes a tag on a condition.

/** The tag that pins a version, under either name. */
export async function readPin(
  table: TableLocation,
  id: string,
  writerId: string | undefined,
): Promise<Snapshot> {
  // The version's own is made before the writer's goes.
  return (writerId && (await findTag(table, writerId))) || readTag(table, id);
}

/** Gives the pin of a version that has arrived the version's id. */
export async function renamePin(group: GroupTables, version: Version, writerId: string) {
  const table = tableOf(group);
  await createTag(table, version.id, version.framesSnapshotId).catch(async (error: unknown) => {
    if (!hasCode(error, "TAG_EXISTS")) throw error;
    // The warehouse had the version before, and lost its frames or its row.
    const path = tagPath(table, version.id);
    await table.store.put(
      path,
      await table.store.read(snapshotPath(table, version.framesSnapshotId)),
    );
    await table.store.sync([path]);
  });
  await deleteTag(table, writerId);
}

/** Does so for every version whose writer was killed before it could. */
export async function renamePins(group: GroupTables): Promise<void> {
  const table = tableOf(group);
  const ids = (await tagNames(table)).filter(isVersionId);
  const { ready, dropped, pending } = await group.versions.durable();
  const bySnapshot = new Map([...ready.values()].map((one) => [one.framesSnapshotId, one]));
  for (const id of ids.filter((id) => ![ready, dropped, pending].some((known) => known.has(id)))) {
    const version = bySnapshot.get((await ifSound(findTag(table, id)))?.id ?? 0);
    if (version) await renamePin(group, version, id);
  }
}
