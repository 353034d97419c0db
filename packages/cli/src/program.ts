import { Command } from "commander";
import manifest from "../package.json" with { type: "json" };
import { addCheckCommand } from "./commands/check.ts";
import { addFileCommands } from "./commands/files.ts";
import { addTableCommands } from "./commands/table.ts";
import { withExamples } from "./invocation.ts";
import { printable } from "./terminal/text.ts";

/** The whole command line. Building it loads no library: each command imports its own. */
export function createProgram(): Command {
  const program = new Command("reelhouse")
    .description("Versioned storage for LeRobot datasets, as Apache Paimon tables.")
    .version(manifest.version)
    .option(
      "--warehouse <location>",
      "a folder or s3://bucket/prefix (default: $REELHOUSE_WAREHOUSE, else ./warehouse)",
    )
    .option("--json", "print the result as JSON")
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({
      outputError: (text, write) => write(text.split("\n").map(printable).join("\n")),
    })
    .showHelpAfterError("  hint: add --help for the usage and examples")
    .exitOverride();
  addCheckCommand(program);
  addFileCommands(program);
  addTableCommands(program);
  return withExamples(
    program,
    "import ./recordings/monday pick-place",
    "append ./recordings/tuesday pick-place",
    "log pick-place",
    "export pick-place@1 ./train",
  );
}
