import { InvalidInputError } from "@reelhouse/io";
import type { PublishOptions } from "../options.ts";
import { taskNotFound } from "../query/selection.ts";
import type { Outcome } from "../version/outcome.ts";
import type { Ref } from "../version/version.ts";
import { beginEdit, publishEdit } from "./edit.ts";
import { draftUnder } from "./rules.ts";

export function checkTask(task: string): void {
  if (typeof task === "string" && task.trim() !== "" && !/\p{Cs}/u.test(task)) return;
  throw new InvalidInputError("TASK_INVALID", "the new task is empty, or is not valid text", {
    hint: "say what the robot does in these episodes",
  });
}

/** A text that another task has joins the two. */
export async function renameTask(
  ref: Ref,
  from: string,
  to: string,
  options: PublishOptions,
): Promise<Outcome> {
  checkTask(to);
  return publishEdit(await beginEdit(ref, options), "task", options, async (parent) => {
    const { texts } = (await parent.vocabularies()).tasks;
    if (!texts.includes(from)) throw await taskNotFound(parent, from);
    if (from === to) return { unchanged: "the task has that text already" };
    const [before, after] = [from, to].map((text) => JSON.stringify(text));
    const change = texts.includes(to)
      ? `joined the task ${before} to ${after}`
      : `renamed the task ${before} to ${after}`;
    return draftUnder(parent, { kind: "task", from, to }, change);
  });
}
