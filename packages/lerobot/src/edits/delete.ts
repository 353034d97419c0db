import { InvalidInputError } from "@reelhouse/io";
import { episodesNamed } from "@reelhouse/lerobot-folder/model";
import type { DeleteOptions } from "../options.ts";
import { Chosen, requireSelection } from "../query/selection.ts";
import { subset } from "../read/subset.ts";
import type { Content } from "../version/content.ts";
import type { Outcome } from "../version/outcome.ts";
import type { Ref } from "../version/version.ts";
import { beginEdit, draftOf, publishEdit } from "./edit.ts";

/** `content`, which is that of `ref`, without the episodes of these numbers. */
export function withoutEpisodes(content: Content, numbers: readonly number[], ref: string) {
  const doomed = new Set(numbers);
  const kept = [...content.episodes.keys()].filter((number) => !doomed.has(number));
  if (kept.length > 0) return subset(content, kept);
  throw new InvalidInputError("RESULT_EMPTY", `this would delete every episode of ${ref}`, {
    hint: "keep at least one; `reelhouse drop` removes whole versions",
  });
}

export async function deleteEpisodes(ref: Ref, options: DeleteOptions): Promise<Outcome> {
  requireSelection(options, "delete");
  const editing = await beginEdit(ref, options);
  const chosen = await Chosen.of(editing.seen, options);
  return publishEdit(editing, "delete", options, async (parent) => {
    const content = await parent.content();
    const numbers = chosen.findIn(content);
    const rest = await withoutEpisodes(content, numbers, parent.ref);
    return draftOf(parent, rest, `deleted ${episodesNamed(numbers)}`);
  });
}
