import { InvalidInputError, ReelhouseError } from "@reelhouse/io";
import type { Warning } from "@reelhouse/lerobot-folder/model";
import type {
  BranchTransfer,
  NameTransfer,
  ReceiveOptions,
  TransferReport,
} from "@reelhouse/table-core/versions";
import { COLUMN_NAMES } from "../layout/column-names.ts";
import { type Dataset, describeVersion, type Ref } from "../version/version.ts";
import type { PushOptions, TransferOutcome } from "./outcome.ts";

/** A warehouse as one word of a command that the user may paste. */
export function locationWord({ store }: Dataset): string {
  const location = store.uri("");
  return /^[\w./:@+-]+$/.test(location) ? location : `'${location.replaceAll("'", "'\\''")}'`;
}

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

function nameWarning(to: Dataset, { name, state }: NameTransfer): Warning[] {
  if (state !== "differs" && state !== "branch") return [];
  const is = state === "branch" ? "is a branch" : "names another version";
  return [
    {
      code: "NAME_DIFFERS",
      message: `"${name}" ${is} of ${to.name} in ${to.store.uri("")}, and stays as it is`,
      hint: state === "branch" ? "give the version another name" : "add --force to move it",
    },
  ];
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
    names: names.map(({ state, ...rest }) => ({
      ...rest,
      state: state === "created" || state === "moved" ? state : "kept",
    })),
    files,
    bytes,
    warnings: [
      ...branches.flatMap((branch) => droppedWarning(from, to, branch)),
      ...names.flatMap((name) => nameWarning(to, name)),
    ],
  };
}
