import type { Command } from "commander";
import { episodeList } from "../arguments.ts";
import { withExamples } from "../invocation.ts";
import { columns } from "../terminal/text.ts";
import { publish, publishing, REF, withWarehouse } from "./dataset-command.ts";
import { addOption } from "./files.ts";

function addSet(program: Command): void {
  const command = program
    .command("set")
    .description("edit info.json's own keys, such as robot_type")
    .argument("<ref>", REF)
    .argument("[key=value...]", "a value is JSON if it reads as that, and else text", addOption)
    .option("--unset <key>", "a key to remove; repeat it for more", (key, keys: string[] = []) => [
      ...keys,
      key,
    ]);
  publishing(command).action(
    (ref: string, pairs: [string, string][], { unset }: { unset?: string[] }) => {
      if (pairs.length === 0 && !unset) command.error("error: give key=value, or --unset <key>");
      return publish(command, (warehouse, options) =>
        warehouse.set(ref, Object.fromEntries(pairs), { ...options, unset, parse: true }),
      );
    },
  );
  withExamples(command, "set pick-place robot_type=so101");
}

function addTask(program: Command): void {
  const example = 'task rename pick-place "Put the red block in the tray" "Put the red block away"';
  const task = withExamples(program.command("task").description("correct a task's text"), example);
  const rename = task
    .command("rename")
    .description("change a task's text everywhere, also in the folders that are appended later")
    .argument("<ref>", REF)
    .argument("<old>", "its exact text")
    .argument("<new>", "its new text; that of another task joins the two");
  publishing(rename).action((ref: string, from: string, to: string) =>
    publish(rename, (warehouse, options) => warehouse.renameTask(ref, from, to, options)),
  );
  withExamples(rename, example);
}

function addRules(program: Command): void {
  const command = program
    .command("rules")
    .description("list the standing edits that append applies, or remove some")
    .argument("<ref>", REF)
    .option("--remove <n>", "publish a version without these rules, such as 2 or 1,3", episodeList);
  publishing(command).action((ref: string, { remove, ...others }: { remove?: number[] }) => {
    if (remove) {
      return publish(command, (warehouse, options) => warehouse.removeRules(ref, remove, options));
    }
    if (Object.keys(others).length > 0) command.error("error: those options need --remove <n>");
    return withWarehouse(command, async (warehouse, { print }) => {
      const rules = await warehouse.rules(ref);
      print(rules, () =>
        rules.length > 0
          ? columns(rules.map(({ number, description }) => [number, description]))
          : [`${ref} has no rules`],
      );
    });
  });
  withExamples(command, "rules pick-place", "rules pick-place --remove 2");
}

export function addRuleCommands(program: Command): void {
  addTask(program);
  addSet(program);
  addRules(program);
}
