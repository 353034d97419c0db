export type { HttpOptions } from "./http/client.ts";
export { openUrl } from "./http/source.ts";
export { HttpStore } from "./http/store.ts";
