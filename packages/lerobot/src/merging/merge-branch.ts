import { InvalidInputError, NotFoundError } from "@reelhouse/io";
import { some } from "@reelhouse/io/words";
import { DEFAULT_BRANCH, isAncestor } from "@reelhouse/table-core/versions";
import { beginEdit } from "../edits/edit.ts";
import { publishChange } from "../publish/publish.ts";
import { OpenedVersion } from "../version/opened.ts";
import type { Outcome } from "../version/outcome.ts";
import type { Dataset, Ref } from "../version/version.ts";
import { baseOf } from "./merge-base.ts";
import { checkPreference, mergeDraft, reusingTheirs } from "./merge-draft.ts";
import type { MergeBranchOptions } from "./options.ts";
import { stateOf } from "./state.ts";

/** The branch whose head is merged into. `branch` may name it too, or a new one that starts there. */
async function targetOf(dataset: Dataset, { into, branch }: MergeBranchOptions): Promise<string> {
  const heads = await dataset.heads();
  const existing = branch !== undefined && heads.has(branch) ? branch : undefined;
  const target = into ?? existing ?? DEFAULT_BRANCH;
  if (!heads.has(target)) {
    throw new NotFoundError(
      "VERSION_NOT_FOUND",
      `${dataset.name} has no branch ${JSON.stringify(target)} to merge into`,
      {
        hint: `give --into one of: ${some([...heads.keys()], 20)}`,
      },
    );
  }
  if (existing === undefined || existing === target) return target;
  throw new InvalidInputError(
    "OPTION_INVALID",
    `a merge into ${target} cannot be published on ${existing}`,
    {
      hint: "give only --into, or a new name to --branch",
    },
  );
}

/**
 * Brings a version's changes into a branch, as a version with two parents. A base that has been
 * dropped here is looked for `elsewhere`, in a copy of the dataset.
 */
export async function mergeBranch(
  { dataset, version }: Ref,
  options: MergeBranchOptions & { readonly elsewhere?: Dataset | undefined },
): Promise<Outcome> {
  checkPreference(options.prefer);
  const theirs = await OpenedVersion.open(dataset, await dataset.resolve(version));
  const into = await targetOf(dataset, options);
  const { destination, seen } = await beginEdit({ dataset, version: into }, options);
  const { id, branch, sequence } = theirs.stored;
  const ref = `${dataset.name}@${version ?? DEFAULT_BRANCH}`;
  const flags = `${into === DEFAULT_BRANCH ? "" : ` --into ${into}`}${options.branch === undefined ? "" : ` --branch ${options.branch}`}`;
  const command = `merge-branch ${ref}${flags}`;
  const plan = async (ours = seen) => {
    const graph = await dataset.graph();
    if (isAncestor(graph, id, ours.stored.id))
      return { unchanged: `${into} has all of ${theirs.ref} already` };
    const fastForward = isAncestor(graph, ours.stored.id, id);
    const search = {
      graph,
      datasets: [dataset, options.elsewhere ?? []].flat(),
      command,
      signal: options.signal,
    };
    const base = fastForward
      ? await stateOf(ours)
      : options.noBase
        ? undefined
        : await baseOf(search, [ours.stored.id], id);
    const { draft } = await mergeDraft(
      {
        base,
        ours,
        theirs,
        fastForward,
        undoing: false,
        names: { ours: into, theirs: branch === into ? theirs.ref : branch },
        change: `merged ${branch} at version ${sequence}`,
        attempt: {
          text: `merge ${ref} into ${into}`,
          command: options.noBase ? `${command} --no-base` : command,
        },
      },
      options,
    );
    return draft;
  };
  return publishChange(
    destination,
    { operation: "merge-branch", secondParentId: id, plan, storeNew: reusingTheirs },
    options,
  );
}
