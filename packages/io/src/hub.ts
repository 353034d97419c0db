export type { HubOptions } from "./hub/settings.ts";
export { openHub } from "./hub/store.ts";
