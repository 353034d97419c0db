import { byteSize, counted } from "@reelhouse/io/words";
import type { GcOptions, GcOutcome } from "@reelhouse/lerobot";
import { type Command, Option } from "commander";
import { duration, positiveNumber } from "../arguments.ts";
import { changing, withExamples } from "../invocation.ts";
import {
  outcomeJson,
  outcomeText,
  publish,
  publishing,
  REF,
  refOf,
  versionJson,
  withWarehouse,
} from "./dataset-command.ts";
import { addRepair, addVerify } from "./recovery.ts";
import { addRemove, addRename } from "./whole-dataset.ts";

interface CompactFlags {
  watch?: true;
  joinPacks?: true;
  gc?: true;
}

function addCompact(program: Command): void {
  const command = program
    .command("compact")
    .description("publish a version of equal content in fewer files")
    .argument("<dataset>", "the dataset, or dataset@branch")
    .option(
      "--join-packs",
      "also copy small video packs into shared ones; older versions keep theirs",
    )
    .addOption(
      new Option("--watch", "keep running, and compact whenever writers ask for it").conflicts([
        "dryRun",
        "tag",
        "branch",
        "message",
      ]),
    )
    .addOption(
      new Option("--gc", "watch, and also run gc after each compaction").implies({ watch: true }),
    );
  publishing(command).action((dataset: string, { watch, joinPacks, gc }: CompactFlags) => {
    if (!watch)
      return publish(command, (warehouse, options) =>
        warehouse.compact(dataset, { ...options, joinPacks }),
      );
    return withWarehouse(command, (warehouse, { signal, print, warn }) =>
      warehouse.watch(dataset, {
        signal,
        joinPacks,
        gc: gc && {},
        onCompacted: (outcome) => print(outcomeJson(outcome), () => [outcomeText(outcome)]),
        onError: warn,
      }),
    );
  });
  withExamples(command, "compact pick-place", "compact pick-place --watch");
}

function addDrop(program: Command): void {
  const command = program
    .command("drop")
    .description("take a version out of the log; gc then frees the files that only it used")
    .argument("<ref>", REF)
    .option("--force", "also drop a branch's head, or a version that has a name")
    .action((ref: string, { force }: { force?: true }) =>
      withWarehouse(command, async (warehouse, { print }) => {
        const version = await warehouse.drop(ref, { force });
        print(versionJson(version), () => [
          `dropped ${refOf(version)}; \`reelhouse gc ${version.dataset}\` frees its files`,
        ]);
      }),
    );
  withExamples(changing(command), "drop pick-place@1", "drop pick-place@experiment --force");
}

function gcLines(
  { dropped, revoked, files, bytes, metadataBytes }: GcOutcome,
  dryRun = false,
): string[] {
  const verb = (done: string, planned: string) => (dryRun ? `would ${planned}` : done);
  return [
    ...(dropped.length > 0 ? [`${verb("dropped", "drop")} ${dropped.map(refOf).join(", ")}`] : []),
    ...(revoked.length > 0
      ? [`${verb("gave", "give")} up ${counted(revoked.length, "unfinished version")}`]
      : []),
    `${verb("freed", "free")} ${byteSize(bytes)} in ${counted(files, "data file")}, and ${byteSize(metadataBytes)} of metadata`,
  ];
}

function addGc(program: Command): void {
  const command = program
    .command("gc")
    .description("delete the files that no version uses and no live writer owns")
    .argument("<dataset>", "the dataset's name")
    .option(
      "--older-than <time>",
      "give up on writers that have been silent this long (default: 24h)",
      duration,
    )
    .option(
      "--keep-last <count>",
      "first drop all but the newest versions of each branch, sparing named ones",
      positiveNumber,
    )
    .option("--dry-run", "say what would be freed, but delete nothing")
    .action((dataset: string, { olderThan, keepLast, dryRun }: GcOptions) =>
      withWarehouse(command, async (warehouse, { signal, print }) => {
        const outcome = await warehouse.gc(dataset, { olderThan, keepLast, dryRun, signal });
        const { dropped, metadataBytes, ...rest } = outcome;
        const json = {
          ...rest,
          dropped: dropped.map(versionJson),
          metadata_bytes: metadataBytes,
          dry_run: dryRun ?? false,
        };
        print(json, () => gcLines(outcome, dryRun));
      }),
    );
  withExamples(
    changing(command),
    "gc pick-place --dry-run",
    "gc pick-place --keep-last 10 --older-than 1h",
  );
}

export function addUpkeepCommands(program: Command): void {
  for (const add of [addVerify, addRepair, addCompact, addDrop, addGc, addRename, addRemove])
    add(program);
}
