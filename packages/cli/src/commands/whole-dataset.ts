import { byteSize, counted } from "@reelhouse/io/words";
import type { RemoveOptions, RenameOptions } from "@reelhouse/lerobot";
import type { Command } from "commander";
import { changing, withExamples } from "../invocation.ts";
import { withWarehouse } from "./dataset-command.ts";

export function addRename(program: Command): void {
  const command = program
    .command("rename")
    .description("give a dataset another name, with all its versions")
    .argument("<dataset>", "the dataset's name")
    .argument("<name>", "a name that no dataset or table has")
    .option("--dry-run", "check that it can have the name, but change nothing")
    .action((dataset: string, name: string, { dryRun = false }: RenameOptions) =>
      withWarehouse(command, async (warehouse, { signal, onProgress, print }) => {
        const outcome = await warehouse.rename(dataset, name, { dryRun, signal, onProgress });
        const versions = counted(outcome.versions, "version");
        print({ ...outcome, dry_run: dryRun }, () => [
          `${dryRun ? "would rename" : "renamed"} ${dataset} to ${name}, with ${versions}`,
        ]);
      }),
    );
  withExamples(changing(command), "rename pick-place pick-cube");
}

export function addRemove(program: Command): void {
  const command = program
    .command("remove")
    .description("delete a dataset with all its versions, for good")
    .argument("<dataset>", "the dataset's name")
    .option("--force", "really delete it")
    .option("--dry-run", "say what would be freed, but delete nothing")
    .action((dataset: string, { force, dryRun = false }: RemoveOptions) =>
      withWarehouse(command, async (warehouse, { signal, onProgress, print }) => {
        const outcome = await warehouse.remove(dataset, { force, dryRun, signal, onProgress });
        const [removed, freed] = dryRun ? ["would remove", "free"] : ["removed", "freed"];
        const versions =
          outcome.versions > 0 ? ` with ${counted(outcome.versions, "version")}` : "";
        print({ ...outcome, dry_run: dryRun }, () => [
          `${removed} ${dataset}${versions}, and ${freed} ${byteSize(outcome.bytes)}`,
        ]);
      }),
    );
  withExamples(changing(command), "remove pick-place --dry-run", "remove pick-place --force");
}
