import { checkKeys, InvalidInputError } from "@reelhouse/io";
import type { LabelInput } from "../options.ts";
import { checkTask } from "./rename-task.ts";

/** One of the changes that `edit` publishes together. A label's `value` of null unsets it. */
export type EpisodeEdit = {
  readonly episodeId: string;
  /** The sequence number or id of the version that its author looked at. Default: the ref's. */
  readonly madeOn?: string | number | undefined;
} & (
  | { readonly kind: "delete" }
  | { readonly kind: "trim"; readonly start: number; readonly end: number }
  | { readonly kind: "task"; readonly task: string }
  | { readonly kind: "label"; readonly name: string; readonly value: LabelInput | null }
);

const OWN_KEYS = {
  delete: {},
  trim: { start: true, end: true },
  task: { task: true },
  label: { name: true, value: true },
} as const;

function refuse(message: string, hint: string): never {
  throw new InvalidInputError("OPTION_INVALID", message, { hint });
}

/** Refuses what is wrong whatever the version holds. */
export function checkEdits(edits: readonly EpisodeEdit[]): void {
  if (!Array.isArray(edits)) refuse("the edits are not a list", "give an array of edits");
  const subjects = new Set<string>();
  for (const edit of edits as readonly EpisodeEdit[]) {
    const name = edit?.kind === "label" ? edit.name : "";
    const named = typeof edit?.episodeId === "string" && typeof name === "string";
    if (!named || !Object.hasOwn(OWN_KEYS, edit.kind)) {
      refuse(
        "an edit lacks its episodeId, its kind or its label's name",
        `its kind is one of ${Object.keys(OWN_KEYS).join(", ")}`,
      );
    }
    checkKeys<object>(edit, { kind: true, episodeId: true, madeOn: true, ...OWN_KEYS[edit.kind] });
    if (edit.kind === "task") checkTask(edit.task);
    const subject = `${edit.kind} ${name}`.trim();
    const key = `${edit.episodeId} ${subject}`;
    if (subjects.has(key)) {
      refuse(`episode ${edit.episodeId} has two edits of the kind ${subject}`, "keep one of them");
    }
    subjects.add(key);
  }
}
