import type { ObjectStore } from "./store.ts";

/** A store that is `store`, except for the methods given. */
export function overlay(store: ObjectStore, methods: Partial<ObjectStore>): ObjectStore {
  return {
    syncsOnWrite: store.syncsOnWrite,
    uri: (path) => store.uri(path),
    open: (path, size) => store.open(path, size),
    read: (path) => store.read(path),
    stat: (path) => store.stat(path),
    list: (folder) => store.list(folder),
    listFolders: (folder) => store.listFolders(folder),
    create: (path, options) => store.create(path, options),
    put: (path, bytes) => store.put(path, bytes),
    putIfAbsent: (path, bytes) => store.putIfAbsent(path, bytes),
    link: (from, to) => store.link(from, to),
    sync: (paths) => store.sync(paths),
    delete: (path) => store.delete(path),
    ...methods,
  };
}
