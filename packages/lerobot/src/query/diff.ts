import { formatJson, isImage, taskColumns } from "@reelhouse/lerobot-folder/model";
import { featureType } from "../layout/compatibility.ts";
import type { EpisodeEntry } from "../layout/episode-entry.ts";
import {
  type Labels,
  labelChanges,
  labelFields,
  labelTypeOf,
  plainLabel,
} from "../layout/labels.ts";
import { describeRule, formerNames } from "../layout/rules.ts";
import { cameraKeys } from "../layout/slots.ts";
import { readLabels } from "../read/labels.ts";
import { storedScores } from "../read/scores.ts";
import type { OpenedVersion } from "../version/opened.ts";
import { rulesOf } from "../version/rules.ts";
import type { DatasetVersion } from "../version/version.ts";
import { changedProperties, type FeatureChange } from "./changed-features.ts";
import { changedValues } from "./changed-values.ts";

export interface EpisodeSummary {
  readonly id: string;
  /** Its number in the version that has it. */
  readonly episode: number;
  readonly length: number;
  readonly tasks: readonly string[];
}

/** Null where the episode does not have the label. */
export interface LabelChange {
  readonly name: string;
  readonly before: boolean | number | bigint | string | null;
  readonly after: boolean | number | bigint | string | null;
}

/** An episode that both versions have, with other content or labels. */
export interface EpisodeChange {
  readonly before: EpisodeSummary;
  readonly after: EpisodeSummary;
  /** The frames of `before` that `after` has. After a revert they reach outside `before`. */
  readonly trimmed: { readonly start: number; readonly end: number } | undefined;
  readonly relabelled: boolean;
  /** The cameras that have other video. */
  readonly newVideo: readonly string[];
  /** The features of both versions that have other values, apart from what the above bring about. */
  readonly newValues: readonly string[];
  /** Whether there are any of those. */
  readonly otherValues: boolean;
  readonly labels: readonly LabelChange[];
}

export interface NameChanges {
  readonly added: readonly string[];
  readonly removed: readonly string[];
  readonly changed: readonly string[];
}

/** How two versions differ. Episodes are compared by identity, whatever their numbers. */
export interface VersionDiff {
  readonly from: DatasetVersion;
  readonly to: DatasetVersion;
  readonly episodes: {
    readonly added: readonly EpisodeSummary[];
    readonly removed: readonly EpisodeSummary[];
    readonly changed: readonly EpisodeChange[];
    readonly unchanged: number;
    /** Whether the episodes that both have stand in another order. */
    readonly reordered: boolean;
  };
  readonly features: NameChanges & {
    readonly renamed: readonly { readonly from: string; readonly to: string }[];
  };
  /** What differs in the features that both have: their descriptions, and their values. */
  readonly featureChanges: readonly FeatureChange[];
  /** The columns. One that has `changed` has another type. */
  readonly labels: NameChanges;
  /** The standing edits, as `rules` words them. */
  readonly rules: Omit<NameChanges, "changed">;
  readonly tasks: Omit<NameChanges, "changed">;
  readonly files: NameChanges;
  /** The keys of `info.json` that differ, beside the features, totals and splits. */
  readonly info: readonly string[];
  readonly statsChanged: boolean;
}

function compare(
  before: ReadonlyMap<string, string>,
  after: ReadonlyMap<string, string>,
): NameChanges {
  return {
    added: [...after.keys()].filter((name) => !before.has(name)),
    removed: [...before.keys()].filter((name) => !after.has(name)),
    changed: [...after]
      .filter(([name, value]) => (before.get(name) ?? value) !== value)
      .map(([name]) => name),
  };
}

function diffFeatures(from: OpenedVersion, to: OpenedVersion): VersionDiff["features"] {
  const described = ({ info }: OpenedVersion) =>
    new Map(
      [...info.features].map(([name, feature]) => [
        name,
        featureType(feature) + formatJson(feature.names),
      ]),
    );
  const { added, removed, changed } = compare(described(from), described(to));
  const recorded = (version: OpenedVersion, a: string, b: string) =>
    formerNames(rulesOf(version)).get(a) === b;
  const sameColumn = (a: string, b: string) =>
    from.dataset.name === to.dataset.name &&
    from.columns("frames").get(a) === to.columns("frames").get(b);
  const renamed = removed.flatMap((old) => {
    const now = added.find(
      (name) => sameColumn(old, name) || recorded(to, old, name) || recorded(from, name, old),
    );
    return now === undefined ? [] : [{ from: old, to: now }];
  });
  return {
    added: added.filter((name) => !renamed.some((pair) => pair.to === name)),
    removed: removed.filter((name) => !renamed.some((pair) => pair.from === name)),
    changed,
    renamed,
  };
}

type Entry = EpisodeEntry & { readonly episode: number; readonly labels: Labels | undefined };

function changedLabels(before: Entry, after: Entry): LabelChange[] {
  return [...labelChanges(before.labels, after.labels)].map(([name, value]) => {
    const was = before.labels?.get(name);
    return {
      name,
      before: was === undefined ? null : plainLabel(was),
      after: value === null ? null : plainLabel(value),
    };
  });
}

const summarise = ({ id, episode, length, tasks }: Entry): EpisodeSummary => ({
  id,
  episode,
  length,
  tasks,
});

function changeOf(
  before: Entry,
  after: Entry,
  features: VersionDiff["features"],
  columns: Readonly<Record<"changed" | "tasks" | "images", readonly string[]>>,
): EpisodeChange | undefined {
  const start = after.trimmedFrames - before.trimmedFrames;
  const trimmed =
    start !== 0 || after.length !== before.length
      ? { start, end: start + after.length }
      : undefined;
  // Two trims may have no row in common, and then only their lists of tasks can be compared.
  const apart = start >= before.length || start + after.length <= 0;
  const relabelled = apart
    ? !after.tasks.some((task) => before.tasks.includes(task))
    : columns.changed.includes("task_index");
  const formerName = (camera: string) =>
    features.renamed.find(({ to }) => to === camera)?.from ?? camera;
  const hasOtherPictures = (camera: string) =>
    !features.added.includes(camera) &&
    before.pictures.get(formerName(camera)) !== after.pictures.get(camera);
  const newVideo = [...after.footage]
    .filter(([camera, { hash }]) => before.footage.get(formerName(camera))?.hash !== hash)
    .map(([camera]) => camera)
    .filter(hasOtherPictures);
  // A trim changes the digest of the images too, and no edit replaces them.
  const newImages = trimmed ? [] : columns.images.filter(hasOtherPictures);
  const newValues = [...new Set([...columns.changed, ...newImages])].filter(
    (name) => !(relabelled && columns.tasks.includes(name)),
  );
  const otherValues = newValues.length > 0;
  const labels = changedLabels(before, after);
  if (!trimmed && !relabelled && newVideo.length + labels.length === 0 && !otherValues)
    return undefined;
  return {
    before: summarise(before),
    after: summarise(after),
    trimmed,
    relabelled,
    newVideo,
    newValues,
    otherValues,
    labels,
  };
}

async function diffEpisodes(
  from: OpenedVersion,
  to: OpenedVersion,
  features: VersionDiff["features"],
) {
  const byId = async (version: OpenedVersion) => {
    const [entries, labels] = await Promise.all([version.entries(), readLabels(version)]);
    return new Map(
      entries.map((entry, episode) => [
        entry.id,
        { ...entry, episode, labels: labels.get(entry.id) },
      ]),
    );
  };
  const [before, after] = await Promise.all([byId(from), byId(to)]);
  const pairs = [...after.values()].flatMap((entry) => {
    const old = before.get(entry.id);
    return old ? [[old, entry] as const] : [];
  });
  const unlike = pairs.filter(([old, entry]) => old.contentHash !== entry.contentHash);
  const columns = await changedValues(
    from,
    to,
    unlike.map(([old, entry]) => [old.episode, entry.episode]),
    new Map(features.renamed.map((pair) => [pair.from, pair.to])),
  );
  const tasks = taskColumns(to.info);
  const values = new Map(unlike.map(([{ id }], at) => [id, columns[at]]));
  const images = cameraKeys(to.info).filter((camera) => isImage(to.info, camera));
  const changed = pairs.flatMap(
    ([old, entry]) =>
      changeOf(old, entry, features, { changed: values.get(old.id) ?? [], tasks, images }) ?? [],
  );
  return {
    added: [...after.values()].filter(({ id }) => !before.has(id)).map(summarise),
    removed: [...before.values()].filter(({ id }) => !after.has(id)).map(summarise),
    changed,
    unchanged: pairs.length - changed.length,
    reordered: pairs.some(([old], at) => old.episode < (pairs[at - 1]?.[0].episode ?? -1)),
  };
}

async function namedParts(version: OpenedVersion) {
  const files = new Map<string, string>();
  for await (const { path, sha256 } of version.stored.files()) files.set(path, sha256);
  for (const { path, sources } of await storedScores(version)) {
    files.set(path, sources.map(({ stored }) => stored?.part.sha256).join());
  }
  const { texts } = (await version.vocabularies()).tasks;
  const keys = [...version.info.json].filter(([key]) => !/^(features|splits|total_\w+)$/.test(key));
  return {
    files,
    labels: new Map(
      labelFields(version.episodeSchema).map(({ name, type }) => [name, `${labelTypeOf(type)}`]),
    ),
    rules: new Map(rulesOf(version).standing.map((rule) => [rule.id, describeRule(rule)])),
    tasks: new Map(texts.map((text) => [text, ""])),
    info: new Map(keys.map(([key, value]) => [key, formatJson(value)])),
  };
}

function diffRules(before: ReadonlyMap<string, string>, after: ReadonlyMap<string, string>) {
  const only = (ours: typeof before, theirs: typeof before) =>
    [...ours].flatMap(([id, text]) => (theirs.has(id) ? [] : [text]));
  return { added: only(after, before), removed: only(before, after) };
}

function featureChanges(
  from: OpenedVersion,
  to: OpenedVersion,
  { added, renamed }: VersionDiff["features"],
  changed: readonly EpisodeChange[],
): FeatureChange[] {
  return [...to.info.features.keys()].flatMap((name) => {
    if (added.includes(name)) return [];
    const properties = changedProperties(
      from,
      to,
      name,
      renamed.find((pair) => pair.to === name)?.from,
    );
    const episodes = changed
      .filter(({ newValues, newVideo }) => newValues.includes(name) || newVideo.includes(name))
      .map(({ after }) => after.episode);
    return properties.length + episodes.length > 0 ? [{ name, properties, episodes }] : [];
  });
}

export async function diffVersions(from: OpenedVersion, to: OpenedVersion): Promise<VersionDiff> {
  const features = diffFeatures(from, to);
  const [episodes, before, after] = await Promise.all([
    diffEpisodes(from, to, features),
    namedParts(from),
    namedParts(to),
  ]);
  const { added, removed } = compare(before.tasks, after.tasks);
  return {
    from: from.describe(),
    to: to.describe(),
    episodes,
    features,
    featureChanges: featureChanges(from, to, features, episodes.changed),
    labels: compare(before.labels, after.labels),
    rules: diffRules(before.rules, after.rules),
    tasks: { added, removed },
    files: compare(before.files, after.files),
    info: Object.values(compare(before.info, after.info)).flat(),
    statsChanged: from.stored.columns.stats_json !== to.stored.columns.stats_json,
  };
}
