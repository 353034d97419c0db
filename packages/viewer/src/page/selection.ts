import type { EpisodeList } from "../messages.ts";

export const SORTS = ["episode", "task", "length"] as const;

export function sortOf(query: URLSearchParams) {
  const text = query.get("sort") ?? "";
  const key = SORTS.find((name) => text === name || text === `-${name}`) ?? "episode";
  return { key, descending: text === `-${key}` };
}

/** The episodes that an address's `task`, `min`, `max` and `marked` let through, in its order. */
export function selectEpisodes(
  { texts, lengths, tasks }: EpisodeList,
  query: URLSearchParams,
  marked: ReadonlySet<number>,
): number[] {
  const wanted = (query.get("task") ?? "").toLowerCase();
  const matches = texts.map((text) => text.toLowerCase().includes(wanted));
  const [min, max] = ["min", "max"].map((key) => Number.parseFloat(query.get(key) ?? ""));
  const onlyMarked = query.has("marked");
  const episodes = lengths.flatMap((length, episode) => {
    const outside = length < (min ?? 0) || length > (max ?? length);
    const hasTask = wanted === "" || tasks[episode]?.some((task) => matches[task]);
    return !outside && hasTask && (!onlyMarked || marked.has(episode)) ? [episode] : [];
  });

  const { key, descending } = sortOf(query);
  const values = key === "length" ? lengths : key === "task" ? taskRanks(texts, tasks) : undefined;
  const sign = descending ? -1 : 1;
  return episodes.sort((a, b) => sign * ((values?.[a] ?? a) - (values?.[b] ?? b)));
}

function taskRanks(texts: EpisodeList["texts"], tasks: EpisodeList["tasks"]): number[] {
  const sorted = texts.toSorted(new Intl.Collator(undefined, { numeric: true }).compare);
  const ranks = new Map(sorted.map((text, rank) => [text, rank]));
  return tasks.map(([first = -1]) => ranks.get(texts[first] ?? "") ?? -1);
}
