import { ConflictError, InvalidInputError } from "@reelhouse/io";
import { BranchMoved } from "@reelhouse/table-core/versions";
import type { Dataset, Ref } from "../version/version.ts";
import {
  checkNamesAgree,
  chosenBranch,
  copyVersions,
  locationWord,
  outcomeOf,
  unmergedWarnings,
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

/** Copies what `other` lacks, if each of its branches only has to move forward. */
export async function push(
  ref: Ref,
  other: Dataset,
  options: PushOptions,
): Promise<TransferOutcome> {
  if (other.store.uri("").startsWith("hf://")) {
    throw new InvalidInputError(
      "OPTION_INVALID",
      "the Hub takes a LeRobot folder, and no history",
      {
        file: other.store.uri(""),
        hint: `to publish one version, run \`reelhouse export ${other.name} hf://datasets/<owner>/<name>\``,
      },
    );
  }
  const choice = { onDiverged: "refuse", branch: chosenBranch(ref, options) } as const;
  try {
    const report = await copyVersions(ref.dataset, other, options, choice);
    checkNamesAgree(ref.dataset, other, report, options);
    const outcome = outcomeOf(ref.dataset, other, report);
    const unmerged = await unmergedWarnings(ref.dataset, choice.branch);
    return { ...outcome, warnings: [...outcome.warnings, ...unmerged] };
  } catch (error) {
    throw error instanceof BranchMoved
      ? withWayOut(error, other)
      : withWarehouseInHint(error, other);
  }
}
