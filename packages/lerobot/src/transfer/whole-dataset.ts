import { ConflictError, InvalidInputError } from "@reelhouse/io";
import { byteSize, counted } from "@reelhouse/io/words";
import type { WorkOptions } from "@reelhouse/lerobot-folder/model";
import { OPERATION as PLAN } from "../distribute/records.ts";
import { COLUMN_NAMES } from "../layout/column-names.ts";
import type { Dataset, Ref } from "../version/version.ts";

export interface RenameOptions extends WorkOptions {
  /** Checks that the dataset can have the name, and changes nothing. */
  readonly dryRun?: boolean | undefined;
}

export interface RenameOutcome {
  /** The new name. */
  readonly dataset: string;
  readonly from: string;
  readonly versions: number;
}

export interface RemoveOptions extends WorkOptions {
  /** Without it or `dryRun`, the call rejects with `FORCE_REQUIRED`. */
  readonly force?: boolean | undefined;
  readonly dryRun?: boolean | undefined;
}

export interface RemoveOutcome {
  readonly dataset: string;
  /** 0 where damage or an earlier try has left no list of them. */
  readonly versions: number;
  readonly files: number;
  /** A file that another hard link keeps on disk counts for nothing. */
  readonly bytes: number;
}

function wholeOf({ dataset, version }: Ref, hint: string): Dataset {
  if (version === undefined) return dataset;
  const message = `${JSON.stringify(`${dataset.name}@${version}`)} is a version, and not a whole dataset`;
  throw new InvalidInputError("DATASET_NAME_INVALID", message, { hint });
}

export async function renameDataset(
  ref: Ref,
  to: Ref,
  { dryRun, signal, onProgress }: RenameOptions,
): Promise<RenameOutcome> {
  const hint = "leave out the @; to name one version, use `reelhouse tag`";
  const [dataset, { name }] = [wholeOf(ref, hint), wholeOf(to, hint)];
  const { versions } = await dataset.rename(name, {
    columnNames: COLUMN_NAMES,
    checkPending({ id, operation }) {
      if (operation !== PLAN) return;
      const plan = `${dataset.name}@${id}`;
      throw new ConflictError("DATASET_BUSY", `the plan ${plan} is open`, {
        hint: `first run \`reelhouse commit ${plan}\` or \`reelhouse abandon ${plan}\``,
      });
    },
    dryRun,
    signal,
    onProgress: (done, total) => onProgress?.({ phase: "renaming", done, total, unit: "versions" }),
  });
  return { dataset: name, from: dataset.name, versions };
}

export async function removeDataset(
  ref: Ref,
  { force, dryRun, signal, onProgress }: RemoveOptions,
): Promise<RemoveOutcome> {
  const dataset = wholeOf(ref, "leave out the @; to remove one version, use `reelhouse drop`");
  const report = await dataset.remove({
    dryRun: dryRun || force !== true,
    signal,
    onProgress: (done, total) => onProgress?.({ phase: "removing", done, total, unit: "files" }),
  });
  if (force === true || dryRun) return { dataset: dataset.name, ...report };
  const loss = `${counted(report.versions, "version")} for good, and free ${byteSize(report.bytes)}`;
  throw new ConflictError("FORCE_REQUIRED", `removing ${dataset.name} would delete ${loss}`, {
    hint: "nothing was removed; add --force to remove it",
  });
}
