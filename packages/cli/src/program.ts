import { Command } from "commander";
import manifest from "../package.json" with { type: "json" };
import { addAllowLockCommand } from "./commands/allow-lock.ts";
import { addAuditCommand } from "./commands/audit.ts";
import { addCheckCommand } from "./commands/check.ts";
import { addCacheCommands, addCheckoutCommand, addPrepareCommand } from "./commands/checkout.ts";
import { addDatasetFileCommands } from "./commands/dataset-files.ts";
import { addDiffCommand } from "./commands/diff.ts";
import { addEditCommands } from "./commands/edits.ts";
import { addFeatureCommands } from "./commands/feature.ts";
import { addFileCommands } from "./commands/files.ts";
import { addFrameCommand } from "./commands/frame.ts";
import { addHistoryCommands } from "./commands/history.ts";
import { addLabelCommand } from "./commands/label.ts";
import { addPlanCommands } from "./commands/plan.ts";
import { addPushAndPull } from "./commands/push-pull.ts";
import { addRegroupCommands } from "./commands/regroup.ts";
import { addRuleCommands } from "./commands/rules.ts";
import { addShowCommand } from "./commands/show.ts";
import { addSqlCommand } from "./commands/sql.ts";
import { addTableCommands } from "./commands/table.ts";
import { addTrainCommand } from "./commands/train.ts";
import { addTransferCommands } from "./commands/transfer.ts";
import { addUpkeepCommands } from "./commands/upkeep.ts";
import { addViewCommand } from "./commands/view.ts";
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
  program.commandsGroup("In and out:");
  addTransferCommands(program);
  addPushAndPull(program);
  addCheckCommand(program);
  program.commandsGroup("Train:");
  addTrainCommand(program);
  addCheckoutCommand(program);
  addPrepareCommand(program);
  addCacheCommands(program);
  program.commandsGroup("Look:");
  addHistoryCommands(program);
  addShowCommand(program);
  addDiffCommand(program);
  addAuditCommand(program);
  addViewCommand(program);
  addSqlCommand(program);
  addFrameCommand(program);
  program.commandsGroup("Edit:");
  addLabelCommand(program);
  addEditCommands(program);
  addFeatureCommands(program);
  addRuleCommands(program);
  addDatasetFileCommands(program);
  addRegroupCommands(program);
  program.commandsGroup("Import on many machines:");
  addPlanCommands(program);
  program.commandsGroup("Upkeep:");
  addUpkeepCommands(program);
  addAllowLockCommand(program);
  program.commandsGroup("Any file or table:");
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
