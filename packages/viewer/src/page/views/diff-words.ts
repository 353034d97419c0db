import { counted } from "@reelhouse/io/words";
import type { EpisodeChange, EpisodeSummary, LabelChange } from "@reelhouse/lerobot";
import type { Diff } from "../../messages.ts";
import { cameraLabel, frameRange, grouped } from "../format.ts";

export type Kind = "added" | "removed" | "changed";

export const tasksOf = ({ tasks }: EpisodeSummary) => tasks.join(" → ");

/** Between two trims of one take, frames may both come and go. */
function trimNote({ before, after, trimmed }: EpisodeChange): string | undefined {
  if (!trimmed) return undefined;
  const shared = Math.max(Math.min(trimmed.end, before.length) - Math.max(trimmed.start, 0), 0);
  const [lost, gained] = [before.length - shared, after.length - shared];
  const had = grouped(before.length);
  if (gained === 0) return `trimmed to ${frameRange(trimmed)} of ${had}`;
  if (lost === 0) return `trimmed frames are back: it had ${had}`;
  return `trimmed differently: it had ${had}, lost ${counted(lost, "frame")} and gained ${grouped(gained)}`;
}

function labelNote({ name, before, after }: LabelChange): string {
  if (after === null) return `no ${name}, was ${before}`;
  return `${name} = ${after}${before === null ? "" : `, was ${before}`}`;
}

export function notesOf(change: EpisodeChange) {
  const { before, after, relabelled, newVideo, newValues, labels } = change;
  return [
    before.episode !== after.episode && `was episode ${before.episode}`,
    trimNote(change),
    relabelled && `the task was “${tasksOf(before)}”`,
    ...labels.map(labelNote),
    newVideo.length > 0 && `new video from ${newVideo.map(cameraLabel).join(", ")}`,
    newValues.length > 0 && `other values of ${newValues.join(", ")}`,
  ];
}

type Other = readonly [subject: string, kind: Kind, text: string];

export function otherChanges(diff: Diff): Other[] {
  const { features, featureChanges, labels, rules, tasks, files, info, episodes } = diff;
  const named = (subject: string, names: Partial<Record<Kind, readonly string[]>>) =>
    (["added", "removed", "changed"] as const).flatMap((kind) =>
      (names[kind] ?? []).map((name): Other => [subject, kind, name]),
    );
  const described = featureChanges
    .filter(({ properties }) => properties.length > 0)
    .map(({ name, properties }) => `${name}: ${properties.map(({ key }) => key).join(", ")}`);
  const renamed = features.renamed.map(({ from, to }) => `${from} → ${to}`);
  return [
    ...named("Feature", { ...features, changed: [...renamed, ...described] }),
    ...named("Label", labels),
    ...named("Rule", rules),
    ...named("Task", tasks),
    ...named("File", files),
    ...named("info.json", { changed: info }),
    ...named("Statistics", { changed: diff.statsChanged ? ["stats.json"] : [] }),
    ...named("Order", { changed: episodes.reordered ? ["episodes stand in another order"] : [] }),
  ];
}
