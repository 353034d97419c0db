/** @internal */
export { type Addition, gitBlobId, HubRepository } from "./hub/repository.ts";
export type { HubOptions } from "./hub/settings.ts";
export { openHub } from "./hub/store.ts";
