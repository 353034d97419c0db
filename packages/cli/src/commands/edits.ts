import type { TrimOptions } from "@reelhouse/lerobot";
import { type Command, Option } from "commander";
import { fraction, frameRange, nameList, wholeNumber } from "../arguments.ts";
import { withExamples } from "../invocation.ts";
import { publish, publishing, REF, selecting, selectionOf } from "./dataset-command.ts";
import { addMergingCommands } from "./merging.ts";

function addDelete(program: Command): void {
  const command = program
    .command("delete")
    .description("drop episodes; appending their folder again does not bring them back")
    .argument("<ref>", REF);
  publishing(selecting(command)).action((ref: string) => {
    const selection = selectionOf(command, true);
    return publish(command, (warehouse, options) =>
      warehouse.delete(ref, { ...options, ...selection }),
    );
  });
  withExamples(
    command,
    "delete pick-place --episodes 1,3-5",
    'delete pick-place --task "Wipe the table" --dry-run',
    'delete pick-place --where "length < 30"',
  );
}

interface TrimFlags extends Pick<TrimOptions, "keep"> {
  idle?: true;
  feature?: string[];
  threshold?: number;
  margin?: number;
}

function addTrim(program: Command): void {
  const idleOption = (flags: string, description: string) =>
    new Option(flags, `with --idle: ${description}`).conflicts("keep");
  const command = program
    .command("trim")
    .description("cut frames off the start and end of episodes, also between keyframes")
    .argument("<ref>", REF)
    .option(
      "--keep <range>",
      "the frames to keep: 5:40 is 5 to 39, and :-10 all but the last ten",
      frameRange,
    )
    .addOption(
      new Option("--idle", "cut the still start and end, by default of every episode").conflicts(
        "keep",
      ),
    )
    .addOption(
      idleOption(
        "--feature <names>",
        "what to watch (default: observation.state, action)",
      ).argParser(nameList),
    )
    .addOption(
      idleOption(
        "--threshold <share>",
        "the change that is motion, of a value's range (default: by its noise)",
      ).argParser(fraction),
    )
    .addOption(
      idleOption("--margin <frames>", "still frames to keep at each end (default: 0)").argParser(
        wholeNumber,
      ),
    );
  publishing(selecting(command)).action((ref: string, flags: TrimFlags) => {
    const { keep, feature: features, threshold, margin } = flags;
    if (!keep && !flags.idle) command.error("error: say what to keep with --keep or --idle");
    const selection = selectionOf(command, keep !== undefined);
    const idle = flags.idle && { features, threshold, margin };
    return publish(command, (warehouse, options) =>
      warehouse.trim(ref, { ...options, ...selection, keep, idle }),
    );
  });
  withExamples(
    command,
    "trim pick-place --episodes 3 --keep 5:40",
    "trim pick-place --idle --margin 5",
  );
}

function addRelabel(program: Command): void {
  const command = program
    .command("relabel")
    .description("give episodes another task text")
    .argument("<ref>", REF)
    .requiredOption("--task <text>", "the new text");
  publishing(selecting(command, "--from-task")).action(
    (ref: string, { task }: { task: string }) => {
      const selection = selectionOf(command, true);
      return publish(command, (warehouse, options) =>
        warehouse.relabel(ref, { ...options, ...selection, task }),
      );
    },
  );
  withExamples(
    command,
    'relabel pick-place --episodes 1,2 --task "Stack the blocks"',
    'relabel pick-place --from-task "Stak the blocks" --task "Stack the blocks"',
  );
}

function addReplaceVideo(program: Command): void {
  const command = program
    .command("replace-video")
    .description("give one episode another MP4 for one camera")
    .argument("<ref>", REF)
    .argument("<mp4>", "a video with exactly one frame for each of the episode's rows")
    .requiredOption("--episode <number>", "the episode", wholeNumber)
    .requiredOption("--camera <key>", "the video feature");
  publishing(command).action(
    (ref: string, file: string, { episode, camera }: { episode: number; camera: string }) =>
      publish(command, (warehouse, options) =>
        warehouse.replaceVideo(ref, file, { ...options, episode, camera }),
      ),
  );
  withExamples(
    command,
    "replace-video pick-place blurred.mp4 --episode 2 --camera observation.images.front",
  );
}

interface StatsFlags {
  readonly relativeAction?: true;
  readonly chunkSize?: number;
  readonly excludeJoints?: string[] | false;
  readonly absolute?: true;
}

function addStats(program: Command): void {
  const command = program
    .command("stats")
    .description("publish the same episodes with statistics computed from their rows")
    .argument("<ref>", REF)
    .option("--relative-action", "make the action's relative to the state, through later edits too")
    .option("--chunk-size <k>", "the policy's chunk size (default: as it is, or 50)", wholeNumber)
    .option(
      "--exclude-joints <list>",
      "joints that stay absolute, by position or part of their name (default: as they are, or gripper)",
      nameList,
    )
    .option("--no-exclude-joints", "make every joint relative")
    .option("--absolute", "make the action's absolute again");
  publishing(command).action((ref: string, flags: StatsFlags) => {
    const { relativeAction, chunkSize, absolute } = flags;
    const excludeJoints = flags.excludeJoints === false ? [] : flags.excludeJoints;
    return publish(command, (warehouse, options) =>
      warehouse.recomputeStats(ref, {
        ...options,
        relativeAction,
        chunkSize,
        excludeJoints,
        absolute,
      }),
    );
  });
  withExamples(command, "stats pick-place", "stats pick-place --relative-action --chunk-size 10");
}

function addRevert(program: Command): void {
  const command = program
    .command("revert")
    .description("publish an old version again, as the head of its branch")
    .argument("<ref>", "the version to go back to");
  publishing(command).action((ref: string) =>
    publish(command, (warehouse, options) => warehouse.revert(ref, options)),
  );
  withExamples(command, "revert pick-place@3", "revert pick-place@curated --branch main");
}

export function addEditCommands(program: Command): void {
  for (const add of [
    addDelete,
    addTrim,
    addRelabel,
    addReplaceVideo,
    addStats,
    addRevert,
    addMergingCommands,
  ])
    add(program);
}
