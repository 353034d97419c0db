import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { isatty } from "node:tty";
import { NotFoundError } from "@reelhouse/io";
import { shellWord } from "@reelhouse/io/words";
import type { Command } from "commander";
import { withExamples } from "../invocation.ts";
import { REF, refOf, versionJson, withWarehouse } from "./dataset-command.ts";
import { withoutOption } from "./folder-options.ts";

interface Flags {
  readonly without?: string[];
  readonly launcher?: string[];
  readonly print?: true;
}

/** Schedulers warn a job with the last two. */
const PASSED_ON = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2"] as const;

/** Words between spaces, where quotes keep a space. Nothing is expanded. */
const launcherWords = (text: string) =>
  (text.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) =>
    word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"),
  );

/** Runs a program as if it stood in this one's place, and gives its exit code. */
async function handOver(
  [program = "", ...args]: readonly string[],
  json: boolean,
): Promise<number> {
  // With --json, stdout holds the one object.
  const child = spawn(program, args, { stdio: [0, json ? 2 : 1, 2] });
  const pass = (signal: NodeJS.Signals) => {
    // A terminal gives Ctrl-C to the child too, and a second one would cut its clean-up short.
    if (signal !== "SIGINT" || !isatty(0)) child.kill(signal);
  };
  for (const signal of PASSED_ON) process.on(signal, pass);
  try {
    const [code, signal] = await once(child, "exit");
    return code ?? 128 + constants.signals[signal as NodeJS.Signals];
  } catch (cause) {
    throw new NotFoundError("PROGRAM_MISSING", `${program} cannot be started`, {
      hint: "check its name, and activate the environment that has it",
      cause,
    });
  } finally {
    for (const signal of PASSED_ON) process.off(signal, pass);
  }
}

export function addTrainCommand(program: Command): void {
  const command = program
    .command("train")
    .description("run lerobot-train on a version, and record its id in the checkpoints")
    .usage("[options] <ref> -- <arguments...>")
    .argument("<ref>", REF)
    .argument("[arguments...]", "those of lerobot-train, without the dataset's repo_id and root")
    .addOption(withoutOption())
    .option("--launcher <command>", "what starts the ranks, such as accelerate", launcherWords)
    .option("--print", "prepare the data, and print the command instead of running it")
    .showHelpAfterError("  hint: put -- before the arguments of lerobot-train")
    .action((ref: string, args: string[], { print: onlyPrints, ...flags }: Flags) =>
      withWarehouse(command, async (warehouse, { json, signal, onProgress, warn, print }) => {
        const options = { ...flags, signal, onProgress };
        const { version, inPlace, ...run } = await warehouse.prepareTraining(ref, args, options);
        signal.throwIfAborted();
        warn(run.warnings);
        const source = inPlace ? "read in place" : "from a checkout";
        print({ ...versionJson(version), ...run, in_place: inPlace }, () => [
          onlyPrints
            ? run.command.map(shellWord).join(" ")
            : `training on ${refOf(version)} (${version.id}), ${source}`,
        ]);
        if (!onlyPrints) process.exitCode = await handOver(run.command, json);
      }),
    );
  withExamples(
    command,
    "train pick-place -- --policy.type=act --policy.push_to_hub=false --output_dir=runs/act",
    "train pick-place -- --resume=true --config_path=runs/act/checkpoints/last/pretrained_model/train_config.json",
    'train pick-place@2 --launcher "accelerate launch --num_processes=8" -- --config_path=act.yaml',
  );
}
