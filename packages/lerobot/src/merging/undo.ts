import { InvalidInputError, NotFoundError } from "@reelhouse/io";
import { alongFirstParents, isAncestor, type Version } from "@reelhouse/table-core/versions";
import { beginEdit, publishEdit } from "../edits/edit.ts";
import { OpenedVersion } from "../version/opened.ts";
import type { Outcome } from "../version/outcome.ts";
import type { Dataset, Ref } from "../version/version.ts";
import { checkPreference, mergeDraft, reusingTheirs } from "./merge-draft.ts";
import type { UndoOptions } from "./options.ts";
import { stateOf } from "./state.ts";

/** What a version changed is told by its first parent. */
async function parentOf(dataset: Dataset, { sequence, parentId }: Version): Promise<Version> {
  const ref = `${dataset.name}@${sequence}`;
  if (parentId === undefined) {
    throw new InvalidInputError(
      "NOTHING_TO_UNDO",
      `${ref} is the first version, so nothing would be left`,
      {
        hint: "`reelhouse delete` removes some of its episodes",
      },
    );
  }
  const versions = new Map((await dataset.versions()).map((version) => [version.id, version]));
  const parent = versions.get(parentId);
  if (parent) return parent;
  const earlier = versions.get(
    alongFirstParents(await dataset.graph(), parentId, (id) => versions.has(id)) ?? "",
  );
  const back = earlier
    ? `, or go back to before it, and before all later changes, with \`reelhouse revert ${dataset.name}@${earlier.sequence}\``
    : "";
  throw new NotFoundError(
    "MERGE_BASE_DROPPED",
    `the version before ${ref} has been dropped, so nothing tells what it changed`,
    {
      hint: `make the opposite edit (\`reelhouse append --restore\` brings deleted episodes back from their folder)${back}`,
    },
  );
}

/** Takes back one version's change on the head of its branch, or of the one that is named. */
export async function undoVersion(
  { dataset, version }: Ref,
  options: UndoOptions,
): Promise<Outcome> {
  checkPreference(options.prefer);
  const undone = await OpenedVersion.open(dataset, await dataset.resolve(version));
  const { ref, stored } = undone;
  const theirs = await OpenedVersion.open(dataset, await parentOf(dataset, stored));
  const branch = options.branch ?? stored.branch;
  const from = (await dataset.heads()).has(branch) ? branch : stored.branch;
  const editing = await beginEdit({ dataset, version: from }, { ...options, branch });
  const base = await stateOf(undone);
  const plan = async (ours: OpenedVersion) => {
    if (!isAncestor(await dataset.graph(), stored.id, ours.stored.id)) {
      throw new InvalidInputError("NOTHING_TO_UNDO", `${ref} is not in the history of ${from}`, {
        hint: `\`reelhouse log ${dataset.name}@${from}\` lists the versions that are`,
      });
    }
    const onBranch = options.branch === undefined ? "" : ` --branch ${branch}`;
    const { draft, unchanged } = await mergeDraft(
      {
        base,
        ours,
        theirs,
        fastForward: ours.stored.id === stored.id,
        undoing: true,
        names: { ours: "a later version", theirs: "the undo" },
        change: `undid version ${stored.sequence} (${undone.describe().change})`,
        attempt: { text: `undo ${ref}`, command: `undo ${ref}${onBranch}` },
      },
      options,
    );
    return unchanged
      ? { unchanged: `nothing of ${ref} is left to undo`, warnings: draft.warnings }
      : draft;
  };
  return publishEdit(editing, "undo", options, plan, reusingTheirs);
}
