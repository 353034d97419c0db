import { episodeAt, episodesNamed, type WorkOptions } from "@reelhouse/lerobot-folder/model";
import { type Labels, type LabelValue, sameLabel, typeOfValue } from "../layout/labels.ts";
import type { PublishOptions } from "../options.ts";
import type { Draft } from "../publish/draft.ts";
import type { NoChange } from "../publish/publish.ts";
import { readLabels } from "../read/labels.ts";
import { settled } from "../read/subset.ts";
import { withLabelPatch } from "../version/labels.ts";
import type { OpenedVersion } from "../version/opened.ts";
import type { Outcome } from "../version/outcome.ts";
import type { Ref } from "../version/version.ts";
import { withoutEpisodes } from "./delete.ts";
import { beginEdit, draftOf, publishEdit } from "./edit.ts";
import { checkEdits, type EpisodeEdit } from "./episode-edit.ts";
import { describeChanges, labelledDraft, labelledSchema } from "./label.ts";
import { checkLabelNames, labelOfInput, typesInUse } from "./label-values.ts";
import { withTasks } from "./relabel.ts";
import { editsFor } from "./stale-edits.ts";
import { keptRange, withCuts } from "./trim.ts";

type Placed = EpisodeEdit & { readonly number: number };

/** The labels that would change, by episode number. A new label's first value gives it its type. */
function labelPatches(parent: OpenedVersion, held: readonly Labels[], edits: readonly Placed[]) {
  const labels = edits.filter((edit) => edit.kind === "label");
  const set = labels.filter(({ value }) => value !== null);
  checkLabelNames(new Set(set.map(({ name }) => name)), parent);
  const types = typesInUse(parent, held);
  // Beside text, a typed word that looks like a number is text too, whichever comes first.
  for (const { name, value } of set) {
    const isText = typeof labelOfInput(name, value ?? "", undefined) === "string";
    if (isText && !types.has(name)) types.set(name, "text");
  }
  const patches = new Map<number, Map<string, LabelValue | null>>();
  for (const { number, name, value: input } of labels) {
    const value = input === null ? null : labelOfInput(name, input, types.get(name));
    if (value !== null && !types.has(name)) types.set(name, typeOfValue(value));
    if (sameLabel(held[number]?.get(name), value)) continue;
    patches.set(number, (patches.get(number) ?? new Map()).set(name, value));
  }
  return patches;
}

async function planEdits(
  parent: OpenedVersion,
  all: readonly Placed[],
  work: WorkOptions,
): Promise<Draft | NoChange> {
  const doomed = new Set(all.flatMap(({ kind, number }) => (kind === "delete" ? [number] : [])));
  const edits = all.filter(({ number }) => !doomed.has(number));
  const held = [...(await readLabels(parent)).values()];
  const patches = labelPatches(parent, held, edits);
  const labelling = patches.size > 0 ? describeChanges(patches) : undefined;

  const before = await parent.content();
  const cuts = edits.flatMap((edit) => {
    if (edit.kind !== "trim") return [];
    const episode = episodeAt(before.episodes, edit.number);
    const range = keptRange(episode, edit.number, edit);
    return range.end - range.start < episode.length
      ? [{ number: edit.number, episode, range }]
      : [];
  });
  const cut = cuts.length > 0 ? await withCuts(before, cuts, work) : undefined;
  const tasks = edits.flatMap((edit) =>
    edit.kind === "task" ? [[edit.number, edit.task] as const] : [],
  );
  const { content, change: relabelling } = await withTasks(cut?.content ?? before, new Map(tasks));
  const deleting = doomed.size > 0 ? `deleted ${episodesNamed([...doomed])}` : undefined;
  const change = [deleting, cut?.change, relabelling, labelling].filter(Boolean).join("; ");
  if (change === "") return { unchanged: "the episodes are like that already" };
  if (change === labelling) return labelledDraft(parent, held, patches, [], change);

  const labelled = {
    ...content,
    episodeSchema: labelledSchema(parent, held, patches),
    episodes: content.episodes.map((episode, at) => withLabelPatch(episode, patches.get(at))),
  };
  const result = deleting ? withoutEpisodes(labelled, [...doomed], parent.ref) : settled(labelled);
  return { ...(await draftOf(parent, await result, change)), warnings: cut?.warnings ?? [] };
}

/** Publishes trims, tasks, labels and deletes as one version. A delete outweighs the others. */
export async function editEpisodes(
  ref: Ref,
  edits: readonly EpisodeEdit[],
  options: PublishOptions,
): Promise<Outcome> {
  checkEdits(edits);
  const editing = await beginEdit(ref, options);
  return publishEdit(editing, "edit", options, async (parent) =>
    planEdits(parent, await editsFor(parent, edits, editing.seen), options),
  );
}
