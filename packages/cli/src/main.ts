#!/usr/bin/env node
import { CommanderError } from "commander";
import { reportFailure } from "./invocation.ts";
import { createProgram } from "./program.ts";

const json = process.argv.includes("--json");

process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  // A reader such as `head` has seen enough.
  if (error.code !== "EPIPE") reportFailure(error, json);
});
process.on("uncaughtException", (error) => {
  reportFailure(error, json);
  process.exit();
});

try {
  await createProgram().parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else reportFailure(error, json);
}
