import { constants, getPriority, setPriority } from "node:os";
import type { WatchFolderOptions } from "@reelhouse/lerobot";
import type { Command } from "commander";
import { outcomeJson, outcomeText, ruleLines, withWarehouse } from "./dataset-command.ts";

/** Runs `append --watch`: a line for each version, until Ctrl-C. */
export function watchFolder(
  command: Command,
  source: string,
  dataset: string,
  options: Omit<WatchFolderOptions, "signal">,
): Promise<void> {
  // A recorder that waits for the CPU drops frames.
  setPriority(Math.max(getPriority(), constants.priority.PRIORITY_BELOW_NORMAL));
  const { dryRun } = options;
  return withWarehouse(command, (warehouse, { signal, onProgress, printLine, warn }) =>
    warehouse.watchFolder(source, dataset, {
      ...options,
      signal,
      onProgress,
      onWarning: warn,
      onAppended: (outcome) =>
        printLine(outcomeJson(outcome, dryRun), () => [
          outcomeText(outcome, dryRun),
          ...ruleLines(outcome, dryRun),
        ]),
    }),
  );
}
