import { hasCode } from "@reelhouse/io";
import { commit } from "../../commit/commit.ts";
import type { FileEntry } from "../../spec/manifest/entry.ts";
import { latestSchema } from "../../spec/schema/schema-files.ts";
import type { Snapshot } from "../../spec/snapshot/snapshot.ts";
import type { TableHandle } from "../../spec/table/handle.ts";
import { appendSegments } from "../../write/segment-commit.ts";
import { tableOf } from "../layout.ts";
import { headsOf, newestFirst } from "../ledger/ledger.ts";
import { isInUse, planPartitions } from "../metadata/partitions.ts";
import { DEFAULT_BRANCH } from "../names.ts";
import { framesSnapshot } from "../read/frames.ts";
import type { GroupTables } from "../tables.ts";

// A fence is a commit that takes a table's next snapshot number. A writer checks that it is still
// pending between reading snapshot N and creating N + 1. So once a fence follows its revocation,
// no commit of that writer can arrive, and no attempt at a commit that began earlier can win.

/** The table under its latest schema; `undefined` if it does not exist. */
export async function latestHandle(group: GroupTables, suffix?: string) {
  const schema = await latestSchema(tableOf(group, suffix));
  return schema && group.schemas(suffix).adopt(schema);
}

/** Makes the latest snapshot of the frames show the head of `main`, and no unpublished rows. */
export async function fenceFrames(group: GroupTables): Promise<void> {
  for (;;) {
    const ledger = await group.versions.refresh();
    const head = headsOf(ledger).get(DEFAULT_BRANCH) ?? newestFirst(ledger)[0];
    try {
      const snapshot = head && (await framesSnapshot(tableOf(group), head));
      const table = await (snapshot
        ? group.schemas().handle(snapshot.schemaId)
        : latestHandle(group));
      if (table) await appendSegments(table, snapshot, []);
      return;
    } catch (error) {
      const collected = head && hasCode(error, "FILE_NOT_FOUND");
      if (!collected || (await group.versions.refresh()).ready.has(head.id)) throw error;
    }
  }
}

/** Takes the partitions of dropped and revoked versions out of a companion table. */
export async function fenceCompanion(group: GroupTables, companion: string): Promise<void> {
  const planner = async (attempt: TableHandle, latest: Snapshot | undefined) => {
    // Read after `latest`: a version with a partition there was reserved by then.
    const ledger = await group.versions.durable();
    const entry = (entry: FileEntry) => !isInUse(ledger, attempt, entry);
    return planPartitions(attempt, latest, [], { manifest: () => true, entry });
  };
  const table = await latestHandle(group, companion);
  if (table) await commit(table, planner);
}
