import { nearest } from "@reelhouse/io/words";
import type { Warning } from "@reelhouse/lerobot-folder/model";
import { episodeAt, episodesNamed, taskColumns } from "@reelhouse/lerobot-folder/model";
import { Vocabulary } from "../layout/vocabulary.ts";
import type { RelabelOptions } from "../options.ts";
import { adopting } from "../publish/draft.ts";
import { Chosen, requireSelection } from "../query/selection.ts";
import { settled } from "../read/subset.ts";
import type { Content, Episode } from "../version/content.ts";
import type { Outcome } from "../version/outcome.ts";
import type { Ref } from "../version/version.ts";
import { beginEdit, draftOf, publishEdit, replaceEpisodes } from "./edit.ts";
import { checkTask } from "./rename-task.ts";
import { textsNamed, withTaskLists } from "./task-lists.ts";

/** The texts that no row has any more, and that were each the only one of their episodes. */
function textsReplaced(before: readonly ReadonlySet<string>[], after: Vocabulary): string[] {
  const shared = new Set(before.flatMap((texts) => (texts.size > 1 ? [...texts] : [])));
  const all = new Set(before.flatMap((texts) => [...texts]));
  return [...all].filter((text) => !shared.has(text) && after.numberOf(text) === undefined);
}

/**
 * Choosing episodes by their text corrects the text. Choosing them otherwise corrects those episodes,
 * and the next with that text may well deserve it.
 */
function choosesByText({ episodes, withTask, where }: RelabelOptions, { episodeSchema }: Content) {
  if (episodes !== undefined) return () => false;
  if (where === undefined) return (text: string) => text === withTask;
  const words = new Set(
    where
      .replace(/'[^']*'/g, "")
      .toLowerCase()
      .match(/[\p{L}\d_]+/gu),
  );
  const others = [
    "episode_index",
    "episode_id",
    "length",
    "frames",
    "stats",
    ...episodeSchema.names,
  ];
  const byText =
    words.has("tasks") && !others.some((name) => words.has(String(name).toLowerCase()));
  return () => byText;
}

function typoWarning(from: string, to: string): Warning[] {
  if (nearest(to, [from], 3) === undefined) return [];
  const message = `episodes that are appended later keep the task ${JSON.stringify(from)}`;
  const hint = "`reelhouse task rename` corrects a text for them too";
  return [{ code: "TASK_MAY_RETURN", message, hint }];
}

/**
 * `content` with these tasks, by episode number. It is not `settled`. `current` has the texts that
 * each had, and `change` is absent if all have their task already.
 */
export async function withTasks(content: Content, wanted: ReadonlyMap<number, string>) {
  const annotated = taskColumns(content.info).length > 1;
  const episodes = [...wanted.keys()].map((number) => episodeAt(content.episodes, number));
  const current = annotated
    ? await textsNamed(content, episodes, ["task_index"])
    : episodes.map(({ tasks }) => new Set(tasks));
  const changed = new Map<number, Episode>();
  for (const [at, [number, task]] of [...wanted].entries()) {
    if (current[at]?.size === 1 && current[at].has(task)) continue;
    const episode = episodeAt(episodes, at);
    changed.set(number, { ...episode, tasks: [task], relabelled: true, edited: true });
  }
  if (changed.size === 0) return { content, current, change: undefined };
  const texts = [...new Set([...changed.values()].flatMap(({ tasks }) => tasks))];
  const tasks = content.vocabularies.tasks.union(Vocabulary.ofTasks(texts));
  const relabelled = {
    ...replaceEpisodes(content, changed),
    vocabularies: { ...content.vocabularies, tasks },
  };
  const as = texts.length === 1 ? ` as ${JSON.stringify(texts[0])}` : "";
  return {
    content: annotated ? await withTaskLists(relabelled) : relabelled,
    current,
    change: `relabelled ${episodesNamed([...changed.keys()])}${as}`,
  };
}

export async function relabelEpisodes(ref: Ref, options: RelabelOptions): Promise<Outcome> {
  const { task } = options;
  checkTask(task);
  requireSelection(options, "relabel");
  const editing = await beginEdit(ref, options);
  const chosen = await Chosen.of(editing.seen, options);
  return publishEdit(editing, "relabel", options, async (parent) => {
    const content = await parent.content();
    const tasks = new Map(chosen.findIn(content).map((number) => [number, task]));
    const { content: relabelled, current, change } = await withTasks(content, tasks);
    if (!change) return { unchanged: "those episodes have that task already" };
    const draft = await draftOf(parent, await settled(relabelled), change);
    const gone = textsReplaced(current, draft.vocabularies.tasks);
    const corrected = gone.filter(choosesByText(options, content));
    const warnings = gone.flatMap((text) =>
      corrected.includes(text) ? [] : typoWarning(text, task),
    );
    const rules = corrected.map((from) => ({ kind: "task" as const, from, to: task }));
    return adopting({ ...draft, warnings }, ...rules);
  });
}
