import type { ObjectStore } from "@reelhouse/io";
import { overlay } from "@reelhouse/io";

const CAPACITY_BYTES = 4 << 20;

/** A manifest's name is never used for other content. */
const isManifest = (path: string) => /^[^/]+\/[^/]+\/manifest\/[^/]+$/.test(path);

/**
 * A store that remembers the newest manifests it has read or written, and the files that `also`
 * accepts. Commits reread them often.
 */
export function withManifestCache(
  store: ObjectStore,
  also = (_path: string) => false,
): ObjectStore {
  const cache = new Map<string, Uint8Array>();
  let size = 0;
  const forget = (path: string) => {
    size -= cache.get(path)?.length ?? 0;
    cache.delete(path);
  };
  const remember = (path: string, bytes: Uint8Array) => {
    if (!isManifest(path) && !also(path)) return bytes;
    forget(path);
    cache.set(path, bytes);
    size += bytes.length;
    for (const oldest of cache.keys()) {
      if (size <= CAPACITY_BYTES) break;
      forget(oldest);
    }
    return bytes;
  };
  return overlay(store, {
    read: async (path) => cache.get(path) ?? remember(path, await store.read(path)),
    async put(path, bytes) {
      await store.put(path, bytes);
      remember(path, bytes);
    },
    delete(path) {
      forget(path);
      return store.delete(path);
    },
  });
}
