/** @internal */
export { makeFolders, syncFolder } from "./file/folders.ts";
/** @internal */
export { whenFree } from "./file/in-use.ts";
export { isLocal, localPath } from "./file/local-path.ts";
/** @internal */
export { translateOsError } from "./file/os-error.ts";
/** @internal */
export { hasEnded, ownerName } from "./file/owner.ts";
export { createFile } from "./file/sink.ts";
export { openFile } from "./file/source.ts";
export { FileStore } from "./file/store.ts";
export { openStore } from "./open-store.ts";
/** @internal */
export { installHint } from "./optional.ts";
export { proxiedFetch } from "./remote/proxy.ts";

// For the packages of this workspace.

/** @internal */
export { defaultCacheFolder } from "./file/cache-folder.ts";
/** @internal */
export { schemeOf } from "./file/local-path.ts";
