import { removeFeatures, renameContent, renameKeys } from "../draft/features.ts";
import { settled } from "../draft/subset.ts";
import { some } from "../folder/findings.ts";
import type { Ref } from "../history/version.ts";
import { renameSlot } from "../layout/slots.ts";
import type { PublishOptions } from "../options.ts";
import type { Outcome } from "../publish/publish.ts";
import { beginEdit, draftOf, publishEdit } from "./edit.ts";
import {
  checkKnown,
  checkOptional,
  checkRenames,
  followRenames,
  renameStats,
} from "./feature-names.ts";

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
    const content = await settled(removeFeatures(await parent.content(), names));
    const draft = await draftOf(parent, content, `removed ${some(names)}`);
    const renames = new Map([...draft.lineage.renames].filter(([, to]) => !names.includes(to)));
    return { ...draft, lineage: { ...draft.lineage, renames } };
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
    const draft = await draftOf(
      parent,
      renameContent(await parent.content(), renames),
      `renamed ${from} to ${to}`,
    );
    const { columns, retired, renames: earlier } = draft.lineage;
    const frames = renameKeys(columns.frames, (slot) => renameSlot(slot, renames));
    return {
      ...draft,
      lineage: {
        columns: { ...columns, frames },
        retired,
        renames: followRenames(earlier, renames),
      },
      formerStats: [renameStats(parent.stored.columns.stats_json, renames)],
    };
  });
}
