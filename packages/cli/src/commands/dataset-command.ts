import { counted } from "@reelhouse/io/words";
import type {
  DatasetVersion,
  EpisodeSelection,
  Outcome,
  PublishOptions,
  Warehouse,
} from "@reelhouse/lerobot";
import type { Command } from "commander";
import { episodeList } from "../arguments.ts";
import { changing, type Invocation, invoke } from "../invocation.ts";

export const REF = "a dataset, or dataset@ and a sequence number, name, branch or version id";
export const SOURCE = "a LeRobot folder, s3://bucket/prefix or hf://datasets/owner/name[@revision]";

/** Runs a command's work on the warehouse that the user chose. */
export function withWarehouse(
  command: Command,
  work: (warehouse: Warehouse, invocation: Invocation) => Promise<void>,
): Promise<void> {
  return invoke(command, async (invocation) => {
    const { openWarehouse } = await import("@reelhouse/lerobot");
    await work(await openWarehouse(invocation.warehouse), invocation);
  });
}

export function versionJson(version: DatasetVersion) {
  return {
    dataset: version.dataset,
    version_id: version.id,
    version_sequence: version.sequence,
    parent_version_id: version.parentId ?? null,
    second_parent_version_id: version.secondParentId ?? null,
    frames_snapshot_id: version.framesSnapshotId,
    total_episodes: version.totalEpisodes,
    total_frames: version.totalFrames,
    branch: version.branch,
    names: version.names,
    published_at: version.publishedAt.toISOString(),
    operation: version.operation,
    change: version.change,
    message: version.message ?? null,
  };
}

export const refOf = ({ dataset, sequence }: DatasetVersion) => `${dataset}@${sequence}`;

export function totalsText({
  totalEpisodes,
  totalFrames,
}: Pick<Outcome, "totalEpisodes" | "totalFrames">) {
  return `${counted(totalEpisodes, "episode")}, ${counted(totalFrames, "frame")}`;
}

const NO_VERSION = {
  version_id: null,
  version_sequence: null,
  parent_version_id: null,
  second_parent_version_id: null,
  frames_snapshot_id: null,
};

function touchedJson(episodes: NonNullable<Outcome["episodes"]>) {
  return episodes.map(({ episodeIndex, episodeId, action, part, labels, source }) => ({
    episode_index: episodeIndex,
    episode_id: episodeId ?? null,
    action,
    ...(part !== undefined && { part }),
    ...(labels && { labels }),
    ...(source && { source: source.name, source_episode_index: source.episodeIndex }),
  }));
}

/** The new version, or the head that stays. A dry run has no version yet, and its parent is the head. */
export function outcomeJson(outcome: Outcome, dryRun = false) {
  const { version, published, change, totalEpisodes, totalFrames, warnings } = outcome;
  const planned = { ...NO_VERSION, parent_version_id: version?.id ?? null };
  return {
    ...(version && !dryRun ? versionJson(version) : planned),
    total_episodes: totalEpisodes,
    total_frames: totalFrames,
    published,
    dry_run: dryRun,
    change,
    warnings,
    ...(outcome.rulesApplied && { rules_applied: outcome.rulesApplied }),
    ...(outcome.episodes && { episodes: touchedJson(outcome.episodes) }),
  };
}

export function outcomeText(outcome: Outcome, dryRun = false): string {
  const { version, change } = outcome;
  const totals = totalsText(outcome);
  if (dryRun || !version) return `dry run, nothing published: ${change} (${totals})`;
  if (!outcome.published) return `nothing to publish: ${change}; ${refOf(version)} stays the head`;
  const branch = version.branch === "main" ? "" : ` on ${version.branch}`;
  const names = version.names.length > 0 ? ` as ${version.names.join(", ")}` : "";
  return `published ${refOf(version)}${branch}${names}: ${change} (${totals})`;
}

export function ruleLines({ rulesApplied = [] }: Outcome, dryRun = false): string[] {
  const verb = dryRun ? "would apply" : "applied";
  return rulesApplied.map(({ number, description }) => `${verb} rule ${number}: ${description}`);
}

/** Adds the options that every publishing command takes. */
export function publishing(command: Command): Command {
  return changing(command)
    .option("-m, --message <text>", "a note for the log")
    .option("--tag <name>", "a name for the new version")
    .option("--force", "let --tag move a name that another version has")
    .option("--branch <name>", "the branch to publish on; a new one starts at the given ref")
    .option("--dry-run", "check everything and say what would change, but write nothing");
}

/** Runs a publishing command, and prints what came of it. */
export function publish(
  command: Command,
  work: (warehouse: Warehouse, options: PublishOptions) => Promise<Outcome | Outcome[]>,
): Promise<void> {
  return withWarehouse(command, async (warehouse, { signal, onProgress, warn, print }) => {
    const { message, tag, force, branch, dryRun } = command.opts<PublishOptions>();
    const result = await work(warehouse, {
      message,
      tag,
      force,
      branch,
      dryRun,
      signal,
      onProgress,
    });
    const outcomes = [result].flat();
    warn(outcomes.flatMap(({ warnings }) => warnings));
    const json = outcomes.map((outcome) => outcomeJson(outcome, dryRun));
    print(Array.isArray(result) ? json : json[0], () =>
      outcomes.flatMap((outcome) => [outcomeText(outcome, dryRun), ...ruleLines(outcome, dryRun)]),
    );
  });
}

/** Adds the options that choose episodes. `relabel` needs `--task` for the new text. */
export function selecting(
  command: Command,
  taskFlag: "--task" | "--from-task" = "--task",
): Command {
  return command
    .option("--episodes <list>", "episodes by number, such as 0,2-5", episodeList)
    .option(`${taskFlag} <text>`, "the episodes that have this task or annotation")
    .option("--where <sql>", "the episodes that meet a condition, such as 'length < 30'");
}

export function selectionOf(command: Command, required: boolean): EpisodeSelection {
  const options = command.opts<{
    episodes?: number[];
    task?: string;
    fromTask?: string;
    where?: string;
  }>();
  const relabels = command.options.some(({ long }) => long === "--from-task");
  const { episodes, where } = options;
  const withTask = relabels ? options.fromTask : options.task;
  if (required && [episodes, withTask, where].every((part) => part === undefined)) {
    command.error(
      `error: choose the episodes with --episodes, ${relabels ? "--from-task" : "--task"} or --where`,
    );
  }
  return { episodes, withTask, where };
}
