import { EpisodeIds } from "../layout/identity/episode.ts";
import { comparedEpisodes } from "../publish/touched.ts";
import type { OpenedVersion } from "../version/opened.ts";
import type { TouchedEpisode } from "../version/outcome.ts";
import type { ImportPlan } from "./import-plan.ts";

/** How much video the dry run of a whole dataset reads for the sake of ids. */
const VIDEO_READ_LIMIT = 2 ** 30;

function videoSize({ newEpisodes }: ImportPlan): number {
  const clips = [...newEpisodes.values()]
    .flat()
    .flatMap(({ recorded }) => [...(recorded.recorded ?? recorded).clips.values()]);
  return [...new Set(clips.map(({ video }) => video))].reduce((sum, { size }) => sum + size, 0);
}

/**
 * The episodes that an import or an append would remove, change or add. The id of a new one depends on its
 * video, which is read if there is little of it, or if the plan `appends` to a version.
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
  const readsVideo = (appends && parent) || videoSize(plan) <= VIDEO_READ_LIMIT;
  for (const [hashed, planned] of plan.newEpisodes) {
    if (readsVideo) await hashed.digestClips(planned.map(({ recorded }) => recorded));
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
