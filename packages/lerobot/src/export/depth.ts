import type { Feature } from "../folder/info.ts";
import { isJsonObject, type Json } from "../folder/json.ts";

/** An entry of a camera's `info`, or of the older `video_info`. */
export function cameraSetting(feature: Feature | undefined, key: string): Json | undefined {
  const entries = ["info", "video_info"].map((name) => feature?.json.get(name));
  return entries
    .filter(isJsonObject)
    .map((entry) => entry.get(key))
    .find((value) => value !== undefined);
}

export function isDepth(feature: Feature | undefined): boolean {
  return ["is_depth_map", "video.is_depth_map"].some((key) => cameraSetting(feature, key) === true);
}
