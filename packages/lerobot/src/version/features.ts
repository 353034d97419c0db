import { commonType, makeBatch, projectBatch } from "@reelhouse/arrow";
import { splitRanges } from "@reelhouse/lerobot-folder";
import { deriveInfo, type Info } from "@reelhouse/lerobot-folder/model";
import { type RecordBatch, Schema } from "apache-arrow";
import { renameEpisodeColumn } from "../layout/episode-schema.ts";
import type { Features } from "../layout/slots.ts";
import { renameSlot } from "../layout/slots.ts";
import { allowingNulls } from "../layout/stored-types.ts";
import type { Content, DetailSource, Episode, FramesReader } from "./content.ts";
import { withoutStats } from "./converted-columns.ts";

export type Renames = ReadonlyMap<string, string>;

type Described = Features & Pick<Content, "episodeSchema">;

export function renameKeys<T>(map: ReadonlyMap<string, T>, rename: (key: string) => string) {
  return new Map([...map].map(([key, value]) => [rename(key), value]));
}

export function renameFields(
  { fields, metadata }: Schema,
  rename: (name: string) => string,
): Schema {
  return new Schema(
    fields.map((field) => field.clone({ name: rename(field.name) })),
    metadata,
  );
}

export function renameColumns(rows: RecordBatch, rename: (name: string) => string): RecordBatch {
  return makeBatch(renameFields(rows.schema, rename), rows.data.children, rows.numRows);
}

export function renameFeatures(
  { info, schema, episodeSchema }: Described,
  renames: Renames,
): Described {
  const rename = (name: string) => renames.get(name) ?? name;
  return {
    info: deriveInfo(info, { features: renameKeys(info.features, rename) }),
    schema: renameFields(schema, rename),
    episodeSchema: renameFields(episodeSchema, (name) => renameEpisodeColumn(name, renames)),
  };
}

export function memoised<K, V>(compute: (key: K) => V): (key: K) => V {
  const known = new Map<K, V>();
  return (key) => known.get(key) ?? (known.set(key, compute(key)).get(key) as V);
}

/** The same stored values under other names. */
export function renameContent(content: Content, renames: Renames): Content {
  if (renames.size === 0) return content;
  const rename = (name: string) => renameSlot(name, renames);
  // Stored rows may still hold a removed feature whose name another takes.
  const freed = new Set([...renames.values()].filter((name) => !renames.has(name)));
  const renamed = <T>(map: ReadonlyMap<string, T>) => {
    const kept = [...map].filter(([slot]) => !freed.has(slot.replace(/\/path$/, "")));
    return renameKeys(new Map(kept), rename);
  };
  const renamedReader = memoised((reader: FramesReader) => ({
    ...reader,
    columns: renamed(reader.columns),
  }));
  const sourceOf = memoised((source: DetailSource) => ({
    vocabularies: source.vocabularies,
    read: async (episodes: readonly number[]) => {
      const rows = await source.read(episodes);
      const kept = withoutStats(rows.schema, [...freed]).names.map(String);
      return renameColumns(projectBatch(rows, kept), (name) => renameEpisodeColumn(name, renames));
    },
  }));
  const episodes = content.episodes.map(
    (episode): Episode => ({
      ...episode,
      edited: true,
      pictures: renameKeys(episode.pictures, rename),
      footage: renameKeys(episode.footage, rename),
      ...(episode.patches && { patches: renamed(episode.patches) }),
      ...(episode.newClips && { newClips: renamed(episode.newClips) }),
      storedRows: { ...episode.storedRows, reader: renamedReader(episode.storedRows.reader) },
      details: { ...episode.details, source: sourceOf(episode.details.source) },
    }),
  );
  return { ...content, ...renameFeatures(content, renames), episodes };
}

export function removeFeatures(content: Content, names: readonly string[]): Content {
  if (names.length === 0) return content;
  const { info, schema, episodeSchema } = content;
  const stays = (name: string) => !names.includes(name);
  const kept = <T>(map: ReadonlyMap<string, T>) =>
    new Map([...map].filter(([name]) => stays(name)));
  return {
    ...content,
    info: deriveInfo(info, { features: kept(info.features) }),
    schema: new Schema(
      schema.fields.filter(({ name }) => stays(name)),
      schema.metadata,
    ),
    episodeSchema: withoutStats(episodeSchema, names),
    episodes: content.episodes.map((episode) => ({
      ...episode,
      edited: true,
      pictures: kept(episode.pictures),
      footage: kept(episode.footage),
    })),
  };
}

/** The features of both, in types that hold the values of both. Those of only one may be null. */
export function uniteFeatures(ours: Features, theirs: Features): Features {
  const byName = ({ fields }: Schema) => new Map(fields.map((field) => [field.name, field]));
  const [own, other] = [byName(ours.schema), byName(theirs.schema)];
  const fields = [...new Map([...own, ...other, ...own])].map(([name, field]) => {
    const twin = own.has(name) ? other.get(name) : undefined;
    if (!twin) return allowingNulls(field);
    const type = commonType(field.type, twin.type) ?? field.type;
    return field.clone({ type, nullable: field.nullable || twin.nullable });
  });
  const features = new Map([...ours.info.features, ...theirs.info.features, ...ours.info.features]);
  return {
    info: deriveInfo(ours.info, { features }),
    schema: new Schema(fields, ours.schema.metadata),
  };
}

export interface Totals {
  readonly totalEpisodes: number;
  readonly totalFrames: number;
  readonly totalTasks: number;
}

/**
 * `info` with new totals. Its splits follow the episodes: `kept` are the old numbers of those that
 * stay, and new ones join the split that ends the dataset, unless that is one of several and not `train`.
 */
export function withTotals(info: Info, totals: Totals, kept?: readonly number[]): Info {
  const ranges = splitRanges(info);
  const bound = (old: number) => (kept ? kept.filter((number) => number < old).length : old);
  const splits = ranges?.map(([name, from, to]) => {
    const grows = to >= info.totalEpisodes && (ranges.length === 1 || name === "train");
    return [name, `${bound(from)}:${grows ? totals.totalEpisodes : bound(to)}`] as const;
  });
  return deriveInfo(info, { ...totals, ...(splits && { splits: new Map(splits) }) });
}
