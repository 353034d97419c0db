import { isJsonObject, type JsonObject } from "@reelhouse/lerobot-folder/model";
import { NO_RULES, renameRules, ruleIds, withRules } from "../layout/rules.ts";

/** The ids of the rules that an export says that its rows have had. One of layout 1 lists renames. */
export function rulesHad(exportRecord: JsonObject | undefined): string[] {
  const [ids, renames] = [exportRecord?.get("rules"), exportRecord?.get("renamed_features")];
  if (Array.isArray(ids)) return ids.filter((id) => typeof id === "string");
  const pairs = isJsonObject(renames)
    ? [...renames].map(([from, to]) => [from, `${to}`] as const)
    : [];
  return ruleIds(withRules(NO_RULES, ...renameRules(pairs)));
}
