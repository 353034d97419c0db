import type { DatasetVersion } from "@reelhouse/lerobot";
import type { Command } from "commander";
import { positiveNumber } from "../arguments.ts";
import { changing, withExamples } from "../invocation.ts";
import { columns, localTime } from "../terminal/text.ts";
import { REF, refOf, versionJson, withWarehouse } from "./dataset-command.ts";

function addList(program: Command): void {
  const command = program
    .command("list")
    .description("list the datasets of the warehouse")
    .action(() =>
      withWarehouse(command, async (warehouse, { print, warn }) => {
        const listed = await warehouse.list();
        const unreadable = listed.flatMap(({ name, error }) => (error ? { name, error } : []));
        const datasets = listed.flatMap(({ heads: [head, ...others], versions }) =>
          head ? [{ head, versions, branches: [head, ...others].map(({ branch }) => branch) }] : [],
        );
        const json = datasets.map(({ head, ...rest }) => ({
          name: head.dataset,
          ...versionJson(head),
          ...rest,
        }));
        const rows = datasets.map(({ head, versions, branches }) => {
          const { dataset, totalEpisodes, totalFrames, publishedAt } = head;
          return [
            dataset,
            totalEpisodes,
            totalFrames,
            versions,
            branches.join(", "),
            localTime(publishedAt),
          ];
        });
        const header = ["DATASET", "EPISODES", "FRAMES", "VERSIONS", "BRANCHES", "UPDATED"];
        const none = `no dataset in ${warehouse.location}; \`reelhouse import\` makes one`;
        rows.push(...unreadable.map(({ name }) => [name, "", "", "", "", "unreadable"]));
        print([...json, ...unreadable], () =>
          rows.length > 0 ? columns([header, ...rows]) : [none],
        );
        for (const { error } of unreadable) warn(error);
      }),
    );
  withExamples(command, "list", "list --warehouse s3://robots/warehouse");
}

function logLines(versions: readonly DatasetVersion[], all: readonly DatasetVersion[]): string[] {
  const branched = versions.some(({ branch }) => branch !== "main");
  const sequences = new Map(all.map(({ id, sequence }) => [id, sequence]));
  const rows = versions.map((version) => {
    const { names, message, parentId, secondParentId } = version;
    const parents = [parentId, secondParentId].map((id = "") => sequences.get(id) ?? "dropped");
    const change = secondParentId
      ? `${version.change} (parents ${parents.join(" and ")})`
      : version.change;
    const notes = `${names.length > 0 ? ` [${names.join(", ")}]` : ""}${message ? `: ${message}` : ""}`;
    const branch = branched ? [version.branch] : [];
    return [
      version.sequence,
      ...branch,
      localTime(version.publishedAt),
      version.totalEpisodes,
      version.totalFrames,
      change + notes,
    ];
  });
  return columns([
    ["VERSION", ...(branched ? ["BRANCH"] : []), "PUBLISHED", "EPISODES", "FRAMES", "CHANGE"],
    ...rows,
  ]);
}

function addLog(program: Command): void {
  const command = program
    .command("log")
    .description("list a dataset's versions and what each did, newest first")
    .argument("<dataset>", "a dataset for all its branches, or a ref for its ancestry")
    .option("-n, --limit <count>", "only the newest so many", positiveNumber)
    .action((dataset: string, { limit }: { limit?: number }) =>
      withWarehouse(command, async (warehouse, { print }) => {
        const all = await warehouse.log(dataset);
        const versions = all.slice(0, limit);
        print(versions.map(versionJson), () => logLines(versions, all));
      }),
    );
  withExamples(command, "log pick-place", "log pick-place@curated -n 5");
}

function addTag(program: Command): void {
  const command = program
    .command("tag")
    .description("name a version, which also keeps it from gc")
    .argument("<ref>", REF)
    .argument("<name>", "letters, digits and . _ - /; not a number")
    .option("--force", "move the name if another version has it")
    .option("--delete", "remove the name instead")
    .action((ref: string, name: string, flags: { force?: true; delete?: true }) =>
      withWarehouse(command, async (warehouse, { print }) => {
        if (flags.delete) {
          await warehouse.untag(ref, name);
          return print({ removed: name }, () => [`removed the name ${name}`]);
        }
        const version = await warehouse.tag(ref, name, { force: flags.force });
        print(versionJson(version), () => [`${version.dataset}@${name} is now ${refOf(version)}`]);
      }),
    );
  withExamples(changing(command), "tag pick-place@3 paper", "tag pick-place paper --delete");
}

export function addHistoryCommands(program: Command): void {
  addList(program);
  addLog(program);
  addTag(program);
}
