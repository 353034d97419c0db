import type { Data } from "apache-arrow";
import { episodeSchemaOf } from "../layout/episode-schema.ts";
import type { Rule } from "../layout/rules.ts";
import { storedType } from "../layout/stored-types.ts";
import type { Vocabularies } from "../layout/vocabulary.ts";
import {
  type Content,
  type DetailSource,
  type Episode,
  type FramesReader,
  numbered,
  type Patch,
} from "../version/content.ts";
import { type Conversion, conversionOf } from "../version/conversion.ts";
import {
  replaceTexts,
  selectDimensions,
  selectedSchema,
  textFeatures,
  withoutStats,
} from "../version/converted-columns.ts";
import { memoised, removeFeatures, renameContent, withTotals } from "../version/features.ts";
import { readValues } from "./rows.ts";

/** The episode with `change` made to the values that it has of these features in `content`. */
function patched(
  { schema }: Content,
  episode: Episode,
  names: Iterable<string>,
  change: (data: Data, name: string) => Data,
): Episode {
  const patches = new Map(episode.patches);
  for (const name of names) {
    const field = schema.fields.find((one) => one.name === name);
    const type = field && storedType(field.type);
    const earlier: Patch = patches.get(name) ?? ((stored) => stored());
    const values: Patch = (stored) => earlier((as = type) => stored(as));
    patches.set(name, (stored) => change(values(stored), name));
  }
  return { ...episode, edited: true, patches };
}

function withSelections(content: Content, { info, selections }: Conversion): Content {
  if (selections.size === 0) return { ...content, info };
  const names = [...selections.keys()];
  const select = (data: Data, name: string) =>
    selectDimensions(data, selections.get(name) ?? [], name);
  return {
    ...content,
    info,
    schema: selectedSchema(content.schema, selections),
    episodeSchema: episodeSchemaOf(info, withoutStats(content.episodeSchema, names)),
    episodes: content.episodes.map((episode) => patched(content, episode, names, select)),
  };
}

/** The stored numbers stay, and stand for the new texts. Only texts that are joined renumber rows. */
async function withTexts(content: Content, { texts }: Conversion): Promise<Content> {
  if (texts.size === 0) return content;
  const episodes = [...content.episodes];
  const columns = textFeatures(content.info);
  const holding = columns.length > 0 ? numbered(episodes) : [];
  for await (const [{ episode: at }, values] of readValues(content, holding, columns)) {
    const names = [...values].flatMap(([name, data]) =>
      replaceTexts(data, texts) === data ? [] : [name],
    );
    const episode = episodes[at];
    if (!episode || names.length === 0) continue;
    episodes[at] = patched(content, episode, names, (data) => replaceTexts(data, texts));
  }
  const reworded = memoised((vocabularies: Vocabularies) => ({
    ...vocabularies,
    tasks: vocabularies.tasks.reworded(texts),
  }));
  const readerOf = memoised((reader: FramesReader) => ({
    ...reader,
    vocabularies: reworded(reader.vocabularies),
  }));
  const sourceOf = memoised((source: DetailSource) => ({
    ...source,
    vocabularies: reworded(source.vocabularies),
  }));
  const tasks = reworded(content.vocabularies).tasks.distinct();
  return {
    ...content,
    info: withTotals(content.info, { ...content.info, totalTasks: tasks.texts.length }),
    vocabularies: { ...content.vocabularies, tasks },
    episodes: episodes.map((episode) => ({
      ...episode,
      ...(episode.tasks.some((text) => texts.has(text)) && { edited: true }),
      tasks: [...new Set(episode.tasks.map((text) => texts.get(text) ?? text))],
      storedRows: { ...episode.storedRows, reader: readerOf(episode.storedRows.reader) },
      details: { ...episode.details, source: sourceOf(episode.details.source) },
    })),
  };
}

/**
 * Stored episodes as an append would have added them under these rules. It writes nothing. The
 * conversion says which features were renamed, and which rules cannot be met.
 */
export async function applyRules(content: Content, rules: readonly Rule[]) {
  const tasks = content.vocabularies.tasks.texts;
  const conversion = conversionOf({ info: content.info, tasks }, rules);
  const renamed = renameContent(removeFeatures(content, conversion.removed), conversion.renames);
  return { content: await withTexts(withSelections(renamed, conversion), conversion), conversion };
}
