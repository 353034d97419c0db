import { ReelhouseError } from "@reelhouse/io";
import { byteSize, counted, shellWord } from "@reelhouse/io/words";
import type {
  PullOptions,
  PushOptions,
  TransferOutcome,
  TransferredBranch,
  Warehouse,
} from "@reelhouse/lerobot";
import type { WorkOptions } from "@reelhouse/lerobot-folder/model";
import type { Command } from "commander";
import { changing, withExamples } from "../invocation.ts";
import { refOf, totalsText, versionJson, withWarehouse } from "./dataset-command.ts";

const DATASET = "the dataset's name, or dataset@branch";
const OTHER = "the other warehouse: a folder or s3://bucket/prefix";

function outcomeJson({ versions, branches, names, ...rest }: TransferOutcome, dryRun: boolean) {
  return {
    ...rest,
    versions: versions.map(versionJson),
    branches: branches.map(({ versionId, merge, ...branch }) => ({
      ...branch,
      version_id: versionId,
      merge: merge ? versionJson(merge) : null,
    })),
    names: names.map(({ versionId, ...name }) => ({ ...name, version_id: versionId })),
    dry_run: dryRun,
  };
}

function branchText(
  { state, merge }: TransferredBranch,
  verb: "push" | "pull",
): string | undefined {
  if (merge) return `merged as ${refOf(merge)} (${totalsText(merge)})`;
  return {
    created: "new branch",
    advanced: "moved forward",
    merged: "both sides have new versions, which a merge joins",
    ahead:
      verb === "push"
        ? "the other side has newer versions; pull gets them"
        : "this side has newer versions; push sends them",
    equal: undefined,
    dropped: undefined,
  }[state];
}

function outcomeLines(outcome: TransferOutcome, verb: "push" | "pull", dryRun: boolean): string[] {
  const { dataset, versions, files, bytes } = outcome;
  const other = verb === "push" ? `to ${outcome.to}` : `from ${outcome.from}`;
  const amount = `${counted(versions.length, "version")} of ${dataset} ${other}`;
  const size = `${counted(files, "file")}, ${byteSize(bytes)}`;
  const done = dryRun ? `dry run, nothing copied: would ${verb}` : `${verb}ed`;
  return [
    versions.length > 0
      ? `${done} ${amount} (${size})`
      : `no version of ${dataset} to ${verb} ${other}`,
    ...outcome.branches.flatMap((branch) => {
      const text = branchText(branch, verb);
      return text ? `  ${branch.branch}: ${text}` : [];
    }),
    ...outcome.names.map(
      ({ name, state }) => `  ${name}: ${state === "moved" ? "name moved" : "new name"}`,
    ),
  ];
}

function transferring(command: Command): Command {
  return changing(command)
    .option("--branch <name>", "only this branch, with what it descends from")
    .option("--force", "move a name that the receiving side has on another version")
    .option("--dry-run", "say what would be copied, but write nothing");
}

/** Without this side's `--warehouse`, the command in a hint would run on the default one. */
function onThisSide(error: unknown, command: Command): unknown {
  const { warehouse } = command.optsWithGlobals<{ warehouse?: string }>();
  if (warehouse === undefined || !(error instanceof ReelhouseError)) return error;
  const hint = error.hint?.replace(/`(reelhouse [^`]+)`/g, (whole, words: string) =>
    words.includes(" --warehouse ") ? whole : `\`${words} --warehouse ${shellWord(warehouse)}\``,
  );
  return Object.assign(error, { hint });
}

function transfer(
  command: Command,
  verb: "push" | "pull",
  work: (warehouse: Warehouse, options: WorkOptions) => Promise<TransferOutcome>,
): Promise<void> {
  return withWarehouse(command, async (warehouse, { signal, onProgress, warn, print }) => {
    const { dryRun = false } = command.opts<PushOptions>();
    const outcome = await work(warehouse, { signal, onProgress }).catch((error: unknown) =>
      Promise.reject(onThisSide(error, command)),
    );
    warn(outcome.warnings);
    print(outcomeJson(outcome, dryRun), () => outcomeLines(outcome, verb, dryRun));
  });
}

function addPush(program: Command): void {
  const command = program
    .command("push")
    .description("copy the versions, branches and names that another warehouse lacks")
    .argument("<dataset>", DATASET)
    .argument("<warehouse>", OTHER);
  transferring(command).action((dataset: string, other: string, flags: PushOptions) =>
    transfer(command, "push", (warehouse, work) =>
      warehouse.push(dataset, other, { ...flags, ...work }),
    ),
  );
  withExamples(
    command,
    "push pick-place s3://robots/lab",
    "push pick-place /media/backup --dry-run",
  );
}

function addPull(program: Command): void {
  const command = program
    .command("pull")
    .description("copy what this warehouse lacks from another, and merge where both have changed")
    .argument("<warehouse>", OTHER)
    .argument("<dataset>", DATASET)
    .option("--latest", "take only the head of main, or of --branch")
    .option("--prefer <side>", "settle each conflict of a merge for current, or for incoming")
    .option("-m, --message <text>", "a note for the log, if there is a merge")
    .option("--tag <name>", "a name for the head afterwards");
  transferring(command).action((other: string, dataset: string, flags: PullOptions) =>
    transfer(command, "pull", (warehouse, work) =>
      warehouse.pull(other, dataset, { ...flags, ...work }),
    ),
  );
  withExamples(
    command,
    "pull s3://robots/lab pick-place",
    "pull s3://robots/lab pick-place --latest",
  );
}

export function addPushAndPull(program: Command): void {
  addPush(program);
  addPull(program);
}
