import { basename } from "node:path";
import { damageOf } from "./findings.ts";
import type { Folder } from "./folder.ts";
import { isJsonObject, type JsonObject, parseJson } from "./json.ts";

export const STATS_PATH = "meta/stats.json";
const ORIGIN_PATH = "meta/reelhouse.json";

interface Document {
  readonly text: string;
  readonly json: JsonObject;
}

async function readObject(folder: Folder, path: string) {
  if (!folder.files.has(path)) return undefined;
  // Any JSON object would pass for these, so a link to some other file is not followed.
  if (basename(folder.outside.get(path) ?? path) !== basename(path)) return undefined;
  folder.used.add(path);
  try {
    const text = await folder.jsonText(path);
    const json = parseJson(text, folder.uri(path));
    if (isJsonObject(json)) return { text, json };
    return { code: "FILE_DAMAGED", cause: "does not hold a JSON object" } as const;
  } catch (error) {
    return damageOf(error);
  }
}

export async function readStatsDocument(folder: Folder): Promise<Document | undefined> {
  const found = await readObject(folder, STATS_PATH);
  if (!found || "json" in found) return found;
  const remedy = "the statistics are computed again";
  folder.findings.repair(found.code, `${STATS_PATH} ${found.cause}`, remedy, { file: STATS_PATH });
  return undefined;
}

/** What an export says of the version that it came from. The dataset is whole without it. */
export async function readOrigin(folder: Folder): Promise<JsonObject | undefined> {
  const found = await readObject(folder, ORIGIN_PATH);
  if (!found || "json" in found) return found?.json;
  const message = `${ORIGIN_PATH} ${found.cause}; it is left out`;
  folder.findings.warn(found.code, message, { file: ORIGIN_PATH });
  return undefined;
}
