import type { ByteSource } from "@reelhouse/io";
import { checkKeys } from "@reelhouse/io";
import { scoreBlocks, scoreName } from "@reelhouse/lerobot-folder";
import type { Warning } from "@reelhouse/lerobot-folder/model";
import { episodeAt, formatJson, videoKeys } from "@reelhouse/lerobot-folder/model";
import { Field, LargeBinary, type RecordBatch, Schema } from "apache-arrow";
import { labelFields, labelTypeOf, plainLabel } from "../layout/labels.ts";
import { labelColumns } from "../layout/vocabulary.ts";
import { SELECTION } from "../option-keys.ts";
import type { EpisodeSelection } from "../options.ts";
import { readLabels } from "../read/labels.ts";
import { readRows } from "../read/rows.ts";
import { scoresOf, sidecarsOf } from "../read/sidecars.ts";
import { numbered } from "../version/content.ts";
import { checkKnown } from "../version/feature-names.ts";
import type { OpenedVersion } from "../version/opened.ts";
import { recordedScore, sourcesById } from "../version/scores.ts";
import type { DatasetVersion } from "../version/version.ts";
import { type Footage, readFootage } from "./footage.ts";
import { selectEpisodes } from "./selection.ts";

export interface FeatureInfo {
  readonly name: string;
  /** A NumPy type name, or `string`, `image`, `video` or `language`. */
  readonly dtype: string;
  readonly shape: readonly number[];
  /** As `info.json` has them: null, a list, or an object of lists. */
  readonly names: unknown;
}

export interface EpisodeInfo {
  readonly episode: number;
  /** Stays the same through edits, splits and merges. */
  readonly id: string;
  readonly length: number;
  /** The `index` of its first row. */
  readonly firstRow: number;
  readonly tasks: readonly string[];
  /** Those that are set. An integer is a bigint only where a number would round it. */
  readonly labels: Readonly<Record<string, boolean | number | bigint | string>>;
}

export interface LabelInfo {
  readonly name: string;
  readonly type: "boolean" | "integer" | "float" | "text";
  /** Its name in the Paimon table, which is another for a label that has had another type. */
  readonly column: string;
}

export interface ScoreInfo {
  /** Of its file in an export. */
  readonly path: string;
  /** The value columns. */
  readonly columns: readonly string[];
  /** How many of the version's episodes were scored. */
  readonly episodes: number;
}

export interface ScoreRows {
  /** Such as `progress`, for `scores/progress.parquet`. */
  readonly name: string;
  readonly episode: number;
  /** `frame_index`, and then the value columns. A frame without a score has no row. */
  readonly rows: RecordBatch;
}

export interface RowsOptions extends EpisodeSelection {
  /** The features to read. Default: all. */
  readonly columns?: readonly string[] | undefined;
}

/** Reads one version, which never changes. Each part is fetched when it is first asked for. */
export interface VersionReader {
  readonly version: DatasetVersion;
  readonly fps: number;
  readonly robotType: string | null;
  readonly features: readonly FeatureInfo[];
  readonly labels: readonly LabelInfo[];
  /** The texts of `info.json` and `stats.json`. */
  readonly infoJson: string;
  readonly statsJson: string | undefined;
  /** The commit of the Hub repository that it was imported from. */
  readonly sourceRevision: string | undefined;
  /** What its import or append warned of, repaired or dropped. */
  readonly findings: readonly (Warning & { readonly severity: string })[];
  /** By `task_index`. */
  tasks(): Promise<readonly string[]>;
  /** By feature, the texts that its numbers stand for: `task_index`, `subtask_index` and annotations. */
  indexedTexts(): Promise<ReadonlyMap<string, readonly string[]>>;
  episodes(): Promise<EpisodeInfo[]>;
  /** The files that are none of LeRobot's tables or videos. */
  files(): Promise<{ readonly path: string; readonly size: number; open(): Promise<ByteSource> }[]>;
  scores(): Promise<ScoreInfo[]>;
  /** Yields each score of each selected episode that has it. No frame is read. */
  scoreRows(selection?: EpisodeSelection): AsyncIterable<ScoreRows>;
  /** The bytes of all its files, and how they divide into those shared with its parent and the rest. */
  bytes(): Promise<{ readonly total: number; readonly shared: number; readonly added: number }>;
  /**
   * Yields one batch for each selected episode, numbered as in the version and in the Arrow types
   * that were imported. A video feature comes as encoded `VideoFrameDescriptor`s; no video is read.
   */
  rows(options?: RowsOptions): AsyncIterable<RecordBatch>;
  /** Where one camera's pictures of an episode are, if it has any. Nothing is decoded. */
  footage(episode: number, camera: string): Promise<Footage | undefined>;
}

async function* rowsOf(opened: OpenedVersion, options: RowsOptions): AsyncGenerator<RecordBatch> {
  checkKeys(options, { columns: true, ...SELECTION });
  const videos = videoKeys(opened.info).map((name) => new Field(name, new LargeBinary(), true));
  const fields = new Map([...opened.schema.fields, ...videos].map((field) => [field.name, field]));
  const { columns = [...fields.keys()] } = options;
  for (const name of columns) checkKnown(name, [...fields.keys()]);
  const schema = new Schema(columns.flatMap((name) => fields.get(name) ?? []));
  const numbers = await selectEpisodes(opened, options);
  const content = await opened.content();
  const all = numbered(content.episodes);
  yield* readRows(
    content,
    numbers.map((number) => episodeAt(all, number)),
    schema,
  );
}

async function describeScores(opened: OpenedVersion): Promise<ScoreInfo[]> {
  const scores = await scoresOf(opened);
  const entries = scores.length > 0 ? await opened.entries() : [];
  return scores.map((score) => {
    const scored = sourcesById(score);
    const episodes = entries.filter(({ id }) => scored.has(id)).length;
    return { path: score.path, columns: score.schema.names.slice(1).map(String), episodes };
  });
}

async function* scoreRowsOf(opened: OpenedVersion, selection: EpisodeSelection) {
  checkKeys(selection, SELECTION);
  const scores = await scoresOf(opened);
  if (scores.length === 0) return;
  const chosen = new Set(await selectEpisodes(opened, selection));
  const entries = numbered(await opened.entries());
  for (const score of scores) {
    const { episodes, read } = recordedScore(score, entries);
    const wanted = episodes.filter((at) => chosen.has(at)).map((at) => episodeAt(entries, at));
    for (const block of scoreBlocks(wanted)) {
      for (const [at, rows] of (await read(block.map(({ episode }) => episode))).entries()) {
        yield { name: scoreName(score.path), episode: episodeAt(block, at).episode, rows };
      }
    }
  }
}

async function indexedTexts(opened: OpenedVersion) {
  const vocabularies = await opened.vocabularies();
  return new Map(
    [...labelColumns(opened.info)].flatMap(([feature, name]) => {
      const texts = vocabularies[name]?.texts;
      return texts ? [[feature, texts] as const] : [];
    }),
  );
}

async function describeEpisodes(opened: OpenedVersion): Promise<EpisodeInfo[]> {
  const labelled =
    labelFields(opened.episodeSchema).length > 0 ? await readLabels(opened) : undefined;
  return numbered(await opened.entries()).map(({ episode, id, length, firstRow, tasks }) => {
    const labels = [...(labelled?.get(id) ?? [])].map(([name, value]) => [name, plainLabel(value)]);
    return { episode, id, length, firstRow, tasks, labels: Object.fromEntries(labels) };
  });
}

export function readerOf(opened: OpenedVersion): VersionReader {
  const { info, stored, extra } = opened;
  return {
    version: opened.describe(),
    fps: info.fps,
    robotType: info.robotType,
    features: [...info.features].map(([name, { dtype, shape, names }]) => {
      return { name, dtype, shape, names: JSON.parse(formatJson(names)) };
    }),
    labels: labelFields(opened.episodeSchema).map(({ name, type }) => {
      return {
        name,
        type: labelTypeOf(type) ?? "text",
        column: opened.columns("episodes").get(name) ?? name,
      };
    }),
    infoJson: stored.columns.info_json ?? "",
    statsJson: stored.columns.stats_json,
    sourceRevision: stored.columns.source_revision,
    findings: extra.findings,
    tasks: async () => (await opened.vocabularies()).tasks.texts,
    indexedTexts: () => indexedTexts(opened),
    episodes: () => describeEpisodes(opened),
    files: async () => [...(await sidecarsOf(opened)).files],
    scores: () => describeScores(opened),
    scoreRows: (selection = {}) => scoreRowsOf(opened, selection),
    bytes: () => stored.bytes(),
    rows: (options = {}) => rowsOf(opened, options),
    footage: (episode, camera) => readFootage(opened, episode, camera),
  };
}
