import type { LabelInput } from "@reelhouse/lerobot";
import { type Command, InvalidArgumentError } from "commander";
import { withExamples } from "../invocation.ts";
import { publish, publishing, REF, selecting, selectionOf } from "./dataset-command.ts";
import { addOption } from "./files.ts";

type Assignments = [name: string, value: LabelInput][];

function assignment(text: string, earlier: Assignments = []): Assignments {
  const [, name, kind, value = ""] = /^([^=]+?)(:text|:literal)?=(.*)$/s.exec(text) ?? [];
  if (!name) throw new InvalidArgumentError("Write a label as name=value.");
  if (earlier.some(([other]) => other === name))
    throw new InvalidArgumentError(`Give ${name} one value.`);
  const input = kind === ":literal" ? { literal: value } : { parse: value };
  return [...earlier, [name, kind === ":text" ? value : input]];
}

interface LabelFlags {
  readonly unset?: string[];
  readonly from?: string;
  readonly option?: [string, string][];
}

export function addLabelCommand(program: Command): void {
  const command = program
    .command("label")
    .description("give episodes typed labels, which become columns of the episodes table")
    .argument("<ref>", REF)
    .argument(
      "[labels...]",
      "name=value with true, false, a number or text; name:text=7 is always text, and name:literal=7 never",
      assignment,
    )
    .option(
      "--unset <name>",
      "take a label from the chosen episodes, or without any from the dataset; repeatable",
      (name: string, earlier: string[] = []) => [...earlier, name],
    )
    .option("--from <file>", "CSV, JSON Lines or Parquet, keyed by episode_id or episode_index")
    .option("--option <key=value>", "a format option for --from; repeat it for more", addOption);
  publishing(selecting(command)).action((ref: string, labels: Assignments, flags: LabelFlags) => {
    const { unset, from, option } = flags;
    if (labels.length === 0 && !unset && from === undefined) {
      command.error("error: give labels as name=value, or --unset or --from");
    }
    if (option && from === undefined) command.error("error: --option needs --from");
    const selection = selectionOf(command, labels.length > 0 && from === undefined);
    const [set, fileOptions] = [Object.fromEntries(labels), Object.fromEntries(option ?? [])];
    return publish(command, (warehouse, options) =>
      warehouse.label(ref, { ...options, ...selection, set, unset, from, fileOptions }),
    );
  });
  withExamples(
    command,
    'label pick-place --episodes 1,3 success=false note="slipped"',
    "label pick-place --from review.csv",
    "label pick-place --episodes 3 --unset note",
  );
}
