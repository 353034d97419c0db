import { groupBy } from "@reelhouse/io";
import { counted } from "@reelhouse/io/words";
import { useMemo } from "preact/hooks";
import { type Change, type Edit, keyOf } from "../../changes.ts";
import type { EpisodeList, Overview } from "../../messages.ts";
import { announce } from "../parts/toast.tsx";
import { useStored } from "../stored.ts";
import { useChangeList } from "./change-list.ts";

export const marksKey = (versionId: string) => `marks ${versionId}`;

export const numbersIn = (text: string) => new Set(text.match(/\d+/g)?.map(Number));

export type Review = ReturnType<typeof useReview>;

/**
 * What the reviewer has noted, by the numbers of this version. With `--edit`, a mark is a change
 * that deletes. Without, it stays in the browser and holds in this version only.
 */
export function useReview(overview: Overview, list: EpisodeList | undefined) {
  const { version, editable } = overview;
  const pending = useChangeList(overview);
  const [marks, setMarks] = useStored(marksKey(version.id));
  const numbers = useMemo(() => new Map(list?.ids.map((id, number) => [id, number])), [list]);
  const byEpisode = useMemo(
    () => groupBy(pending.changes, ({ episodeId }) => numbers.get(episodeId) ?? -1),
    [pending.changes, numbers],
  );
  const marked = useMemo((): ReadonlySet<number> => {
    if (!editable) return numbersIn(marks);
    const doomed = pending.changes.filter(({ kind }) => kind === "delete");
    return new Set(doomed.flatMap(({ episodeId }) => numbers.get(episodeId) ?? []));
  }, [editable, marks, pending.changes, numbers]);

  const idOf = (episode: number) => list?.ids[episode] ?? "";
  const changeOf = (episode: number, edit: Edit): Change => {
    return { ...edit, episodeId: idOf(episode), madeOn: version.id, episode };
  };
  /** Makes the edit or, unless it is `wanted`, takes back the episode's change of that kind. */
  const set = (episodes: readonly number[], edit: Edit, wanted = true) => {
    const changes = episodes.filter(idOf).map((episode) => changeOf(episode, edit));
    pending.update(wanted ? changes : changes.map(keyOf));
  };

  function mark(episodes: readonly number[], bad: boolean): void {
    if (editable) set(episodes, { kind: "delete" }, bad);
    else {
      setMarks((before) => {
        const after = numbersIn(before);
        for (const episode of episodes) after[bad ? "add" : "delete"](episode);
        return [...after].join();
      });
    }
  }

  /** Offers an Undo, which touches only the episodes that this changed. Returns those. */
  function markMany(episodes: readonly number[], bad: boolean): number[] {
    const changed = episodes.filter((episode) => marked.has(episode) !== bad);
    mark(changed, bad);
    const text = `${counted(changed.length, "episode")} ${bad ? "marked" : "unmarked"}.`;
    announce(text, () => mark(changed, !bad));
    return changed;
  }

  return {
    pending,
    marked,
    mark,
    markMany,
    set,
    changeOf,
    numberOf: (id: string) => numbers.get(id),
    changesOf: (episode: number): readonly Change[] => byEpisode.get(episode) ?? [],
  };
}
