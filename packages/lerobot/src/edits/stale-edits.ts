import { addTo, hasCode, InvalidInputError } from "@reelhouse/io";
import { diffVersions, type EpisodeChange } from "../query/diff.ts";
import { type MergeConflict, MergeConflictError } from "../version/merge-conflict.ts";
import { OpenedVersion } from "../version/opened.ts";
import type { EpisodeEdit } from "./episode-edit.ts";
import { labelOfInput, shownLabel } from "./label-values.ts";

const CONFLICT_KINDS = { delete: "episode", trim: "frames", task: "task", label: "label" } as const;

/** `made` stands for an edit whose result the head has already. */
type Verdict = "applies" | "made" | { readonly since: string };

const labelled = ({ name, after }: EpisodeChange["labels"][number]) =>
  after === null ? `has lost the label ${name}` : `was labelled ${name}=${shownLabel(after)}`;

/** What an edit comes to, now that its episode has had this change. */
function verdictOf(edit: EpisodeEdit, change: EpisodeChange): Verdict {
  const { trimmed, relabelled, newVideo, labels, before, after } = change;
  const cut = trimmed && `was trimmed from ${before.length} to ${after.length} frames`;
  const task = relabelled && `was given the task ${JSON.stringify(after.tasks[0])}`;
  switch (edit.kind) {
    case "trim":
      if (!cut) return "applies";
      return trimmed.start === edit.start && trimmed.end === edit.end ? "made" : { since: cut };
    case "task":
      return task && after.tasks[0] !== edit.task ? { since: task } : "applies";
    case "label": {
      const label = labels.find(({ name }) => name === edit.name);
      if (!label) return "applies";
      const type = typeof label.after === "string" ? "text" : undefined;
      const value = edit.value === null ? null : labelOfInput(edit.name, edit.value, type);
      return String(value) === String(label.after) ? "applies" : { since: labelled(label) };
    }
    case "delete": {
      const video = newVideo.length > 0 && "was given new video";
      const since = [cut, task, video, ...labels.map(labelled)].filter(Boolean).join(" and ");
      return since ? { since } : "applies";
    }
  }
}

async function openUnlessDropped({ dataset }: OpenedVersion, version: string | number) {
  try {
    return await OpenedVersion.open(dataset, await dataset.resolve(version));
  } catch (error) {
    const dropped = hasCode(error, "VERSION_DROPPED") || (await dataset.graph()).has(`${version}`);
    if (dropped) return undefined;
    throw error;
  }
}

async function numbersById(version: OpenedVersion) {
  return new Map((await version.entries()).map(({ id }, number) => [id, number]));
}

/** Judges the edits that were made on `seen`. `now` has the numbers that the head gives. */
async function judge(seen: OpenedVersion, head: OpenedVersion, now: ReadonlyMap<string, number>) {
  const same = seen.stored.id === head.stored.id;
  const then = same ? now : await numbersById(seen);
  const changes = same ? [] : (await diffVersions(seen, head)).episodes.changed;
  const changed = new Map(changes.map((change) => [change.after.id, change]));
  return (edit: EpisodeEdit): "applies" | "made" | { message: string } => {
    const number = then.get(edit.episodeId);
    if (number === undefined) {
      const message = `${seen.ref} has no episode with the id ${edit.episodeId}`;
      throw new InvalidInputError("EPISODE_NOT_FOUND", message, {
        hint: "take the ids from the version that the edit is made on",
      });
    }
    const change = changed.get(edit.episodeId);
    const gone = edit.kind === "delete" ? "made" : { since: "was deleted" };
    const verdict = now.has(edit.episodeId) ? change && verdictOf(edit, change) : gone;
    if (typeof verdict !== "object") return verdict ?? "applies";
    return { message: `episode ${number} of ${seen.ref} ${verdict.since} since` };
  };
}

const unknowable = () => ({
  message: "the version that it was made on is dropped, so nothing tells what has changed since",
});

/**
 * The edits that are left to make on `head`, each with its episode's number there. Rejects if any
 * would undo what was done after its author looked, or would now mean something else.
 */
export async function editsFor(
  head: OpenedVersion,
  edits: readonly EpisodeEdit[],
  usual: OpenedVersion,
): Promise<(EpisodeEdit & { readonly number: number })[]> {
  const now = await numbersById(head);
  const groups = new Map<EpisodeEdit["madeOn"], EpisodeEdit[]>();
  for (const edit of edits) addTo(groups, edit.madeOn, edit);
  const left = [];
  const conflicts: MergeConflict[] = [];
  for (const [madeOn, group] of groups) {
    const seen = madeOn === undefined ? usual : await openUnlessDropped(head, madeOn);
    const verdictOn = seen ? await judge(seen, head, now) : unknowable;
    for (const edit of group) {
      const [verdict, number] = [verdictOn(edit), now.get(edit.episodeId)];
      if (verdict === "applies" && number !== undefined) left.push({ ...edit, number });
      if (typeof verdict !== "object") continue;
      conflicts.push({
        kind: CONFLICT_KINDS[edit.kind],
        name: edit.kind === "label" ? edit.name : undefined,
        episodeId: edit.episodeId,
        episodeIndex: number,
        message: verdict.message,
      });
    }
  }
  if (conflicts.length === 0) return left.sort((a, b) => a.number - b.number);
  throw new MergeConflictError(
    `${head.ref} no longer fits ${conflicts.length} of these edits`,
    conflicts,
    `nothing was published; leave those out, or look at ${head.ref} and make them there`,
  );
}
