import type { MergeBranchOptions, UndoOptions } from "@reelhouse/lerobot";
import { type Command, Option } from "commander";
import { withExamples } from "../invocation.ts";
import { publish, publishing } from "./dataset-command.ts";

const preferring = (current: string, incoming: string) =>
  new Option(
    "--prefer <side>",
    `settle conflicts for ${current} (current, ours) or for ${incoming} (incoming, theirs)`,
  ).choices(["current", "incoming", "ours", "theirs"]);

function addUndo(program: Command): void {
  const command = program
    .command("undo")
    .description("take back one version's change, and keep the later ones")
    .argument("<ref>", "the version to take back")
    .addOption(preferring("the later changes", "the undo"));
  publishing(command).action((ref: string, { prefer }: UndoOptions) =>
    publish(command, (warehouse, options) => warehouse.undo(ref, { ...options, prefer })),
  );
  withExamples(command, "undo pick-place@2", "undo pick-place@2 --prefer incoming");
}

function addMergeBranch(program: Command): void {
  const command = program
    .command("merge-branch")
    .description("bring a branch's changes into main")
    .argument("<ref>", "the branch or version to merge, as dataset@branch")
    .option("--into <branch>", "the branch that takes them, in the place of main")
    .addOption(preferring("the branch that takes them", "the merged one"))
    .option(
      "--no-base",
      "compare the two heads alone, if the version that they parted at is dropped",
    );
  publishing(command).action(
    (ref: string, { into, prefer, base }: MergeBranchOptions & { base: boolean }) =>
      publish(command, (warehouse, options) =>
        warehouse.mergeBranch(ref, { ...options, into, prefer, noBase: !base }),
      ),
  );
  withExamples(
    command,
    "merge-branch pick-place@curated",
    "merge-branch pick-place@main --into curated --prefer current",
  );
}

export function addMergingCommands(program: Command): void {
  addUndo(program);
  addMergeBranch(program);
}
