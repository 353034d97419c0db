import type { Command } from "commander";
import { createProgram } from "../src/program.ts";

/** Parses a command line without running it, and throws on wrong usage. */
export function checkUsage(args: string[]): void {
  const disarm = (command: Command) => {
    command.configureOutput({ writeErr: () => {}, outputError: () => {} });
    if (command.commands.length === 0) command.action(() => {});
    command.commands.forEach(disarm);
  };
  const program = createProgram();
  disarm(program);
  program.parse(args, { from: "user" });
}
