import type { SlotValues } from "../layout/feature-columns.ts";
import { contentHash, digestColumns } from "../layout/identity/episode.ts";
import { type EpisodeForm, episodeForm, movingDigests } from "../layout/identity/form.ts";
import { type Features, frameSlots, slotsOfKind } from "../layout/slots.ts";
import { type Content, type Episode, numbered } from "../version/content.ts";
import { readValues } from "./rows.ts";

/** The slots that `currentForm` needs. */
export function hashedSlots(features: Features): string[] {
  return slotsOfKind(frameSlots(features), "values").map(({ name }) => name);
}

export function currentForm(
  { info, vocabularies }: Pick<Content, "info" | "vocabularies">,
  episode: Episode,
  values: SlotValues,
): EpisodeForm {
  const digests = digestColumns(values, info, vocabularies);
  const hash = episode.edited ? contentHash(digests, episode.pictures) : episode.contentHash;
  const moving = movingDigests(values, digests, info);
  return episodeForm({ ...episode, contentHash: hash }, digests, moving);
}

/** The content hash that each episode will have. Only the rows of edited ones are read. */
export async function readHashes(content: Content): Promise<string[]> {
  const hashes = content.episodes.map(({ contentHash }) => contentHash);
  const edited = numbered(content.episodes).filter(({ edited }) => edited);
  for await (const [episode, values] of readValues(content, edited, hashedSlots(content))) {
    hashes[episode.episode] = currentForm(content, episode, values).contentHash;
  }
  return hashes;
}
