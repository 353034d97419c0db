import type { Edit } from "../../changes.ts";
import { frameRange } from "../format.ts";
import type { IconName } from "../parts/icon.tsx";

export const ICONS: Readonly<Record<Edit["kind"], IconName>> = {
  delete: "trash",
  trim: "scissors",
  task: "pencil",
  label: "tag",
};

export function wordsOf(edit: Edit): string {
  switch (edit.kind) {
    case "delete":
      return "Delete";
    case "trim":
      return `Keep ${frameRange(edit)} of ${edit.length}`;
    case "task":
      return `Task “${edit.task}”`;
    case "label":
      return edit.value === null ? `Unset ${edit.name}` : `${edit.name} = ${edit.value}`;
  }
}
