import { type Labels, labelChanges, plainLabel } from "../layout/labels.ts";
import { readLabels } from "../read/labels.ts";
import type { Episode } from "../version/content.ts";
import type { OpenedVersion } from "../version/opened.ts";
import type { TouchedEpisode } from "../version/outcome.ts";
import type { Draft } from "./draft.ts";

type Planned = Pick<
  Episode,
  "id" | "contentHash" | "edited" | "resized" | "distrusted" | "newClips" | "labels"
>;

/** The episodes of the draft's base, each with the patch that its labels differ by from the parent's. */
async function baseEpisodes(
  { base }: Draft,
  parent: OpenedVersion | undefined,
): Promise<Planned[]> {
  if (!base) return [];
  const [before, after]: ReadonlyMap<string, Labels>[] =
    parent && parent.stored.id !== base.version.stored.id
      ? await Promise.all([readLabels(parent), readLabels(base.version)])
      : [];
  return (await base.version.entries()).map(({ id, contentHash }, number) => {
    const labels = base.labels?.get(number) ?? labelChanges(before?.get(id), after?.get(id));
    return { id, contentHash, labels, ...(base.lateDetails?.has(number) && { distrusted: true }) };
  });
}

/** The episodes that publishing the draft on `parent` would remove, change or add. */
export async function comparedEpisodes(
  draft: Draft,
  parent: OpenedVersion | undefined,
): Promise<TouchedEpisode[]> {
  const planned: Planned[] = [...(await baseEpisodes(draft, parent)), ...draft.episodes];
  const after = new Map(planned.map((episode) => [episode.id, episode]));
  const before = (await parent?.entries()) ?? [];
  const known = new Set(before.map(({ id }) => id));
  const existing = before.flatMap(({ id, contentHash }, episodeIndex): TouchedEpisode[] => {
    const now = after.get(id);
    if (!now) return [{ episodeIndex, episodeId: id, action: "removed" }];
    const edited = now.edited || now.resized || now.distrusted || now.newClips || now.labels?.size;
    const changed = edited || now.contentHash !== contentHash;
    const values = [...(now.labels ?? [])].map(([name, value]) => [
      name,
      value === null ? null : plainLabel(value),
    ]);
    const labels = values.length > 0 && { labels: Object.fromEntries(values) };
    return changed ? [{ episodeIndex, episodeId: id, action: "changed", ...labels }] : [];
  });
  const added = planned.flatMap(({ id }, episodeIndex): TouchedEpisode[] =>
    known.has(id) ? [] : [{ episodeIndex, episodeId: id, action: "added" }],
  );
  return [...existing, ...added];
}

export async function touchedEpisodes(draft: Draft, parent: OpenedVersion | undefined) {
  return draft.touched ? draft.touched() : comparedEpisodes(draft, parent);
}
