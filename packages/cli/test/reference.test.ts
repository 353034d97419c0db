import type { Command } from "commander";
import { expect, it } from "vitest";
import { wordsOf } from "../../../testing/cli/manual.ts";
import { createProgram } from "../src/program.ts";
import { checkUsage } from "./usage.ts";

const INTRODUCTION = `# Commands

This page is generated from \`reelhouse --help\` and the help of each command.

- Every command takes \`--warehouse\` and \`--json\`. Results go to stdout; progress, warnings and errors
  go to stderr, with \`--json\` as one object a line.
- The exit code is 0 when done, 1 after a failure, and 2 for wrong usage. Ctrl-C gives 130, and leaves
  the last version as it was.
- An error names its cause, the file and the way out, and has a \`code\` that never changes.
  \`REELHOUSE_DEBUG=1\` adds a stack trace.
- With \`--json\`, a publishing command and \`show\` print one object with \`version_id\`,
  \`version_sequence\`, \`parent_version_id\`, \`frames_snapshot_id\`, \`total_episodes\` and \`total_frames\`;
  \`log\` and a \`split\` into datasets print an array of them. Where there was nothing to publish,
  \`published\` is false and the object is the head. In a dry run the version's own fields are null.
`;

function withDescendants(command: Command): Command[] {
  return [command, ...command.commands.flatMap(withDescendants)];
}

function helpOf(command: Command): string {
  let text = "";
  command
    .configureHelp({ helpWidth: 100, showGlobalOptions: false })
    .configureOutput({ writeOut: (part) => (text += part) })
    .outputHelp();
  return text.trimEnd();
}

const nameOf = (command: Command): string =>
  command.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name();

it("the command reference says what the commands' help says", async () => {
  const sections = withDescendants(createProgram()).map(
    (command) => `\n## ${nameOf(command)}\n\n\`\`\`text\n${helpOf(command)}\n\`\`\`\n`,
  );
  await expect(INTRODUCTION + sections.join("")).toMatchFileSnapshot("../../../docs/commands.md");
});

it("every command's help has examples", () => {
  const bare = withDescendants(createProgram()).filter(
    (command) => !helpOf(command).includes("Examples:"),
  );
  expect(bare.map(nameOf)).toEqual([]);
});

it("every example in the help is valid usage", () => {
  const examples = withDescendants(createProgram()).flatMap(
    (command) => helpOf(command).match(/^ {2}reelhouse .*/gm) ?? [],
  );
  expect(examples.length).toBeGreaterThan(40);
  for (const line of examples) expect(() => checkUsage(wordsOf(line).slice(1)), line).not.toThrow();
});
