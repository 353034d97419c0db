import { ifPresent } from "../../table/storage.ts";
import { type GroupLocation, privateFolder } from "../layout.ts";
import { reservedAt } from "../names.ts";

const INTERVAL_MILLISECONDS = 2000;

const heartbeatPath = (group: GroupLocation, id: string) =>
  `${privateFolder(group, "heartbeat")}/${id}`;

/** Writes the time into a file at intervals. Returns a function that stops it and tidies up. */
export function startHeartbeat(group: GroupLocation, id: string): () => Promise<void> {
  const { store, environment } = group;
  const path = heartbeatPath(group, id);
  const stopping = new AbortController();
  let written = false;
  const beat = async () => {
    for (;;) {
      await environment.sleep(INTERVAL_MILLISECONDS, stopping.signal);
      written = true;
      // A missed beat can at worst get the writer revoked, which it will find out.
      await store.put(path, new TextEncoder().encode(`${environment.now()}`)).catch(() => {});
    }
  };
  const stopped = beat().catch(() => {});
  return async () => {
    stopping.abort();
    await stopped;
    if (written) await store.delete(path).catch(() => {});
  };
}

/** When the writer of a pending version was last heard from, by its own clock. */
export async function lastHeartbeat(group: GroupLocation, id: string): Promise<number> {
  const bytes = await ifPresent(group.store.read(heartbeatPath(group, id)));
  return Math.max(reservedAt(id), Number(new TextDecoder().decode(bytes)) || 0);
}
