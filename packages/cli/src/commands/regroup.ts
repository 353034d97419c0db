import type { SplitOptions, SplitPart } from "@reelhouse/lerobot";
import { type Command, InvalidArgumentError } from "commander";
import { episodeList, fraction, namePair, wholeNumber } from "../arguments.ts";
import { withExamples } from "../invocation.ts";
import { publish, publishing, REF } from "./dataset-command.ts";

function splitPart(text: string, earlier: SplitPart[] = []): SplitPart[] {
  const [, dataset, share] = /^([^=]+)=(.+)$/.exec(text) ?? [];
  if (!dataset || !share) throw new InvalidArgumentError("Write a part as train=0-3 or train=80%.");
  const part = /[%.]/.test(share)
    ? { fraction: fraction(share) }
    : { episodes: episodeList(share) };
  return [...earlier, { dataset, ...part }];
}

function addSplit(program: Command): void {
  const command = program
    .command("split")
    .description("divide a version into new datasets, without copying video, or into a label")
    .argument("<ref>", REF)
    .argument(
      "<parts...>",
      "name=0-3 by episodes, or name=20% of those that no part lists, and of later ones",
      splitPart,
    )
    .option("--seed <number>", "decides which episodes a fraction gets (default: 0)", wholeNumber)
    .option("--label <name>", "keep the split in the dataset, as a label that appends extend");
  publishing(command).action((ref: string, parts: SplitPart[], { seed, label }: SplitOptions) =>
    publish(command, async (warehouse, options) => {
      const outcomes = await warehouse.split(ref, parts, { ...options, seed, label });
      return (label !== undefined && outcomes[0]) || outcomes;
    }),
  );
  withExamples(
    command,
    "split pick-place train=80% test=20% --seed 7",
    "split pick-place train=80% val=20% --label split",
    "split pick-place early=0-3 late=4-5",
  );
}

interface MergeFlags {
  rename?: [string, string][];
  commonFeatures?: true;
  robotType?: string;
}

function addMerge(program: Command): void {
  const command = program
    .command("merge")
    .description("make a new dataset of several versions, without copying video")
    .argument("<dataset>", "the new dataset's name")
    .argument("<refs...>", "the versions, in the order that their episodes will have")
    .option(
      "--rename <old=new>",
      "rename a camera or another feature wherever it occurs; repeatable",
      namePair,
    )
    .option("--common-features", "leave out the features that are not the same in all")
    .option("--robot-type <name>", "accept different robots, under this robot_type");
  publishing(command).action((dataset: string, refs: string[], flags: MergeFlags) => {
    const rename = Object.fromEntries(flags.rename ?? []);
    return publish(command, (warehouse, options) =>
      warehouse.merge(dataset, refs, { ...flags, ...options, rename }),
    );
  });
  withExamples(
    command,
    "merge everything pick-place@paper wiping",
    "merge everything lab-a lab-b --rename observation.images.cam0=observation.images.front",
  );
}

export function addRegroupCommands(program: Command): void {
  addSplit(program);
  addMerge(program);
}
