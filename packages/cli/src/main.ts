#!/usr/bin/env node
import { CommanderError, Option } from "commander";
import { reportFailure, reportOutputFailure } from "./invocation.ts";
import { PIPED, pipedArguments } from "./piped.ts";
import { createProgram } from "./program.ts";

const args = process.argv[2] === PIPED ? await pipedArguments() : process.argv.slice(2);
const json = args.find((arg) => arg === "--json" || arg === "--") === "--json";

process.stdout.on("error", (error) => reportOutputFailure(error, json));
// There is nowhere left to say so, and the exit code tells how the work went.
process.stderr.on("error", () => {});
process.on("uncaughtException", (error) => {
  reportFailure(error, json);
  process.exit();
});

/**
 * By default V8 optimises hundreds of the Parquet codec's functions that a command has all but
 * finished with, which is a third of a short command's work. With this it waits for the hot ones.
 */
function deferWasmOptimisation(): void {
  process.getBuiltinModule("node:v8").setFlagsFromString("--wasm-tiering-budget=50000000");
}

try {
  await createProgram()
    .addOption(new Option(PIPED).hideHelp())
    .hook("preAction", deferWasmOptimisation)
    .parseAsync(args, { from: "user" });
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else reportFailure(error, json);
}
