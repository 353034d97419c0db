import { groupBy, runsOf } from "@reelhouse/io";
import { RELATIVE_STATS_PATH, type RecordedFile } from "@reelhouse/lerobot-folder/model";
import type { Position } from "../layout/episode-entry.ts";
import type { Draft } from "../publish/draft.ts";
import { numbered } from "../version/content.ts";
import type { HashedEpisode, HashedRecording } from "./hashed-recording.ts";
import { continues, type Match } from "./stored-episodes.ts";

/** Each use of a stored segment beyond the first costs a file of its length. */
const MAX_USES = 8;

/** Which episode a recorded one is to be. */
export interface Identity {
  /** The id of a known episode. A new one is named by its hash, once that is complete. */
  readonly id?: string | undefined;
  /** The frames of that episode that trims have cut from its start. */
  readonly start?: number | undefined;
  /** Set for a new episode that has the motion of a known one. */
  readonly answer?: "add" | undefined;
}

/** An episode to store, at the position that it will have. */
export interface PlannedEpisode extends Position, Identity {
  readonly recorded: HashedEpisode;
  readonly length: number;
  /** The stored episode whose files it can use. */
  readonly match: Match | undefined;
  /** Set if it only brings new pictures for the episode at its position, which starts at `offset`. */
  readonly refilms?: { readonly cameras: readonly string[]; readonly offset: number };
}

/**
 * The draft of an import or an append, before its new episodes are stored. `info` counts them,
 * `episodes` lacks them, and `scores` has stand-ins for their ids.
 */
export interface ImportPlan extends Draft {
  /** They follow `episodes`, in this order. */
  readonly newEpisodes: NewEpisodes;
}

export type NewEpisodes = ReadonlyMap<HashedRecording, readonly PlannedEpisode[]>;

/** The stored segments from which `episodes` would take too many separate runs. */
function scatteredSegments(matches: readonly (Match | undefined)[]) {
  const runs = runsOf(matches, continues);
  const uses = groupBy(runs, ([match]) => match?.episode.storedRows.segment);
  return new Set(
    [...uses].flatMap(([segment, { length }]) => (length > MAX_USES ? [segment] : [])),
  );
}

/** Gives the episodes their positions from `start` on, and the matches that are worth using. */
export function planEpisodes(
  episodes: readonly HashedEpisode[],
  start: Position,
  matches: ReadonlyMap<HashedEpisode, Match>,
  identityOf: (episode: HashedEpisode) => Identity,
): PlannedEpisode[] {
  const scattered = scatteredSegments(episodes.map((episode) => matches.get(episode)));
  const planned = episodes.map((recorded) => {
    const found = matches.get(recorded);
    const match = scattered.has(found?.episode.storedRows.segment) ? undefined : found;
    return { recorded, length: recorded.length, match, ...identityOf(recorded) };
  });
  return numbered(planned, start);
}

/** Those that are added. */
export const recordedOf = (newEpisodes: NewEpisodes): HashedEpisode[] =>
  [...newEpisodes.values()].flat().flatMap(({ recorded, refilms }) => (refilms ? [] : recorded));

/** What a version keeps of where its new episodes came from. */
export function provenanceOf(newEpisodes: NewEpisodes): Pick<Draft, "sourceRevision" | "findings"> {
  const sources = [...newEpisodes.keys()].map(({ source }) => source);
  const revisions = new Set(sources.flatMap(({ revision }) => revision ?? []));
  return {
    sourceRevision: revisions.size > 0 ? [...revisions].join() : undefined,
    findings: sources.flatMap(({ findings }) => findings),
  };
}

/**
 * The other files of the sources that add episodes. Where several have a path, the first one's is
 * kept. `whole` says that the version will have the rows of its one source, and no others.
 */
export function filesOf(newEpisodes: NewEpisodes, whole: boolean): RecordedFile[] {
  const files = new Map<string, RecordedFile>();
  for (const file of [...newEpisodes.keys()].flatMap(({ recording }) => recording.files)) {
    if (!files.has(file.path)) files.set(file.path, file);
  }
  if (!whole) files.delete(RELATIVE_STATS_PATH);
  return [...files.values()];
}
