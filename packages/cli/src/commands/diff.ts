import { counted } from "@reelhouse/io/words";
import type { EpisodeChange, EpisodeSummary, VersionDiff } from "@reelhouse/lerobot";
import type { Command } from "commander";
import { withExamples } from "../invocation.ts";
import { REF, refOf, totalsText, versionJson, withWarehouse } from "./dataset-command.ts";
import { labelText } from "./label-values.ts";

const quoted = (texts: readonly string[]) => texts.map((text) => JSON.stringify(text)).join(", ");

const episodeText = ({ episode, length, tasks }: EpisodeSummary) =>
  `episode ${episode}: ${counted(length, "frame")}, ${quoted(tasks)}`;

function changeText({
  before,
  after,
  trimmed,
  relabelled,
  newVideo,
  newValues,
  labels,
}: EpisodeChange): string {
  const cut = trimmed && trimmed.start >= 0 && trimmed.end <= before.length;
  const what = [
    trimmed &&
      `${cut ? `trimmed to ${trimmed.start}:${trimmed.end}` : "trimmed differently"}, from ${before.length} to ${counted(after.length, "frame")}`,
    relabelled && `relabelled from ${quoted(before.tasks)} to ${quoted(after.tasks)}`,
    newVideo.length > 0 && `new video for ${newVideo.join(", ")}`,
    newValues.length > 0 && `new values for ${newValues.join(", ")}`,
    ...labels.map(
      (label) => `${label.name} ${labelText(label.before)} -> ${labelText(label.after)}`,
    ),
  ];
  const was = before.episode === after.episode ? "" : ` (was ${before.episode})`;
  return `episode ${after.episode}${was}: ${what.filter(Boolean).join("; ")}`;
}

function featureText({
  name,
  properties,
  episodes,
}: VersionDiff["featureChanges"][number]): string {
  const what = properties.map(
    ({ key, before, after }) => `${key} ${JSON.stringify(before)} -> ${JSON.stringify(after)}`,
  );
  if (episodes.length > 0) what.push(`other values in ${counted(episodes.length, "episode")}`);
  return `feature ${name}: ${what.join("; ")}`;
}

function lines({
  from,
  to,
  episodes,
  features,
  featureChanges,
  labels,
  rules,
  tasks,
  files,
  info,
  statsChanged,
}: VersionDiff): string[] {
  const marked = (noun: string, changes: Partial<VersionDiff["files"]>) => [
    ...(changes.removed ?? []).map((name) => `- ${noun} ${name}`),
    ...(changes.added ?? []).map((name) => `+ ${noun} ${name}`),
    ...(changes.changed ?? []).map((name) => `~ ${noun} ${name}`),
  ];
  const each = (texts: readonly string[]) => texts.map((text) => JSON.stringify(text));
  const changes = [
    ...episodes.removed.map((episode) => `- ${episodeText(episode)}`),
    ...episodes.added.map((episode) => `+ ${episodeText(episode)}`),
    ...episodes.changed.map((change) => `~ ${changeText(change)}`),
    ...(episodes.reordered ? ["~ the order of the episodes"] : []),
    ...marked("feature", { ...features, changed: [] }),
    ...features.renamed.map((pair) => `~ feature ${pair.from} renamed to ${pair.to}`),
    ...featureChanges.map((change) => `~ ${featureText(change)}`),
    ...marked("label", labels),
    ...marked("rule:", rules),
    ...marked("task", { added: each(tasks.added), removed: each(tasks.removed) }),
    ...marked("file", files),
    ...marked("info.json:", { changed: info }),
    ...(statsChanged ? ["~ statistics"] : []),
  ];
  return [
    `${refOf(from)} (${totalsText(from)}) -> ${refOf(to)} (${totalsText(to)})`,
    ...changes,
    changes.length > 0 ? `${counted(episodes.unchanged, "episode")} unchanged` : "no difference",
  ];
}

function toJson({ from, to, episodes, featureChanges, statsChanged, ...rest }: VersionDiff) {
  const summary = ({ id, episode, length, tasks }: EpisodeSummary) => ({
    episode_id: id,
    episode_index: episode,
    length,
    tasks,
  });
  const changed = episodes.changed.map(
    ({ before, after, trimmed, relabelled, newVideo, newValues, otherValues, labels }) => ({
      before: summary(before),
      after: summary(after),
      trimmed: trimmed ?? null,
      relabelled,
      new_video: newVideo,
      new_values: newValues,
      other_values: otherValues,
      labels,
    }),
  );
  return {
    from: versionJson(from),
    to: versionJson(to),
    episodes: {
      ...episodes,
      added: episodes.added.map(summary),
      removed: episodes.removed.map(summary),
      changed,
    },
    ...rest,
    feature_changes: featureChanges,
    stats_changed: statsChanged,
  };
}

export function addDiffCommand(program: Command): void {
  const command = program
    .command("diff")
    .description("compare two versions; episodes are matched by identity, not by number")
    .argument("<from>", REF)
    .argument("<to>", "another ref, of the same dataset or not")
    .action((from: string, to: string) =>
      withWarehouse(command, async (warehouse, { print }) => {
        const diff = await warehouse.diff(from, to);
        print(toJson(diff), () => lines(diff));
      }),
    );
  withExamples(command, "diff pick-place@1 pick-place", "diff pick-place@main pick-place@curated");
}
