import { isValid } from "@reelhouse/arrow";
import { groupBy, InvalidInputError } from "@reelhouse/io";
import { some } from "@reelhouse/io/words";
import {
  numbersOf,
  retimeLanguage,
  TIMED_LANGUAGE,
  taskColumns,
  type Warning,
} from "@reelhouse/lerobot-folder/model";
import { parseStatsColumn } from "@reelhouse/lerobot-folder/stats";
import { type Data, Schema } from "apache-arrow";
import { restarted } from "../edits/trim.ts";
import { featuresOnlyIn, realDifferences } from "../layout/compatibility.ts";
import { episodeSchemaOf } from "../layout/episode-schema.ts";
import { type SlotValues, slotOf } from "../layout/feature-columns.ts";
import { isMotion } from "../layout/identity/form.ts";
import type { KnownEpisodes } from "../layout/identity/known.ts";
import { cameraKeys, featureOfSlot, frameSlots, renameSlot, slotsOfKind } from "../layout/slots.ts";
import { labelColumns, unionOf, type Vocabularies } from "../layout/vocabulary.ts";
import { Numbering } from "../read/numbering.ts";
import { type Content, type Episode, numbered, type Patch } from "../version/content.ts";
import { removeFeatures, uniteFeatures, withTotals } from "../version/features.ts";
import type { OpenedVersion } from "../version/opened.ts";
import type { ChangedEpisode } from "./changed.ts";
import type { HashedEpisode, HashedRecording } from "./hashed-recording.ts";
import type { PlannedEpisode } from "./import-plan.ts";
import { joinSlots } from "./recording-rows.ts";
import { checkValuesTaken } from "./rules.ts";
import { misfits, refuseDifferences } from "./shape.ts";

// An update is a three-way merge of one episode's columns. It takes those in which the folder
// differs from the content that it was made from, so the dataset's own edits of the others stay.

/** A stored episode, and what it takes from a folder. */
interface Update {
  readonly hashed: HashedRecording;
  readonly recorded: HashedEpisode;
  readonly stored: Episode & { readonly episode: number; readonly firstRow: number };
  /** The row of the folder's episode at which the stored one starts. */
  readonly offset: number;
  /** Slots, under the dataset's names: those with other values, and those that the folder lacks. */
  readonly taken: readonly string[];
  readonly lost: readonly string[];
}

function updateOf(changed: ChangedEpisode, stored: Update["stored"], ref: string): Update {
  const { hashed, recorded, form, difference } = changed;
  const { name, info } = hashed.recording;
  const offset = stored.trimmedFrames - (form?.start ?? 0);
  if (offset < 0 || offset + stored.length > recorded.length) {
    const message = `episode ${recorded.episode} of ${name} was trimmed, and lacks frames that episode ${stored.episode} of ${ref} has`;
    throw new InvalidInputError("UPDATE_LACKS_FRAMES", message, {
      file: name,
      hint: "nothing was written; answer --changed keep, or trim that episode in the same way first",
    });
  }
  const slots = new Set(frameSlots(hashed.recording).map((slot) => slot.name));
  const [has, lacks] = [true, false].map((held) =>
    difference.slots
      .filter((slot) => difference.form.slots.includes(slot) === held)
      .map((slot) => renameSlot(slot, hashed.conversion.renames)),
  ) as [string[], string[]];
  // The episode's list of tasks is of all these columns together.
  const tasks = taskColumns(info);
  const taken = new Set(has.flatMap((slot) => (tasks.includes(slot) ? tasks : slot)));
  const lost = lacks.filter((slot) => !slots.has(slot));
  return { hashed, recorded, stored, offset, taken: [...taken].filter((s) => slots.has(s)), lost };
}

const camerasOf = ({ hashed, taken }: Update) =>
  cameraKeys(hashed.recording.info).filter((camera) => taken.includes(camera));

/** A feature goes if it came with every episode, and every episode has lost it. Others stay. */
function lostFeatures({ info }: Content, updates: readonly Update[], known: KnownEpisodes) {
  const lost = [...info.features.keys()].filter((name) =>
    updates.some((update) => update.lost.includes(name)),
  );
  const cameWith = ({ stored, hashed }: Update, name: string) =>
    known
      .get(stored.id)
      .forms[0]?.slots.some((slot) => renameSlot(slot, hashed.conversion.renames) === name);
  const removed = lost.filter(
    (name) =>
      !isMotion(name) &&
      updates.length === info.totalEpisodes &&
      updates.every((update) => update.lost.includes(name) && cameWith(update, name)),
  );
  return { removed, kept: lost.filter((name) => !removed.includes(name)) };
}

/** `content` with the features that one recording's updates bring. */
function withFeaturesOf(content: Content, updates: readonly Update[], dataset: string): Content {
  const { recording } = (updates[0] as Update).hashed;
  const taken = new Set(
    updates.flatMap((update) => update.taken.map((slot) => featureOfSlot(recording.info, slot))),
  );
  const unfit = realDifferences(content.info, recording.info).map(({ subject }) => subject);
  // New pictures come with the folder's rows, so those must fit as a new episode's would.
  const copies = updates.some((update) => camerasOf(update).length > 0);
  const unused = [...featuresOnlyIn(recording.info, content.info), ...(copies ? [] : unfit)];
  const theirs = removeFeatures(
    { ...content, ...recording, vocabularies: content.vocabularies, episodes: [] },
    unused.filter((name) => !taken.has(name)),
  );
  const found = (copies ? misfits : realDifferences)(content.info, theirs.info);
  refuseDifferences(found, dataset, recording.name);
  const { info, schema } = uniteFeatures(content, theirs);
  const stats = theirs.episodeSchema.fields.filter(({ name }) =>
    taken.has(parseStatsColumn(name)?.feature ?? ""),
  );
  const episodeSchema = episodeSchemaOf(info, content.episodeSchema, new Schema(stats));
  return { ...content, info, schema, episodeSchema };
}

/** The folder's values for the frames that the stored episode has, on a clock that starts with them. */
function trimmed(values: SlotValues, { offset, stored }: Update, fps: number): SlotValues {
  const cut = new Map([...values].map(([name, data]) => [name, data.slice(offset, stored.length)]));
  if (offset === 0) return cut;
  const clock = slotOf(cut, "timestamp");
  const [now, language] = [restarted(clock, fps, offset), cut.get(TIMED_LANGUAGE)];
  if (language) cut.set(TIMED_LANGUAGE, retimeLanguage(language, numbersOf(clock), numbersOf(now)));
  cut.delete("frame_index");
  return cut.set("timestamp", now);
}

/** One recording's updated episodes, with patches whose texts are numbered as in `vocabularies`. */
async function* patched(updates: readonly Update[], vocabularies: Vocabularies) {
  const { hashed } = updates[0] as Update;
  const { info } = hashed.recording;
  const wanted = new Set(["timestamp", ...updates.flatMap(({ taken }) => taken)]);
  const slots = slotsOfKind(frameSlots(hashed.recording), "values").filter(({ name }) =>
    wanted.has(name),
  );
  const numbering = new Numbering(info, vocabularies);
  const parts = hashed.read(
    updates.map(({ recorded }) => recorded.episode),
    slots,
  );
  for (const update of updates) {
    const { recorded, stored, taken } = update;
    const held: SlotValues[] = [];
    for (let rows = 0; rows < recorded.length; ) {
      const part: SlotValues = (await parts.next()).value;
      rows += slotOf(part, "timestamp").length;
      held.push(part);
    }
    const own = trimmed(joinSlots(held, slots), update, info.fps);
    const values = [...numbering.apply(stored, own, hashed.vocabularies)].filter(([name]) =>
      taken.includes(name),
    );
    const named = values.filter(([name]) => taskColumns(info).includes(name));
    const used = new Set(named.flatMap(([, data]) => textsIn(data, vocabularies)));
    const patches = new Map(values.map(([name, data]): [string, Patch] => [name, () => data]));
    const tasks = named.length > 0 ? recorded.tasks.filter((text) => used.has(text)) : stored.tasks;
    yield [stored.episode, { tasks, patches, edited: true }] as const;
  }
  await parts.return(undefined);
}

const textsIn = (data: Data, { tasks }: Vocabularies) =>
  [...new Set(numbersOf(data).filter((_, row) => isValid(data, row)))].map((at) => tasks.texts[at]);

/** `content`, whose stored rows and patches are both read with `vocabularies`, an extension of its own. */
function withVocabularies(content: Content, vocabularies: Vocabularies): Content {
  const [first] = content.episodes;
  const reader = first && { ...first.storedRows.reader, vocabularies };
  const episodes = content.episodes.map((episode) =>
    reader ? { ...episode, storedRows: { ...episode.storedRows, reader } } : episode,
  );
  const used = new Set(episodes.flatMap(({ tasks }) => tasks));
  const annotated = taskColumns(content.info).length > 1;
  const tasks = vocabularies.tasks.only((text) => annotated || used.has(text));
  const info = withTotals(content.info, { ...content.info, totalTasks: tasks.texts.length });
  return { ...content, info, episodes, vocabularies: { ...vocabularies, tasks } };
}

function warningsOf(before: Content, after: Content, updates: readonly Update[], kept: string[]) {
  const folders = some([...new Set(updates.map(({ hashed }) => hashed.recording.name))]);
  const partial = featuresOnlyIn(after.info, before.info).filter(
    (name) => updates.filter(({ taken }) => taken.includes(name)).length < before.episodes.length,
  );
  const found: (Warning | false)[] = [
    partial.length > 0 && {
      code: "FEATURE_ADDED",
      message: `${folders} adds ${some(partial)}, which the other episodes have as null`,
      hint: "LeRobot cannot train on nulls: `reelhouse feature` fills a feature in, or removes it",
    },
    kept.length > 0 && {
      code: "FEATURE_KEPT",
      message: `${folders} lacks ${some(kept)}, whose stored values stay`,
      hint: "`reelhouse feature remove` removes a feature from every episode",
    },
  ];
  return found.filter((warning) => warning !== false);
}

/**
 * The content of `parent` with these episodes updated. Their new values are held in memory. Those
 * with new pictures are also in `refilmed`, and get them when they are stored.
 */
export async function updateEpisodes(
  parent: OpenedVersion,
  changed: readonly ChangedEpisode[],
  known: KnownEpisodes,
) {
  const before = await parent.content();
  const byId = new Map(numbered(before.episodes).map((episode) => [episode.id, episode]));
  const updates = [...groupBy(changed, ({ id }) => id).values()].flatMap(([first]) => {
    const stored = first && byId.get(first.id);
    return stored ? [updateOf(first, stored, parent.ref)] : [];
  });
  const { removed, kept } = lostFeatures(before, updates, known);
  let content = removeFeatures(before, removed);
  let { vocabularies } = content;
  const episodes = [...content.episodes];
  const refilmed = new Map<HashedRecording, PlannedEpisode[]>();
  for (const [hashed, own] of groupBy(updates, (update) => update.hashed)) {
    checkValuesTaken(parent, hashed, own);
    content = withFeaturesOf(content, own, parent.dataset.name);
    const texts = labelColumns(hashed.recording.info);
    if (own.some(({ taken }) => taken.some((slot) => texts.has(slot)))) {
      vocabularies = unionOf(vocabularies, hashed.vocabularies);
    }
    for await (const [number, change] of patched(own, vocabularies)) {
      episodes[number] = { ...(episodes[number] as Episode), ...change };
    }
    const planned = own.flatMap((update): PlannedEpisode[] => {
      const [{ recorded, stored, offset }, cameras] = [update, camerasOf(update)];
      if (cameras.length === 0) return [];
      const { id, episode, firstRow } = stored;
      const [{ length }, refilms] = [recorded, { cameras, offset }];
      return [{ recorded, length, episode, firstRow, id, match: undefined, refilms }];
    });
    if (planned.length > 0) refilmed.set(hashed, planned);
  }
  content = withVocabularies({ ...content, episodes }, vocabularies);
  const warnings = warningsOf(before, content, updates, kept);
  return { content, refilmed, count: updates.length, removed, warnings };
}
