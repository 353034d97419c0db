import { ifSound } from "@reelhouse/table-core/versions";
import type { PublishOptions } from "../options.ts";
import { publishChange } from "../publish/publish.ts";
import { knownOf } from "../read/known.ts";
import { destinationOf } from "../version/branch.ts";
import { OpenedVersion } from "../version/opened.ts";
import type { Outcome } from "../version/outcome.ts";
import type { Ref } from "../version/version.ts";
import { copyOf } from "./edit.ts";

/** Publishes an old version again, on its own branch or on the one that is named. */
export async function revertTo(
  { dataset, version }: Ref,
  options: PublishOptions,
): Promise<Outcome> {
  const old = await OpenedVersion.open(dataset, await dataset.resolve(version));
  const branch = options.branch ?? old.stored.branch;
  const from = (await dataset.heads()).has(branch) ? branch : old.stored.id;
  const destination = await destinationOf({ dataset, version: from }, { ...options, branch });
  const plan = async (parent: OpenedVersion | undefined) => {
    if (parent?.stored.id === old.stored.id && parent.stored.branch === branch) {
      return { unchanged: `${old.ref} is the head already` };
    }
    const draft = await copyOf(old, `reverted to version ${old.stored.sequence}`);
    // Exports of the versions in between must still be known.
    const later = parent && (await ifSound(knownOf(parent)));
    return later ? { ...draft, known: draft.known.withFormsOf(later) } : draft;
  };
  return publishChange(destination, { operation: "revert", needsSameHead: true, plan }, options);
}
