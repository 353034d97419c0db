import { ConflictError } from "@reelhouse/io";
import { counted, some } from "@reelhouse/io/words";
import { jointNames, STANDARD_FEATURES } from "@reelhouse/lerobot-folder/model";
import { isCamera } from "@reelhouse/lerobot-folder/stats";
import { featureType } from "../layout/compatibility.ts";
import { labelColumns } from "../layout/vocabulary.ts";
import type { PublishOptions } from "../options.ts";
import { adopting } from "../publish/draft.ts";
import { conversionOf } from "../version/conversion.ts";
import { checkKnown } from "../version/feature-names.ts";
import type { OpenedVersion } from "../version/opened.ts";
import type { Outcome } from "../version/outcome.ts";
import type { Ref } from "../version/version.ts";
import { invalidDimensions, namesOf, positionsOf, type Vector } from "./dimension-list.ts";
import { beginEdit, copyOf, publishEdit } from "./edit.ts";
import { draftUnder } from "./rules.ts";

function vectorOf({ info }: OpenedVersion, name: string): Vector {
  checkKnown(name, [...info.features.keys()]);
  const feature = info.features.get(name);
  const [size = 1, ...more] = feature?.shape ?? [];
  const refuse = (what: string) =>
    invalidDimensions(`${name} is ${what}`, "choose a vector of values, such as action");
  if (!feature || isCamera(feature)) throw refuse("a camera");
  if (STANDARD_FEATURES.has(name) || labelColumns(info).has(name)) {
    throw refuse("a column that numbers rows or texts");
  }
  if (more.length > 0 || size < 1 || feature.dtype === "language") {
    throw refuse(`${featureType(feature)}, and no vector of a fixed length`);
  }
  return { feature: name, size, names: jointNames(feature) };
}

/** Positions mean what they did in the version that the user saw. */
function checkUnchanged(seen: Vector, parent: OpenedVersion): void {
  if (JSON.stringify(vectorOf(parent, seen.feature)) === JSON.stringify(seen)) return;
  throw new ConflictError("HEAD_MOVED", `another writer has changed ${seen.feature}`, {
    hint: `nothing was published; look at \`reelhouse show ${parent.ref}\`, and run it again`,
  });
}

function checkNames({ feature, size }: Vector, names: readonly unknown[]): string[] {
  if (names.length !== size) {
    throw invalidDimensions(
      `${feature} has ${counted(size, "dimension")}, but ${counted(names.length, "name")} ${names.length === 1 ? "is" : "are"} given`,
      "give one for each; write a comma in a name as \\, or give a JSON array",
    );
  }
  const seen = new Set<string>();
  for (const name of names) {
    if (typeof name !== "string" || !/^[^\p{Cc}\p{Cs}]+$/u.test(name) || seen.has(name)) {
      throw invalidDimensions(
        `${JSON.stringify(name)} cannot name a dimension of ${feature}`,
        "give each a text of its own, without control characters",
      );
    }
    seen.add(name);
  }
  return [...seen];
}

/** Changes `info.json` alone. */
export async function nameDimensions(
  ref: Ref,
  feature: string,
  list: string | readonly string[],
  options: PublishOptions,
): Promise<Outcome> {
  const editing = await beginEdit(ref, options);
  const vector = vectorOf(editing.seen, feature);
  const names = checkNames(vector, namesOf(list));
  const rule = { kind: "names", feature, before: vector.names, names } as const;
  return publishEdit(editing, "feature", options, async (parent) => {
    checkUnchanged(vector, parent);
    const { info } = conversionOf({ info: parent.info, tasks: [] }, [{ id: "", ...rule }]);
    if (info === parent.info) return { unchanged: "its dimensions have those names already" };
    const draft = await copyOf(parent, `named the dimensions of ${feature} ${some(names, 8)}`);
    return adopting({ ...draft, info, infoText: undefined }, rule);
  });
}

export async function selectDimensions(
  ref: Ref,
  feature: string,
  list: string | readonly (string | number)[],
  options: PublishOptions,
): Promise<Outcome> {
  const editing = await beginEdit(ref, options);
  const vector = vectorOf(editing.seen, feature);
  const { size, names: before } = vector;
  const positions = positionsOf(vector, list);
  return publishEdit(editing, "feature", options, async (parent) => {
    checkUnchanged(vector, parent);
    if (positions.length === size && positions.every((from, to) => from === to)) {
      return { unchanged: `${feature} has those dimensions already` };
    }
    const kept = positions.map((at) => before[at] ?? at);
    const rule = { kind: "select", feature, size, before, positions } as const;
    return draftUnder(parent, rule, `selected ${some(kept, 8)} of ${feature}`);
  });
}
