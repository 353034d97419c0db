import { byteSize, counted, some } from "@reelhouse/io/words";
import type { PlanOptions, PlanProgress, StagedTask } from "@reelhouse/lerobot";
import { type Command, InvalidArgumentError } from "commander";
import { episodeList } from "../arguments.ts";
import { changing, withExamples } from "../invocation.ts";
import { columns, localTime } from "../terminal/text.ts";
import { publish, SOURCE, totalsText, withWarehouse } from "./dataset-command.ts";
import { changedOption } from "./transfer.ts";

const PLAN = "a plan, as `reelhouse plan` printed it: dataset@id";
const EXAMPLE = "pick-place@$PLAN";
const SIZE_UNITS = ["", "k", "m", "g", "t"];

/** `256MB`, `1GiB` or `4096`, in bytes. */
function size(text: string): number {
  const [, amount, unit = "", binary] = /^(\d+(?:\.\d+)?) ?(?:([kmgt])(i?))?b?$/i.exec(text) ?? [];
  const bytes = Math.round(
    Number(amount) * (binary ? 1024 : 1000) ** SIZE_UNITS.indexOf(unit.toLowerCase()),
  );
  if (Number.isSafeInteger(bytes) && bytes > 0) return bytes;
  throw new InvalidArgumentError("Give a size such as 256MB or 1GiB.");
}

function planJson(plan: PlanProgress) {
  return {
    plan: plan.ref,
    branch: plan.branch,
    created_at: plan.createdAt.toISOString(),
    sources: plan.sources,
    tasks: plan.tasks,
    missing: plan.missing,
    bytes: plan.bytes,
    change: plan.change,
    total_episodes: plan.totalEpisodes,
    total_frames: plan.totalFrames,
  };
}

function planLines(plan: PlanProgress): string[] {
  const { ref, tasks, bytes } = plan;
  const range = tasks > 1 ? `0-${tasks - 1}` : "0";
  return [
    `planned ${ref}: ${counted(tasks, "task")}, ${byteSize(bytes)} to copy (${totalsText(plan)})`,
    ...(tasks > 0 ? [`  on any machines, in any parts: reelhouse stage ${ref} ${range}`] : []),
    `  then: reelhouse commit ${ref}`,
  ];
}

function addPlan(program: Command): void {
  const command = program
    .command("plan")
    .description("check folders, and cut their import into tasks that can run anywhere")
    .usage("[options] <source...> <dataset>")
    .argument("<source...>", `${SOURCE}; and last, the dataset's name`)
    .option("--append", "add the new episodes to the dataset, where an import replaces its own")
    .option("--restore", "with --append, also add the episodes that were deleted from the dataset")
    .addOption(changedOption())
    .option("--salvage", "keep the episodes that can be proved whole in damaged folders")
    .option("--branch <name>", "the branch to publish on; a new one starts at the given ref")
    .option(
      "--task-size <size>",
      "the most video in a task, unless one MP4 is larger (default: 256MiB)",
      size,
    );
  command.action((names: string[], flags: PlanOptions & { taskSize?: number }) => {
    const [sources, dataset] = [names.slice(0, -1), names.at(-1) ?? ""];
    if (sources.length === 0) command.error("error: missing required argument 'dataset'");
    if (flags.restore && !flags.append) command.error("error: --restore needs --append");
    return withWarehouse(command, async (warehouse, { signal, onProgress, warn, print }) => {
      const { taskSize, ...others } = flags;
      const options = { ...others, taskBytes: taskSize, signal, onProgress };
      const plan = await warehouse.plan(sources, dataset, options);
      warn(plan.warnings);
      print({ ...planJson(plan), warnings: plan.warnings }, () => planLines(plan));
    });
  });
  withExamples(
    changing(command),
    "plan s3://lab/huge pick-place --warehouse s3://lab/warehouse",
    "plan /mnt/robots/* pick-place --append",
  );
}

function addStage(program: Command): void {
  const command = program
    .command("stage")
    .description("run tasks of a plan; a task that has been staged is not run again")
    .argument("<plan>", PLAN)
    .argument("<tasks>", "tasks by number, such as 3 or 0,2-5", (text) => episodeList(text));
  command.action((plan: string, tasks: number[]) =>
    withWarehouse(command, async (warehouse, { signal, onProgress, print }) => {
      const staged: StagedTask[] = [];
      for (const task of tasks)
        staged.push(await warehouse.stage(plan, task, { signal, onProgress }));
      print(staged, () =>
        staged.map(({ task, written, bytes }) =>
          written ? `staged task ${task} (${byteSize(bytes)})` : `task ${task} was staged already`,
        ),
      );
    }),
  );
  withExamples(changing(command), `stage ${EXAMPLE} 3`, `stage ${EXAMPLE} 0-99`);
}

function addCommit(program: Command): void {
  const command = program
    .command("commit")
    .description("publish a plan's staged tasks as one version, or say which are missing")
    .argument("<plan>", PLAN)
    .option("-m, --message <text>", "a note for the log")
    .option("--tag <name>", "a name for the new version")
    .option(
      "--force",
      "import although the branch has changed since the plan was made, and let --tag move a name",
    )
    .option("--dry-run", "check everything and say what would change, but write nothing");
  command.action((plan: string) =>
    publish(command, (warehouse, { branch: _, ...options }) => warehouse.commit(plan, options)),
  );
  withExamples(command, `commit ${EXAMPLE} --tag full`);
}

function addPlans(program: Command): void {
  const command = program
    .command("plans")
    .description("list a dataset's open plans, and how far each has come")
    .argument("<dataset>", "the dataset's name");
  command.action((dataset: string) =>
    withWarehouse(command, async (warehouse, { print }) => {
      const plans = await warehouse.plans(dataset);
      const rows = plans.map(({ ref, branch, createdAt, tasks, missing, sources }) => [
        ref,
        branch,
        localTime(createdAt),
        `${tasks - missing.length} of ${tasks}`,
        some(sources, 1),
      ]);
      print(plans.map(planJson), () =>
        rows.length > 0
          ? columns([["plan", "branch", "made", "staged", "source"], ...rows])
          : [`${dataset} has no open plan`],
      );
    }),
  );
  withExamples(command, "plans pick-place");
}

function addAbandon(program: Command): void {
  const command = program
    .command("abandon")
    .description("end a plan without publishing it, and delete what its tasks have written")
    .argument("<plan>", PLAN);
  command.action((plan: string) =>
    withWarehouse(command, async (warehouse, { print }) => {
      await warehouse.abandon(plan);
      print({ plan, abandoned: true }, () => [`abandoned ${plan}`]);
    }),
  );
  withExamples(changing(command), `abandon ${EXAMPLE}`);
}

export function addPlanCommands(program: Command): void {
  for (const add of [addPlan, addStage, addCommit, addPlans, addAbandon]) add(program);
}
