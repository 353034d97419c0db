import type { Command } from "commander";
import { createProgram } from "../src/program.ts";

/** The words of a simple shell command, up to any comment, pipe or redirection. */
export function wordsOf(line: string): string[] {
  const words = line.match(/(?:"(?:\\.|[^"\\])*"|'[^']*'|[^\s"'])+/gs) ?? [];
  const end = words.findIndex((word) => /^[#|>&]/.test(word));
  return words
    .slice(0, end < 0 ? undefined : end)
    .map((word) =>
      word.replace(
        /"((?:\\.|[^"\\])*)"|'([^']*)'/gs,
        (_, double, single) => single ?? double.replace(/\\(["\\])/g, "$1"),
      ),
    );
}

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
