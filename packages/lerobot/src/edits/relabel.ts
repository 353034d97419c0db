import { InvalidInputError } from "@reelhouse/io";
import type { Episode } from "../draft/content.ts";
import { settled } from "../draft/subset.ts";
import { Vocabulary } from "../draft/vocabulary.ts";
import { episodesNamed } from "../folder/findings.ts";
import type { Ref } from "../history/version.ts";
import type { RelabelOptions } from "../options.ts";
import type { Outcome } from "../publish/publish.ts";
import { beginEdit, draftOf, publishEdit, replaceEpisodes } from "./edit.ts";
import { Chosen, requireSelection } from "./selection.ts";

export async function relabelEpisodes(ref: Ref, options: RelabelOptions): Promise<Outcome> {
  const { task } = options;
  if (typeof task !== "string" || task.trim() === "" || /\p{Cs}/u.test(task)) {
    throw new InvalidInputError("TASK_INVALID", "the new task is empty, or is not valid text", {
      hint: "say what the robot does in these episodes",
    });
  }
  requireSelection(options, "relabel");
  const editing = await beginEdit(ref, options);
  const chosen = await Chosen.of(editing.seen, options);
  return publishEdit(editing, "relabel", options, async (parent) => {
    const content = await parent.content();
    const changed = new Map<number, Episode>();
    for (const number of chosen.findIn(content)) {
      const episode = content.episodes[number];
      if (!episode || (episode.tasks.length === 1 && episode.tasks[0] === task)) continue;
      changed.set(number, { ...episode, tasks: [task], relabelled: true, edited: true });
    }
    if (changed.size === 0) return { unchanged: "those episodes have that task already" };
    const tasks = content.vocabularies.tasks.union(Vocabulary.ofTasks([task]));
    const relabelled = {
      ...replaceEpisodes(content, changed),
      vocabularies: { ...content.vocabularies, tasks },
    };
    const change = `relabelled ${episodesNamed([...changed.keys()])} as ${JSON.stringify(task)}`;
    return draftOf(parent, await settled(relabelled), change);
  });
}
