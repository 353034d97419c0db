import { ConflictError } from "@reelhouse/io";
import type { Warning } from "@reelhouse/lerobot-folder/model";
import { BranchMoved, isSideBranch } from "@reelhouse/table-core/versions";
import type { Dataset, Ref } from "../version/version.ts";
import {
  chosenBranch,
  copyVersions,
  locationWord,
  outcomeOf,
  withWarehouseInHint,
} from "./copy.ts";
import type { PushOptions, TransferOutcome } from "./outcome.ts";

function withWayOut({ code, message, file, head, dropped }: BranchMoved, other: Dataset) {
  const [name, location] = [other.name, locationWord(other)];
  const hint = dropped
    ? `that version was dropped here, so no pull brings it back; run \`reelhouse drop ${name}@${head.id} --force --warehouse ${location}\`, or publish on it there and pull`
    : `run \`reelhouse pull ${location} ${name}\` to merge its versions, and push again`;
  return new ConflictError(code, message, { file, hint });
}

async function unmerged(dataset: Dataset): Promise<Warning[]> {
  return [...(await dataset.heads()).keys()].filter(isSideBranch).map((branch) => ({
    code: "SIDE_BRANCH_UNMERGED",
    message: `${dataset.name}@${branch} waits for a merge, and is not pushed`,
    hint: "pull again, or merge it with `reelhouse merge-branch`",
  }));
}

/** Copies what `other` lacks, if each of its branches only has to move forward. */
export async function push(
  ref: Ref,
  other: Dataset,
  options: PushOptions,
): Promise<TransferOutcome> {
  const choice = { onDiverged: "refuse", branch: chosenBranch(ref, options) } as const;
  try {
    const report = await copyVersions(ref.dataset, other, options, choice);
    const outcome = outcomeOf(ref.dataset, other, report);
    return { ...outcome, warnings: [...outcome.warnings, ...(await unmerged(ref.dataset))] };
  } catch (error) {
    throw error instanceof BranchMoved
      ? withWayOut(error, other)
      : withWarehouseInHint(error, other);
  }
}
