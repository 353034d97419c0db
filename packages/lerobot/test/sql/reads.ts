import { setTimeout } from "node:timers/promises";
import type { ObjectStore } from "@reelhouse/io";

/** Counts the bytes that are read from a store, by path, and can slow each read down. */
export function countingReads() {
  const counts = new Map<string, number>();
  const reads = {
    delay: 0,
    clear: () => counts.clear(),
    bytes: (pattern: RegExp) =>
      [...counts].reduce((sum, [path, bytes]) => sum + (pattern.test(`/${path}`) ? bytes : 0), 0),
    wrap(store: ObjectStore): ObjectStore {
      const [open, read] = [store.open.bind(store), store.read.bind(store)];
      const counted = async (path: string, pending: Promise<Uint8Array>) => {
        const bytes = await pending;
        counts.set(path, (counts.get(path) ?? 0) + bytes.length);
        if (reads.delay > 0) await setTimeout(reads.delay);
        return bytes;
      };
      return Object.assign(store, {
        read: (path: string) => counted(path, read(path)),
        async open(path: string, size?: number) {
          const source = await open(path, size);
          return {
            name: source.name,
            size: source.size,
            read: (offset: number, length: number) => counted(path, source.read(offset, length)),
            close: () => source.close(),
          };
        },
      });
    },
  };
  return reads;
}
