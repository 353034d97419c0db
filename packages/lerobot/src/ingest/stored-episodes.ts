import { videoKeys } from "@reelhouse/lerobot-folder/model";
import { ifSound, type Version } from "@reelhouse/table-core/versions";
import { type EpisodeEntry, footageColumn } from "../layout/episode-entry.ts";
import { extractHash, rowHash } from "../layout/identity/episode.ts";
import { ONLY_ADD } from "../read/known.ts";
import type { Episode } from "../version/content.ts";
import { OpenedVersion } from "../version/opened.ts";
import type { Dataset } from "../version/version.ts";
import { formsOf, type HashedEpisode, type HashedRecording } from "./hashed-recording.ts";
import { SoundEpisodes } from "./sound-files.ts";

/** Versions older than these are not searched: a miss only costs space. */
const MAX_VERSIONS = 32;
/** These lose episodes without counting them as deleted. */
const REPLACE = ["import", "revert"];

/** The episodes with some hash in the first version that has any. */
interface Holders {
  readonly version: OpenedVersion;
  readonly numbers: number[];
}

type EntryWithoutId = Omit<EpisodeEntry, "id">;

/** A stored episode that a recorded one can use, wholly or for its video. */
export interface Match {
  readonly kind: "content" | "footage";
  readonly episode: Episode;
  /** Its content is the same but for what an export rewrote: `timestamp`, or encoded clips. */
  readonly retimed?: true;
}

/** Whether the second match lies after the first in one stored segment. */
export function continues(a: Match | undefined, b: Match | undefined): boolean {
  if (!a || !b || a.kind !== b.kind) return false;
  const [first, second] = [a.episode.storedRows, b.episode.storedRows];
  return first.segment === second.segment && second.offset > first.offset;
}

/** The heads, and the versions that hold episodes which a later one has left behind. */
async function versionsToSearch(dataset: Dataset, parent: OpenedVersion, deleted: boolean) {
  const [all, heads] = await Promise.all([dataset.versions(), dataset.heads()]);
  const leaves = ({ operation }: Version) =>
    deleted ? !ONLY_ADD.includes(operation) : REPLACE.includes(operation);
  const searched = new Set([...all.filter(leaves).map(({ parentId }) => parentId)]);
  for (const head of heads.values()) searched.add(head.id);
  return all.filter(({ id }) => searched.has(id) && id !== parent.stored.id).slice(0, MAX_VERSIONS);
}

const footageKey = (hashes: readonly (string | null | undefined)[]) => hashes.join(" ");
const rowKey = (key: string) => key.split(" ").map(rowHash).join(" ");

/** The stored episodes that an import or an append may reuse. */
class StoredEpisodeIndex {
  readonly #cameras: readonly string[];
  readonly #rowKeys = new Set<string>();
  readonly #byContent = new Map<string, Holders>();
  readonly #byFootage = new Map<string, Holders>();

  private constructor(cameras: readonly string[]) {
    this.#cameras = cameras;
  }

  /** `deleted` also searches the versions from before deletes and other edits. */
  static async of(parent: OpenedVersion | undefined, cameras: readonly string[], deleted: boolean) {
    const index = new StoredEpisodeIndex(cameras);
    if (!parent) return index;
    const { dataset } = parent;
    // A version that is damaged, or dropped while it is searched, simply has nothing to offer.
    await ifSound(index.#add(parent));
    for (const version of await versionsToSearch(dataset, parent, deleted)) {
      await ifSound(OpenedVersion.open(dataset, version).then((opened) => index.#add(opened)));
    }
    return index;
  }

  async #add(version: OpenedVersion): Promise<void> {
    const filmed = this.#cameras.every(
      (name) => version.info.features.get(name)?.dtype === "video",
    );
    const columns = filmed ? this.#cameras.map(footageColumn) : [];
    const [contents = [], ...cameras] = await version.entryTexts(["content_hash", ...columns]);
    const footage = contents.map((_, at) => footageKey(cameras.map((hashes) => hashes[at])));
    for (const [holders, keys] of [
      [this.#byContent, contents],
      [this.#byFootage, footage],
    ] as const) {
      for (const [number, key] of keys.entries()) {
        if (!key) continue;
        const found = holders.get(key);
        if (!found) holders.set(key, { version, numbers: [number] });
        else if (found.version === version) found.numbers.push(number);
        this.#rowKeys.add(rowKey(key));
      }
    }
  }

  /** By its content, by its footage in the folder's MP4s, and by that footage as extracts. */
  #keysOf({ contentHash, footage, pictures, length }: EntryWithoutId) {
    return [
      contentHash,
      footageKey(this.#cameras.map((camera) => footage.get(camera)?.hash)),
      footageKey(this.#cameras.map((camera) => extractHash(length, pictures.get(camera)))),
    ] as const;
  }

  /** Those of `episodes` that may be stored, as far as their rows tell. It reads no other video. */
  async #candidatesAmong(hashed: HashedRecording, episodes: readonly HashedEpisode[]) {
    if (this.#rowKeys.size === 0) return [];
    const mayBeStored = (episode: HashedEpisode) =>
      this.#keysOf(hashed.entryOf(episode)).some((key) => this.#rowKeys.has(rowKey(key)));
    const candidates = episodes.filter((one) => formsOf(one).some(mayBeStored));
    await hashed.digestClips(candidates);
    return candidates;
  }

  /** Takes one recording's episodes in order, so that twins meet twins. */
  async match(hashed: HashedRecording, episodes: readonly HashedEpisode[]) {
    const twins = new Map<string, number>();
    const sound = new SoundEpisodes(hashed.signal);
    const find = (entry: EntryWithoutId) =>
      this.#find(entry, sound, twins.get(entry.contentHash) ?? 0);
    const count = ({ contentHash }: EntryWithoutId) =>
      twins.set(contentHash, (twins.get(contentHash) ?? 0) + 1);
    const matchOf = async (episode: HashedEpisode): Promise<Match | undefined> => {
      const entry = hashed.entryOf(episode);
      const formerEntry = episode.beforeRewrites && hashed.entryOf(episode.beforeRewrites);
      const own = await find(entry);
      const former = formerEntry && (await find(formerEntry));
      if (formerEntry && former?.kind === "content") {
        count(formerEntry);
        const importedBefore = own?.kind === "content" && own.episode.id === former.episode.id;
        if (!importedBefore) return { ...former, retimed: true };
      }
      count(entry);
      return own;
    };
    const matches = new Map<HashedEpisode, Match>();
    for (const episode of await this.#candidatesAmong(hashed, episodes)) {
      const match = await matchOf(episode);
      if (match) matches.set(episode, match);
    }
    return matches;
  }

  /** `twin` counts the recorded episodes of the same content before this one. */
  async #find(
    entry: EntryWithoutId,
    sound: SoundEpisodes,
    twin: number,
  ): Promise<Match | undefined> {
    const [content, footage, extracts] = this.#keysOf(entry);
    for (const [kind, found] of [
      ["content", this.#byContent.get(content)],
      ["footage", this.#byFootage.get(footage)],
      ["footage", this.#byFootage.get(extracts)],
    ] as const) {
      const stored = found && (await ifSound(found.version.content()));
      const episode = stored?.episodes[found?.numbers[twin] ?? found?.numbers[0] ?? -1];
      // A trim keeps the footage's hash, but not its rows.
      if (episode?.length === entry.length && (await sound.has(episode))) return { kind, episode };
    }
    return undefined;
  }
}

/** Gives each recording the index for its cameras. Recordings with the same cameras share one. */
export function indexesOf(parent: OpenedVersion | undefined, deleted: boolean) {
  const indexes = new Map<string, StoredEpisodeIndex>();
  return async ({ recording }: HashedRecording): Promise<StoredEpisodeIndex> => {
    const cameras = videoKeys(recording.info);
    const key = JSON.stringify(cameras);
    const index = indexes.get(key) ?? (await StoredEpisodeIndex.of(parent, cameras, deleted));
    indexes.set(key, index);
    return index;
  };
}
