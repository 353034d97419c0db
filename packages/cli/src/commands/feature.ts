import type { AddFeatureOptions } from "@reelhouse/lerobot";
import type { Command } from "commander";
import { nameList } from "../arguments.ts";
import { withExamples } from "../invocation.ts";
import { publish, publishing, REF } from "./dataset-command.ts";

const EXAMPLES = {
  add: [
    "feature add pick-place rewards.parquet",
    "feature add pick-place review.csv --columns ok --name success",
  ],
  remove: ["feature remove pick-place observation.images.wrist"],
  rename: ["feature rename pick-place observation.images.cam0 observation.images.front"],
  names: ["feature names pick-place action pan,lift,elbow,flex,roll,gripper"],
  select: ["feature select pick-place action 0-2,gripper"],
};

export function addFeatureCommands(program: Command): void {
  const feature = program
    .command("feature")
    .description("add, remove, rename or reshape a feature");
  withExamples(feature, ...Object.values(EXAMPLES).flat());

  const add = feature
    .command("add")
    .description("add a file's columns as features")
    .argument("<ref>", REF)
    .argument(
      "<file>",
      "Parquet, CSV or JSON Lines, keyed by episode_id or episode_index, with or without frame_index",
    )
    .option("--columns <names>", "the columns to add (default: all but LeRobot's own)", nameList)
    .option("--name <feature>", "the feature's name, for a single column")
    .option("--dtype <type>", "its type, such as float32 (default: the column's)")
    .option("--replace", "let it take the place of a feature of that name");
  publishing(add).action((ref: string, file: string, flags: AddFeatureOptions) =>
    publish(add, (warehouse, options) => warehouse.addFeature(ref, file, { ...flags, ...options })),
  );
  withExamples(add, ...EXAMPLES.add);

  const remove = feature
    .command("remove")
    .description("leave features out, also of the folders that are appended later")
    .argument("<ref>", REF)
    .argument("<features...>", "their names");
  publishing(remove).action((ref: string, names: string[]) =>
    publish(remove, (warehouse, options) => warehouse.removeFeature(ref, names, options)),
  );
  withExamples(remove, ...EXAMPLES.remove);

  const rename = feature
    .command("rename")
    .description("rename a feature, also in the folders that are appended later")
    .argument("<ref>", REF)
    .argument("<old>", "its name")
    .argument("<new>", "its new name");
  publishing(rename).action((ref: string, from: string, to: string) =>
    publish(rename, (warehouse, options) => warehouse.renameFeature(ref, from, to, options)),
  );
  withExamples(rename, ...EXAMPLES.rename);

  const names = feature
    .command("names")
    .description("name a vector's dimensions, also in the folders that are appended later")
    .argument("<ref>", REF)
    .argument("<feature>", "its name")
    .argument("<names>", "one for each dimension, as a,b,c or a JSON array");
  publishing(names).action((ref: string, name: string, list: string) =>
    publish(names, (warehouse, options) => warehouse.nameDimensions(ref, name, list, options)),
  );
  withExamples(names, ...EXAMPLES.names);

  const select = feature
    .command("select")
    .description(
      "keep and reorder a vector's dimensions, also in the folders that are appended later",
    )
    .argument("<ref>", REF)
    .argument("<feature>", "its name")
    .argument("<dimensions>", "positions, ranges and names, as 0-2,5,gripper or a JSON array");
  publishing(select).action((ref: string, name: string, list: string) =>
    publish(select, (warehouse, options) => warehouse.selectDimensions(ref, name, list, options)),
  );
  withExamples(select, ...EXAMPLES.select);
}
