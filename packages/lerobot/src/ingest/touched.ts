import { EpisodeIds } from "../layout/identity/episode.ts";
import { comparedEpisodes } from "../publish/touched.ts";
import type { OpenedVersion } from "../version/opened.ts";
import type { TouchedEpisode } from "../version/outcome.ts";
import type { ImportPlan } from "./import-plan.ts";

/**
 * The episodes that an import or an append would remove, change or add. The id of a new one depends on its
 * video, which is read only if the plan `appends` to a version: a whole dataset's would take too long.
 */
export async function touchedByPlan(
  plan: ImportPlan,
  parent: OpenedVersion | undefined,
  appends: boolean,
): Promise<TouchedEpisode[]> {
  const compared = new Map(
    (await comparedEpisodes(plan, parent)).map((one) => [one.episodeId, one]),
  );
  const entries = (await parent?.entries()) ?? [];
  const stored = new Map(
    entries.map(({ id, contentHash }, episodeIndex) => [id, { contentHash, episodeIndex }]),
  );
  const ids = new EpisodeIds();
  const added: TouchedEpisode[] = [];
  for (const [hashed, planned] of plan.newEpisodes) {
    if (appends && parent) await hashed.digestClips(planned.map(({ recorded }) => recorded));
    for (const { recorded, episode, id } of planned) {
      const source = { name: hashed.recording.name, episodeIndex: recorded.episode };
      const before = stored.get(id ?? "");
      if (before) {
        const { episodeIndex, contentHash } = before;
        if (contentHash === hashed.entryOf(recorded).contentHash) compared.delete(id);
        else compared.set(id, { episodeIndex, episodeId: id, action: "changed", source });
        continue;
      }
      const isHashed = [...recorded.clips.values()].every((clip) => hashed.clipDigests.has(clip));
      const episodeId =
        id ?? (isHashed ? ids.take(hashed.sourceForm(recorded).contentHash) : undefined);
      added.push({ episodeIndex: episode, episodeId, action: "added", source });
    }
  }
  return [...compared.values(), ...added];
}
