import { constants } from "node:os";
import { ReelhouseError } from "@reelhouse/io";
import { type Command, CommanderError } from "commander";
import { condense, formatNotice, type Notice } from "./terminal/notice.ts";
import { type Progress, ProgressBar, ProgressLines } from "./terminal/progress.ts";
import { formatJson, printable } from "./terminal/text.ts";

/** What one run of a command is given. */
export interface Invocation {
  readonly json: boolean;
  /** A folder or `s3://bucket/prefix`. */
  readonly warehouse: string;
  /** Aborts on Ctrl-C, so that the command can clean up. A second Ctrl-C ends the process. */
  readonly signal: AbortSignal;
  readonly onProgress: (progress: Progress) => void;
  /** Warnings that are given together are joined by kind, except with `--json`. */
  readonly warn: (warnings: Notice | readonly Notice[]) => void;
  /** Prints the result: `value` with `--json`, else the lines, with control characters escaped. */
  readonly print: (value: unknown, lines: () => readonly string[]) => void;
  /** The same for one of many results: its JSON takes one line. */
  readonly printLine: Invocation["print"];
}

const STOP_SIGNALS = ["SIGINT", "SIGTERM"] as const;

function noticeOf(error: unknown): Notice {
  if (error instanceof ReelhouseError) return error;
  return {
    code: "INTERNAL",
    message: error instanceof Error ? error.message : String(error),
    hint: "this is a fault in Reelhouse; please report it with the output of a run with REELHOUSE_DEBUG=1",
  };
}

/** Prints a failure without a stack trace, and sets the exit code. */
export function reportFailure(error: unknown, json: boolean): void {
  process.stderr.write(formatNotice("error", noticeOf(error), json));
  if (process.env.REELHOUSE_DEBUG) console.error(error);
  process.exitCode = 1;
}

const changingCommands = new WeakSet<Command>();
let changeIsMade = false;

/** Marks a command whose result is a change to the warehouse, of which its output only tells. */
export function changing(command: Command): Command {
  changingCommands.add(command);
  return command;
}

/** A script that saw a failure would make the change again, so once that stands it is a warning. */
export function reportOutputFailure(error: NodeJS.ErrnoException, json: boolean): void {
  // A reader such as `head` has seen enough.
  if (error.code === "EPIPE") return;
  const notice = {
    code: "OUTPUT_FAILED",
    message: `${changeIsMade ? "the work is done, but its report" : "the output"} could not be written: ${error.message}`,
    hint: changeIsMade ? "do not repeat the command" : "send the output somewhere that has room",
  };
  process.stderr.write(formatNotice(changeIsMade ? "warning" : "error", notice, json));
  if (!changeIsMade) process.exitCode = 1;
}

/** Runs a command's work with progress, signals and error reporting around it. */
export async function invoke(
  command: Command,
  work: (invocation: Invocation) => Promise<void>,
): Promise<void> {
  const {
    json = false,
    piped,
    warehouse,
  } = command.optsWithGlobals<{
    json?: true;
    piped?: true;
    warehouse?: string;
  }>();
  const bar = piped ? new ProgressLines(process.stderr) : new ProgressBar(process.stderr);
  const controller = new AbortController();
  let stoppedBy: (typeof STOP_SIGNALS)[number] | undefined;
  for (const name of STOP_SIGNALS) {
    process.once(name, () => {
      stoppedBy = name;
      controller.abort();
    });
  }
  const printer =
    (indent: number): Invocation["print"] =>
    (value, lines) => {
      bar.clear();
      changeIsMade = changingCommands.has(command) && !command.opts().dryRun;
      // The caller reads one stream, where this takes its turn among warnings and progress.
      if (piped) return void process.stderr.write(`${formatJson({ result: value }, 0)}\n`);
      const shown = json ? [formatJson(value, indent)] : lines().map(printable);
      process.stdout.write(shown.map((line) => `${line}\n`).join(""));
    };
  try {
    await work({
      json,
      warehouse: warehouse ?? (process.env.REELHOUSE_WAREHOUSE || "./warehouse"),
      signal: controller.signal,
      onProgress: (progress) => bar.update(progress),
      warn(given) {
        bar.clear();
        const warnings = [given].flat();
        for (const warning of json ? warnings : condense(warnings)) {
          process.stderr.write(formatNotice("warning", warning, json));
        }
      },
      print: printer(2),
      printLine: printer(0),
    });
  } catch (error) {
    bar.clear();
    if (error instanceof CommanderError) throw error;
    if (!stoppedBy) return reportFailure(error, json);
    const notice = { code: "INTERRUPTED", message: "interrupted before the work was done" };
    process.stderr.write(formatNotice("error", notice, json));
    process.exitCode = 128 + constants.signals[stoppedBy];
  } finally {
    bar.clear();
  }
}

/** Adds examples to a command's help. Each is a command line without `reelhouse`. */
export function withExamples(command: Command, ...examples: string[]): Command {
  const lines = examples.map((example) => `  reelhouse ${example}`);
  return command.addHelpText("after", `\nExamples:\n${lines.join("\n")}`);
}
