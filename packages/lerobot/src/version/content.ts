import { runsOf } from "@reelhouse/io";
import type { Clip, KeptFrames } from "@reelhouse/lerobot-folder/model";
import type { Segment, StoredVersion, TableHandle } from "@reelhouse/table-core/versions";
import type { Data, DataType, RecordBatch, Schema } from "apache-arrow";
import type { ColumnMap } from "../layout/column-map.ts";
import type { EpisodeEntry, Position } from "../layout/episode-entry.ts";
import type { LabelPatch } from "../layout/labels.ts";
import type { Features } from "../layout/slots.ts";
import type { Vocabularies } from "../layout/vocabulary.ts";
import type { OpenedVersion } from "./opened.ts";
import type { Dataset } from "./version.ts";

/**
 * What a version holds or will hold. An episode is a reference to stored rows, so an edit is a pure
 * function from one `Content` to another, and writing the result stores only what differs.
 */
export interface Content extends Features {
  /** The episodes' statistics and the user's own columns. */
  readonly episodeSchema: Schema;
  readonly vocabularies: Vocabularies;
  readonly episodes: readonly Episode[];
}

/** How to read a set of stored segments. */
export interface FramesReader {
  readonly dataset: Dataset;
  /** Absent while only the pending version has the files. */
  readonly version: StoredVersion | undefined;
  readonly table: TableHandle;
  readonly columns: ColumnMap;
  /** Every column in which the segments may hold values, mapped or not. */
  readonly occupied: ReadonlySet<string>;
  /** What the numbers in the stored label columns stand for. */
  readonly vocabularies: Vocabularies;
}

/** Where an episode's rows lie, and the position that the stored index columns give it. */
export interface StoredRows extends Position {
  readonly reader: FramesReader;
  readonly segment: Segment;
  readonly offset: number;
}

/** A table of episodes' statistics and own columns: a folder's, or a stored version's. */
export interface DetailSource {
  readonly vocabularies: Vocabularies;
  /** The stored version whose episodes table this is, as it stands. */
  readonly version?: OpenedVersion | undefined;
  read(episodes: readonly number[]): Promise<RecordBatch>;
}

/** An episode's row in a `DetailSource`, and the position that its statistics describe. */
export interface Details extends Position {
  readonly source: DetailSource;
  /** In a stored version: the frames that its frame ranges are of, counted as `trimmedFrames` is. */
  readonly frames?: KeptFrames;
}

/** Gives one episode's values of a feature. The stored ones come in its new type, or in the one given. */
export type Patch = (stored: (type?: DataType) => Data) => Data;

export interface Episode extends EpisodeEntry {
  readonly storedRows: StoredRows;
  readonly details: Details;
  /** Set by an edit: `contentHash` no longer holds. */
  readonly edited?: true;
  /** Set by a trim: no stored statistic or numbering of the episode holds. */
  readonly resized?: true;
  /** Set to have its statistics computed again. */
  readonly distrusted?: true;
  /** Set by a relabel: every row takes the one text in `tasks`. */
  readonly relabelled?: true;
  readonly patches?: ReadonlyMap<string, Patch>;
  /** Takes the place of the labels in its `details`. The content hash stays. */
  readonly labels?: LabelPatch;
  /** Set by a merge: another version's rows of the same frames, which give these slots their values. */
  readonly donor?: { readonly episode: Episode; readonly slots: ReadonlySet<string> };
  /** Video that takes the place of the stored, by camera. */
  readonly newClips?: ReadonlyMap<string, Clip>;
}

export type Numbered = Episode & Position;

/** Gives the episodes their positions, from `start` on. */
export function numbered<E extends { readonly length: number }>(
  episodes: readonly E[],
  start: Position = { episode: 0, firstRow: 0 },
): (E & Position)[] {
  let next = start.firstRow;
  return episodes.map((episode, at) => {
    const firstRow = next;
    next += episode.length;
    // A spread with further keys gives each object a shape of its own, which slows every later read.
    return Object.assign({}, episode, { episode: start.episode + at, firstRow });
  });
}

export function countFrames(episodes: readonly { readonly length: number }[]): number {
  return episodes.reduce((sum, { length }) => sum + length, 0);
}

export type Run<T> = [T, ...T[]];

/** The runs of episodes that one pass over one segment can give. */
export function segmentRuns<E extends Pick<Episode, "storedRows" | "length">>(
  episodes: readonly E[],
) {
  return runsOf(episodes, ({ storedRows, length }, { storedRows: next }) => {
    const sameRows = next.segment === storedRows.segment && next.reader === storedRows.reader;
    return sameRows && next.offset >= storedRows.offset + length;
  });
}

/** Whether index and label columns that were written for `then` are still right for the episode. */
export function keepsNumbering(
  episode: Position & Pick<Episode, "resized" | "relabelled">,
  now: Vocabularies,
  then: Position & { readonly vocabularies: Vocabularies },
): boolean {
  if (episode.resized || episode.relabelled) return false;
  if (episode.episode !== then.episode || episode.firstRow !== then.firstRow) return false;
  const { tasks, subtasks } = then.vocabularies;
  return now.tasks.keepsNumbersOf(tasks) && (!subtasks || !!now.subtasks?.keepsNumbersOf(subtasks));
}
