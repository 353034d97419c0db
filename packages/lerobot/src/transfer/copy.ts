import { ConflictError, InvalidInputError, ReelhouseError } from "@reelhouse/io";
import { counted, shellWord } from "@reelhouse/io/words";
import type { Warning } from "@reelhouse/lerobot-folder/model";
import {
  type BranchTransfer,
  homeOf,
  isSideBranch,
  type ReceiveOptions,
  type TransferReport,
} from "@reelhouse/table-core/versions";
import { COLUMN_NAMES } from "../layout/column-names.ts";
import { type Dataset, describeVersion, type Ref } from "../version/version.ts";
import type { PushOptions, TransferOutcome } from "./outcome.ts";

/** A warehouse as one word of a command that the user may paste. */
export const locationWord = ({ store }: Dataset) => shellWord(store.uri(""));

/** The branch that `dataset@branch` or the option chooses. */
export function chosenBranch({ version }: Ref, { branch }: PushOptions): string | undefined {
  if (version === undefined || branch === undefined || version === branch) return version ?? branch;
  throw new InvalidInputError("OPTION_INVALID", `both ${version} and ${branch} are chosen`, {
    hint: "name one branch, or none for all of them",
  });
}

export function copyVersions(
  from: Dataset,
  to: Dataset,
  { force, dryRun, signal, onProgress }: PushOptions,
  choice: Pick<ReceiveOptions, "onDiverged" | "branch" | "latest">,
): Promise<TransferReport> {
  return to.receive(from.store, {
    ...choice,
    columnNames: COLUMN_NAMES,
    force,
    dryRun,
    signal,
    onProgress: (done, total) => onProgress?.({ phase: "copying", done, total, unit: "bytes" }),
  });
}

/** The hint of damage names a command, which has to be run on the side that has it. */
export function withWarehouseInHint(error: unknown, other: Dataset): unknown {
  if (!(error instanceof ReelhouseError) || !error.file?.startsWith(other.store.uri("default.db")))
    return error;
  const command = `reelhouse repair ${other.name}`;
  const hint = error.hint?.replace(command, () => `${command} --warehouse ${locationWord(other)}`);
  return Object.assign(error, { hint });
}

/** Fails a transfer that has done all else, since the name would mean other data on each side. */
export function checkNamesAgree(
  from: Dataset,
  to: Dataset,
  { names }: TransferReport,
  { dryRun }: PushOptions,
): void {
  const kept = names.filter(({ state }) => state === "differs" || state === "branch");
  if (kept.length === 0) return;
  const details = kept.map(({ name, state }) =>
    state === "branch" ? `"${name}" is a branch there` : `"${name}" names another version there`,
  );
  const branch = kept.find(({ state }) => state === "branch")?.name;
  const wayOut =
    branch === undefined
      ? "add --force to move each"
      : `run \`reelhouse tag ${from.name}@${branch} --delete --warehouse ${locationWord(from)}\``;
  const message = `the two sides disagree on ${counted(kept.length, "name")} of ${to.name}`;
  throw new ConflictError("NAME_DIFFERS", message, {
    file: to.store.uri(""),
    details,
    hint: `everything else ${dryRun ? "would be" : "was"} copied; ${wayOut}`,
  });
}

/** The sender's side branches, which a transfer of all branches leaves out. */
export async function unmergedWarnings(from: Dataset, only: string | undefined) {
  const branches = only === undefined ? [...(await from.heads()).keys()] : [];
  return branches.filter(isSideBranch).map(
    (branch): Warning => ({
      code: "SIDE_BRANCH_UNMERGED",
      message: `${from.name}@${branch} in ${from.store.uri("")} waits for a merge, and is not copied`,
      hint: `finish the push or pull that left it, or run \`reelhouse merge-branch ${from.name}@${branch} --into ${homeOf(branch)} --warehouse ${locationWord(from)}\``,
    }),
  );
}

function droppedWarning(
  from: Dataset,
  to: Dataset,
  { branch, state, head }: BranchTransfer,
): Warning[] {
  if (state !== "dropped") return [];
  return [
    {
      code: "HEAD_DROPPED",
      message: `the head of ${from.name}@${branch} was dropped in ${to.store.uri("")}, and does not come back`,
      hint: `to drop it on both sides, run \`reelhouse drop ${from.name}@${head.id} --force --warehouse ${locationWord(from)}\``,
    },
  ];
}

/** The report in the user's terms. A diverged branch is one that a merge joins. */
export function outcomeOf(from: Dataset, to: Dataset, report: TransferReport): TransferOutcome {
  const { branches, names, files, bytes } = report;
  return {
    dataset: to.name,
    from: from.store.uri(""),
    to: to.store.uri(""),
    versions: report.versions.map((version) => describeVersion(to, version)),
    branches: branches.map(({ branch, state, head }) => ({
      branch,
      state: state === "diverged" ? "merged" : state,
      versionId: head.id,
      merge: undefined,
    })),
    names: names.flatMap(({ state, ...rest }) =>
      state === "created" || state === "moved" ? { ...rest, state } : [],
    ),
    files,
    bytes,
    warnings: branches.flatMap((branch) => droppedWarning(from, to, branch)),
  };
}
