import { InvalidInputError } from "@reelhouse/io";
import { some } from "@reelhouse/io/words";
import { taskColumns } from "@reelhouse/lerobot-folder/model";
import { formerNames, renameRules } from "../layout/rules.ts";
import { cameraKeys, renameSlot } from "../layout/slots.ts";
import type { PublishOptions } from "../options.ts";
import { adopting } from "../publish/draft.ts";
import { settled } from "../read/subset.ts";
import { checkKnown, checkOptional, checkRenames, renameStats } from "../version/feature-names.ts";
import { removeFeatures, renameContent, renameKeys } from "../version/features.ts";
import type { OpenedVersion } from "../version/opened.ts";
import type { Outcome } from "../version/outcome.ts";
import { rulesOf } from "../version/rules.ts";
import type { Ref } from "../version/version.ts";
import { beginEdit, draftOf, publishEdit } from "./edit.ts";
import { withTaskLists } from "./task-lists.ts";

/** A camera's name is part of folders' names and of the episodes table's columns, which outlive it. */
function checkCameraName(parent: OpenedVersion, from: string, to: string): void {
  const cameras = cameraKeys(parent.info);
  if (!cameras.includes(from)) return;
  const former = [...formerNames(rulesOf(parent))]
    .filter(([, now]) => cameras.includes(now))
    .flat();
  const twin = [...cameras, ...former].find(
    (name) => name !== to && name.toLowerCase() === to.toLowerCase(),
  );
  if (twin === undefined) return;
  throw new InvalidInputError(
    "FEATURE_NAME_INVALID",
    `${to} differs only in case from the camera name ${twin}`,
    { hint: "choose another name: Spark, macOS and Windows cannot tell the two apart" },
  );
}

export async function removeFeature(
  ref: Ref,
  names: readonly string[],
  options: PublishOptions,
): Promise<Outcome> {
  return publishEdit(await beginEdit(ref, options), "feature", options, async (parent) => {
    for (const name of names) {
      checkKnown(name, [...parent.info.features.keys()]);
      checkOptional(name);
    }
    if (names.length === 0) return { unchanged: "no feature is named" };
    const rest = removeFeatures(await parent.content(), names);
    const namedTasks = taskColumns(parent.info).some((name) => names.includes(name));
    const content = await settled(namedTasks ? await withTaskLists(rest) : rest);
    const draft = await draftOf(parent, content, `removed ${some(names)}`);
    return adopting(
      draft,
      ...[...new Set(names)].map((feature) => ({ kind: "remove" as const, feature })),
    );
  });
}

export async function renameFeature(
  ref: Ref,
  from: string,
  to: string,
  options: PublishOptions,
): Promise<Outcome> {
  const renames = new Map([[from, to]]);
  return publishEdit(await beginEdit(ref, options), "feature", options, async (parent) => {
    checkRenames([parent.info], renames);
    if (from === to) return { unchanged: "the feature has that name already" };
    checkCameraName(parent, from, to);
    const draft = await draftOf(
      parent,
      renameContent(await parent.content(), renames),
      `renamed ${from} to ${to}`,
      renames,
    );
    const { lineage } = adopting(draft, ...renameRules(renames));
    const frames = renameKeys(lineage.columns.frames, (slot) => renameSlot(slot, renames));
    return {
      ...draft,
      lineage: { ...lineage, columns: { ...lineage.columns, frames } },
      formerStats: [renameStats(parent.stored.columns.stats_json, renames)],
    };
  });
}
