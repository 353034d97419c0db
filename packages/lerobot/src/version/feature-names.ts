import { InvalidInputError } from "@reelhouse/io";
import { nearest, some } from "@reelhouse/io/words";
import { type Info, STANDARD_FEATURES } from "@reelhouse/lerobot-folder/model";
import { formatStats, statedStats } from "@reelhouse/lerobot-folder/stats";
import { labelColumns } from "../layout/vocabulary.ts";
import { type Renames, renameKeys } from "./features.ts";

function invalid(message: string, hint: string): InvalidInputError {
  return new InvalidInputError("FEATURE_NAME_INVALID", message, { hint });
}

/** Refuses a name that none of `known` is. */
export function checkKnown(name: string, known: readonly string[], what = "feature"): void {
  if (known.includes(name)) return;
  const near = nearest(name, known);
  throw new InvalidInputError("FEATURE_NOT_FOUND", `there is no ${what} ${name}`, {
    hint:
      near === undefined
        ? `there ${known.length > 0 ? `are: ${some(known, 20)}` : "is none"}`
        : `did you mean ${near}?`,
  });
}

export function checkOptional(name: string): void {
  if (!STANDARD_FEATURES.has(name)) return;
  throw invalid(`every LeRobot dataset needs ${name} as it is`, "choose another feature");
}

export function checkNewName(name: string): void {
  checkOptional(name);
  // LeRobot refuses a slash, and a camera's name becomes a folder's.
  if (/^[^/\\\p{Cc}\p{Cs}]+$/u.test(name) && !/^\.\.?$/.test(name) && name.length <= 200) return;
  throw invalid(
    `${JSON.stringify(name)} cannot name a feature`,
    "use up to 200 characters, without slashes or control characters",
  );
}

export function featureExists(name: string): InvalidInputError {
  return new InvalidInputError("FEATURE_EXISTS", `there is a feature ${name} already`, {
    hint: "choose another name, or remove that feature first",
  });
}

/** Checks renames that each apply to those of `infos` that have the feature. */
export function checkRenames(infos: readonly Info[], renames: Renames): void {
  for (const [from, to] of renames) {
    checkKnown(from, [...new Set(infos.flatMap(({ features }) => [...features.keys()]))]);
    checkOptional(from);
    checkNewName(to);
  }
  for (const info of infos) {
    const rename = (name: string) => renames.get(name) ?? name;
    const names = [...info.features.keys()].map(rename);
    const twice = names.find((name, at) => names.indexOf(name) !== at);
    if (twice !== undefined) throw featureExists(twice);
    // Whether integers stand for texts goes by the name, and the rows' hashes with it.
    const before = [...renameKeys(labelColumns(info), rename)];
    const after = [...labelColumns({ ...info, features: renameKeys(info.features, rename) })];
    if (JSON.stringify(before) !== JSON.stringify(after)) {
      throw invalid(
        "that name would change whether the feature's numbers stand for tasks",
        "integer features named annotation.* index the task list; keep that prefix, or stay clear of it",
      );
    }
  }
}

export function renameStats(text: string | undefined, renames: Renames): string {
  return formatStats(renameKeys(statedStats(text), (name) => renames.get(name) ?? name));
}
