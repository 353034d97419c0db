import { ConflictError } from "@reelhouse/io";
import { counted } from "@reelhouse/io/words";
import { episodesNamed, type Warning } from "@reelhouse/lerobot-folder/model";
import { EpisodeIds } from "../layout/identity/episode.ts";
import type { KnownChange, KnownEpisodes } from "../layout/identity/known.ts";
import { shareOf } from "../layout/rules.ts";
import { inShare } from "../layout/shares.ts";
import type { OpenedVersion } from "../version/opened.ts";
import { rulesOf } from "../version/rules.ts";
import type { HashedEpisode, HashedRecording } from "./hashed-recording.ts";
import type { Identity, NewEpisodes } from "./import-plan.ts";

const endShare = (dataset: string) =>
  `\`reelhouse rules ${dataset}\` shows its share, and --remove ends it`;

/** Whether an episode belongs in `version`, if that is a part of a split. */
export function partTest(
  version: OpenedVersion,
  known: KnownEpisodes,
): ((id: string) => boolean) | undefined {
  const share = shareOf(rulesOf(version));
  if (!share) return undefined;
  return (id) => {
    const { state, side } = known.get(id);
    return state === "present" || side === "own" || (side !== "other" && inShare(share, id));
  };
}

/**
 * Takes the new episodes of other parts out of `fresh`, and gives what to remember of them: a tool
 * that changes one in its folder must not bring it to this side. The ids depend on the video, so
 * this reads it.
 */
export async function leaveToOtherParts(
  fresh: ReadonlyMap<HashedRecording, Map<HashedEpisode, Identity>>,
  belongs: (id: string) => boolean,
) {
  const ids = new EpisodeIds();
  const others: KnownChange[] = [];
  for (const [hashed, own] of fresh) {
    const unnamed = [...own].filter(([, { id }]) => id === undefined);
    await hashed.digestClips(unnamed.map(([recorded]) => recorded));
    for (const [recorded, identity] of unnamed) {
      const form = hashed.sourceForm(recorded);
      const id = ids.take(form.contentHash);
      own.set(recorded, { ...identity, id });
      if (belongs(id)) continue;
      own.delete(recorded);
      others.push([id, { forms: [form] }]);
    }
  }
  return others;
}

export const leftToOtherParts = (count: number, dataset: string): Warning => ({
  code: "EPISODES_OF_OTHER_PARTS",
  message: `left out ${counted(count, "episode")} of other parts of the split`,
  hint: `${dataset} is a part: ${endShare(dataset)}`,
});

/** An import gives a version equal to its folder, so it cannot leave another part's episodes out. */
export function refuseOtherParts(
  newEpisodes: NewEpisodes,
  parent: OpenedVersion,
  known: KnownEpisodes,
): void {
  const belongs = partTest(parent, known);
  const { name } = parent.dataset;
  for (const [{ recording }, planned] of belongs ? newEpisodes : []) {
    const others = planned.flatMap(({ id, recorded }) =>
      id === undefined || belongs?.(id) ? [] : recorded.episode,
    );
    if (others.length === 0) continue;
    const message = `${name} is a part of a split, and another part has ${episodesNamed(others)} of ${recording.name}`;
    throw new ConflictError("SPLIT_OVERLAPS", message, {
      file: recording.name,
      hint: `\`append\` takes only its own episodes; ${endShare(name)}`,
    });
  }
}
