import { type ByteSource, checkKeys, hasMethods, type ObjectStore } from "@reelhouse/io";
import { openStore } from "@reelhouse/io/node";
import type { ExportReport } from "@reelhouse/lerobot-folder";
import type { WorkOptions } from "@reelhouse/lerobot-folder/model";
import type { Environment } from "@reelhouse/table-core";
import { listGroups } from "@reelhouse/table-core/versions";
import type { Audit, AuditOptions } from "./audit/report.ts";
import type { Plan, PlanProgress } from "./distribute/open-plan.ts";
import type { StagedTask } from "./distribute/stage.ts";
import type { EpisodeEdit } from "./edits/episode-edit.ts";
import type { NewEpisode } from "./ingest/episode.ts";
import type { WatchFolderOptions } from "./ingest/watch.ts";
import type { MergeBranchOptions, UndoOptions } from "./merging/options.ts";
import {
  APPEND,
  EXPORT,
  NEW_EPISODE,
  PLAN,
  PUBLISH,
  PUSH,
  SELECTION,
  SPLIT_PART,
  type SplitPartKeys,
  STATS,
  WATCH,
  WORK,
} from "./option-keys.ts";
import type * as options from "./options.ts";
import type { Prepared, PrepareOptions } from "./prepare/prepare.ts";
import type { Checkout, CheckoutOptions } from "./query/checkout.ts";
import type { VersionDiff } from "./query/diff.ts";
import { type DatasetListing, listDataset } from "./query/listing.ts";
import type { VersionReader } from "./query/reader.ts";
import type { Verification } from "./query/verify.ts";
import type { SqlOptions, SqlResult } from "./sql/query.ts";
import type { Training, TrainOptions } from "./train/prepare-training.ts";
import type { PullOptions, PushOptions, TransferOutcome } from "./transfer/outcome.ts";
import type {
  RemoveOptions,
  RemoveOutcome,
  RenameOptions,
  RenameOutcome,
} from "./transfer/whole-dataset.ts";
import { collectGarbage, dropVersion, type GcOutcome } from "./upkeep/gc.ts";
import type { RepairOptions, RepairOutcome } from "./upkeep/repair.ts";
import type { WatchOptions } from "./upkeep/watch.ts";
import { destinationOf } from "./version/branch.ts";
import type { Outcome, StandingEdit } from "./version/outcome.ts";
import {
  type Dataset,
  type DatasetVersion,
  describeVersion,
  openDataset,
  type Ref,
  splitRef,
} from "./version/version.ts";

/**
 * The datasets in a folder or bucket. A ref is `dataset`, or `dataset@` and a sequence number, name,
 * branch or version id. Every failure is a `ReelhouseError`, and leaves the last version intact.
 *
 * Any number of handles and processes may use one warehouse at once. A handle caches what cannot
 * change, so keep it. Each method loads its own code when it is first called.
 */
export class Warehouse {
  readonly #store: ObjectStore;
  readonly #environment: Environment | undefined;
  readonly #datasets = new Map<string, Dataset>();

  /** @internal Use `openWarehouse`. */
  constructor(store: ObjectStore, environment?: Environment) {
    this.#store = store;
    this.#environment = environment;
  }

  /** The absolute path or URI. */
  get location(): string {
    return this.#store.uri("");
  }

  #dataset(name: string): Dataset {
    const dataset = this.#datasets.get(name) ?? openDataset(this.#store, name, this.#environment);
    this.#datasets.set(name, dataset);
    return dataset;
  }

  #ref(ref: string): Ref {
    const { name, version } = splitRef(ref);
    return { dataset: this.#dataset(name), version };
  }

  /** @internal The stored version behind a ref. */
  async opened(ref: string) {
    const { dataset, version } = this.#ref(ref);
    const [{ OpenedVersion }, found] = await Promise.all([
      import("./version/opened.ts"),
      dataset.resolve(version),
    ]);
    return OpenedVersion.open(dataset, found);
  }

  /**
   * Publishes a version equal to a LeRobot folder, reusing what is stored. After an interruption,
   * the same call goes on where it stopped.
   */
  async import(
    source: string | ObjectStore,
    dataset: string,
    settings: options.ImportOptions = {},
  ): Promise<Outcome> {
    checkKeys(settings, { ...PUBLISH, salvage: true, taskBytes: true });
    const { ingestFolder } = await import("./ingest/resume.ts");
    return ingestFolder("import", source, this.#ref(dataset), settings);
  }

  /** Adds the folder's episodes that the dataset neither has nor has deleted. It resumes too. */
  async append(
    source: string | ObjectStore,
    dataset: string,
    settings: options.AppendOptions = {},
  ): Promise<Outcome> {
    checkKeys(settings, APPEND);
    const { ingestFolder } = await import("./ingest/resume.ts");
    return ingestFolder("append", source, this.#ref(dataset), settings);
  }

  /**
   * Appends each episode soon after the folder's recorder has saved it, and resolves when the signal
   * aborts. It waits for a folder that is absent, and outlasts failures that may pass.
   */
  async watchFolder(
    source: string | ObjectStore,
    dataset: string,
    settings: WatchFolderOptions,
  ): Promise<void> {
    const { tag: _tag, force: _force, ...append } = APPEND;
    checkKeys(settings, { ...append, interval: true, onAppended: true, onWarning: true });
    return (await import("./ingest/watch.ts")).watchFolder(source, this.#ref(dataset), settings);
  }

  /**
   * Checks folders, and cuts their import into tasks for `stage` and `commit`. The result is that of
   * an import of the first and an append of each other, in one version.
   */
  async plan(
    sources: string | readonly string[],
    dataset: string,
    settings: options.PlanOptions = {},
  ): Promise<Plan> {
    checkKeys(settings, PLAN);
    const { createPlan } = await import("./distribute/create.ts");
    return createPlan([sources].flat(), this.#ref(dataset), settings);
  }

  /** Runs one task of a plan, anywhere that sees the warehouse and the source, any number of times. */
  async stage(plan: string, task: number, settings: WorkOptions = {}): Promise<StagedTask> {
    checkKeys(settings, WORK);
    return (await import("./distribute/stage.ts")).stageTask(this.#ref(plan), task, settings);
  }

  /** Publishes a plan as one version, and ends it. Rejects with `TASKS_MISSING` until all are staged. */
  async commit(plan: string, settings: options.CommitOptions = {}): Promise<Outcome> {
    checkKeys(settings, { ...WORK, message: true, tag: true, dryRun: true, force: true });
    return (await import("./distribute/commit.ts")).commitPlan(this.#ref(plan), settings);
  }

  /** The dataset's open plans, oldest first. */
  async plans(dataset: string): Promise<PlanProgress[]> {
    return (await import("./distribute/open-plan.ts")).listPlans(this.#ref(dataset).dataset);
  }

  /** Ends a plan without publishing it, and deletes what its tasks have written. */
  async abandon(plan: string): Promise<void> {
    return (await import("./distribute/open-plan.ts")).abandonPlan(this.#ref(plan));
  }

  /** Adds one episode from Arrow rows and MP4s. Repeating the call adds nothing. */
  async appendEpisode(
    dataset: string,
    episode: NewEpisode,
    settings: Omit<options.AppendOptions, "salvage"> = {},
  ): Promise<Outcome> {
    checkKeys(settings, { ...PUBLISH, taskBytes: true, restore: true, changed: true });
    checkKeys(episode, NEW_EPISODE);
    const { appendEpisode } = await import("./ingest/episode.ts");
    return appendEpisode(await destinationOf(this.#ref(dataset), settings), episode, settings);
  }

  /**
   * Writes a LeRobot folder, whole or not at all: to a new or empty folder or `s3://bucket/prefix`,
   * or as the content of `hf://datasets/owner/name`.
   */
  async export(
    ref: string,
    folder: string,
    settings: options.ExportOptions = {},
  ): Promise<ExportReport> {
    checkKeys(settings, EXPORT);
    const [{ exportVersion }, version] = await Promise.all([
      import("./query/export.ts"),
      this.opened(ref),
    ]);
    return exportVersion(version, folder, settings);
  }

  /** A read-only export in the cache, with linked videos. It is made once, however many ask. */
  async checkout(ref: string, settings: CheckoutOptions = {}): Promise<Checkout> {
    checkKeys(settings, { ...WORK, format: true, without: true });
    const { checkoutVersion } = await import("./query/checkout.ts");
    return checkoutVersion(await this.opened(ref), settings);
  }

  /** The cached folder by which Python reads a version in place. It holds no video. */
  async prepare(ref: string, settings: PrepareOptions = {}): Promise<Prepared> {
    checkKeys(settings, { ...WORK, without: true });
    return (await import("./prepare/prepare.ts")).prepareVersion(this.#ref(ref), settings);
  }

  /**
   * Prepares a version for the installed LeRobot, and completes the arguments of `lerobot-train`.
   * If those resume a run, the version is the checkpoint's. Running the command is up to you.
   */
  async prepareTraining(
    ref: string,
    args: readonly string[],
    settings: TrainOptions = {},
  ): Promise<Training> {
    checkKeys(settings, { ...WORK, without: true, launcher: true });
    const { prepareTraining } = await import("./train/prepare-training.ts");
    return prepareTraining(this.#ref(ref), args, settings);
  }

  /**
   * Copies the versions, branches and names that another warehouse lacks. Rejects with
   * `BRANCH_MOVED` where both have new versions. After an interruption, the same call goes on.
   */
  async push(
    dataset: string,
    to: string | URL | ObjectStore,
    settings: PushOptions = {},
  ): Promise<TransferOutcome> {
    checkKeys(settings, PUSH);
    const ref = this.#ref(dataset);
    const other = openDataset(await storeAt(to), ref.dataset.name, this.#environment);
    return (await import("./transfer/push.ts")).push(ref, other, settings);
  }

  /**
   * Copies what this warehouse lacks from another, and merges where both have new versions. If that
   * rejects, as with `MERGE_CONFLICT`, the other's versions wait on a side branch. It resumes too.
   */
  async pull(
    from: string | URL | ObjectStore,
    dataset: string,
    settings: PullOptions = {},
  ): Promise<TransferOutcome> {
    checkKeys(settings, { ...PUSH, latest: true, prefer: true, message: true, tag: true });
    const ref = this.#ref(dataset);
    const other = openDataset(await storeAt(from), ref.dataset.name, this.#environment);
    return (await import("./transfer/pull.ts")).pull(other, ref, settings);
  }

  /** A damaged dataset is listed with its `error`. */
  async list(): Promise<DatasetListing[]> {
    const listings = (await listGroups(this.#store)).map((name) =>
      listDataset(this.#dataset(name)),
    );
    return (await Promise.all(listings)).filter(({ versions, error }) => versions > 0 || error);
  }

  /** Newest first: for a dataset the versions of all branches, and for a ref its ancestry. */
  async log(ref: string): Promise<DatasetVersion[]> {
    const { dataset, version } = this.#ref(ref);
    const all = version === undefined ? await dataset.versions() : [];
    return (all.length > 0 ? all : await dataset.log(version)).map((one) =>
      describeVersion(dataset, one),
    );
  }

  /** Opens a version for reading. */
  async open(ref: string): Promise<VersionReader> {
    const [{ readerOf }, version] = await Promise.all([
      import("./query/reader.ts"),
      this.opened(ref),
    ]);
    return readerOf(version);
  }

  /**
   * Checks one DuckDB `SELECT` on a version's `frames`, `episodes`, `tasks`, `versions` and `audit`.
   * Iterate the result to run it. Needs the optional package `@duckdb/node-api`.
   */
  async sql(ref: string, query: string, settings: SqlOptions = {}): Promise<SqlResult> {
    checkKeys(settings, { signal: true });
    const { queryVersion } = await import("./sql/query.ts");
    return queryVersion(await this.opened(ref), query, settings);
  }

  /**
   * Measures every episode, and flags those worth a look. It publishes nothing, and keeps the
   * measures in the user's cache, so that only new episodes cost anything.
   */
  async audit(ref: string, settings: AuditOptions = {}): Promise<Audit> {
    checkKeys(settings, { ...WORK, decoder: true });
    return (await import("./audit/version.ts")).auditVersion(await this.opened(ref), settings);
  }

  /** Compares two versions, of one dataset or of two. */
  async diff(from: string, to: string): Promise<VersionDiff> {
    const { diffVersions } = await import("./query/diff.ts");
    return diffVersions(await this.opened(from), await this.opened(to));
  }

  /** Names a version. A name that another version has moves only with `force`. */
  async tag(ref: string, name: string, settings: options.TagOptions = {}): Promise<DatasetVersion> {
    checkKeys(settings, { force: true });
    const { dataset, version } = this.#ref(ref);
    const named = await dataset.resolve(version);
    return describeVersion(
      dataset,
      await dataset.setName(name, named, { keepNames: !settings.force }),
    );
  }

  /** Removes a name. Its version stays. */
  async untag(dataset: string, name: string): Promise<void> {
    await this.#ref(dataset).dataset.removeName(name);
  }

  /** Checks every file of a version against its checksum; for a bare dataset, of every version. */
  async verify(ref: string, settings: WorkOptions = {}): Promise<Verification> {
    checkKeys(settings, WORK);
    const { verifyVersions } = await import("./query/verify.ts");
    const { dataset, version } = this.#ref(ref);
    const only = version === undefined ? undefined : await dataset.resolve(version);
    return verifyVersions(dataset, only, settings);
  }

  /**
   * Rebuilds damaged metadata, and restores files from bytes that give their checksums. It deletes
   * nothing, and reports what it could not bring back.
   */
  async repair(dataset: string, settings: RepairOptions = {}): Promise<RepairOutcome> {
    checkKeys(settings, { ...WORK, from: true, acceptUnverified: true, dryRun: true });
    const { repairDataset } = await import("./upkeep/repair.ts");
    // A handle remembers what it has read, and that may have been damaged.
    return repairDataset(this.#dataset(dataset), settings).finally(() =>
      this.#datasets.delete(dataset),
    );
  }

  /** Drops episodes. A later `append` does not bring them back. */
  async delete(ref: string, settings: options.DeleteOptions): Promise<Outcome> {
    checkKeys(settings, { ...PUBLISH, ...SELECTION });
    return (await import("./edits/delete.ts")).deleteEpisodes(this.#ref(ref), settings);
  }

  /** Keeps a range of each selected episode's frames. Their timestamps start again at 0. */
  async trim(ref: string, settings: options.TrimOptions): Promise<Outcome> {
    checkKeys(settings, { ...PUBLISH, ...SELECTION, keep: true, idle: true });
    checkKeys(settings.keep, { start: true, end: true });
    if (typeof settings.idle === "object")
      checkKeys(settings.idle, { features: true, threshold: true, margin: true });
    return (await import("./edits/trim.ts")).trimEpisodes(this.#ref(ref), settings);
  }

  async relabel(ref: string, settings: options.RelabelOptions): Promise<Outcome> {
    checkKeys(settings, { ...PUBLISH, ...SELECTION, task: true });
    return (await import("./edits/relabel.ts")).relabelEpisodes(this.#ref(ref), settings);
  }

  /** Sets or unsets labels: typed columns of the episodes table. It reads and writes no frame. */
  async label(ref: string, settings: options.LabelOptions): Promise<Outcome> {
    checkKeys(settings, {
      ...PUBLISH,
      ...SELECTION,
      set: true,
      unset: true,
      from: true,
      fileOptions: true,
    });
    return (await import("./edits/label.ts")).labelEpisodes(this.#ref(ref), settings);
  }

  /**
   * Publishes deletes, trims, tasks and labels of single episodes as one version. Rejects with
   * `MERGE_CONFLICT`, and publishes none, if any no longer fits what was done since its `madeOn`.
   */
  async edit(
    ref: string,
    edits: readonly EpisodeEdit[],
    settings: options.PublishOptions = {},
  ): Promise<Outcome> {
    checkKeys(settings, PUBLISH);
    return (await import("./edits/several.ts")).editEpisodes(this.#ref(ref), edits, settings);
  }

  /** Publishes an old version again, as the head of its branch. */
  async revert(ref: string, settings: options.PublishOptions = {}): Promise<Outcome> {
    checkKeys(settings, PUBLISH);
    return (await import("./edits/revert.ts")).revertTo(this.#ref(ref), settings);
  }

  /** Takes back one version's change on the head of its branch, and keeps the later ones. */
  async undo(ref: string, settings: UndoOptions = {}): Promise<Outcome> {
    checkKeys(settings, { ...PUBLISH, prefer: true });
    return (await import("./merging/undo.ts")).undoVersion(this.#ref(ref), settings);
  }

  /** Brings a branch's changes into `main`, as a version with two parents. */
  async mergeBranch(ref: string, settings: MergeBranchOptions = {}): Promise<Outcome> {
    checkKeys(settings, { ...PUBLISH, prefer: true, into: true, noBase: true });
    return (await import("./merging/merge-branch.ts")).mergeBranch(this.#ref(ref), settings);
  }

  /** Makes a new dataset of each part. The outcomes are in the order of `parts`; with `label` there is one. */
  async split(
    ref: string,
    parts: readonly options.SplitPart[],
    settings: options.SplitOptions = {},
  ): Promise<Outcome[]> {
    checkKeys(settings, { ...PUBLISH, seed: true, label: true });
    for (const part of parts) checkKeys<SplitPartKeys>(part, SPLIT_PART);
    if (settings.label !== undefined) {
      const { splitByLabel } = await import("./edits/split-label.ts");
      return [await splitByLabel(this.#ref(ref), settings.label, parts, settings)];
    }
    const { splitVersion } = await import("./edits/split.ts");
    return splitVersion(await this.opened(ref), parts, (name) => this.#dataset(name), settings);
  }

  /** Makes a new dataset of the episodes of several versions. */
  async merge(
    dataset: string,
    refs: readonly string[],
    settings: options.MergeOptions = {},
  ): Promise<Outcome> {
    checkKeys(settings, { ...PUBLISH, rename: true, commonFeatures: true, robotType: true });
    const { mergeVersions } = await import("./edits/merge.ts");
    const merged = this.#dataset(dataset);
    return mergeVersions(merged, await Promise.all(refs.map((ref) => this.opened(ref))), settings);
  }

  /**
   * Adds features from a Parquet, CSV or JSON Lines file, keyed by `episode_id` or `episode_index`,
   * with or without `frame_index`. The file must cover every row of the version.
   */
  async addFeature(
    ref: string,
    file: string,
    settings: options.AddFeatureOptions = {},
  ): Promise<Outcome> {
    checkKeys(settings, { ...PUBLISH, columns: true, name: true, dtype: true, replace: true });
    return (await import("./edits/add-feature.ts")).addFeature(this.#ref(ref), file, settings);
  }

  async removeFeature(
    ref: string,
    names: string | readonly string[],
    settings: options.PublishOptions = {},
  ): Promise<Outcome> {
    checkKeys(settings, PUBLISH);
    return (await import("./edits/features.ts")).removeFeature(
      this.#ref(ref),
      [names].flat(),
      settings,
    );
  }

  /** A later `append` of a folder with the old name renames it too. */
  async renameFeature(
    ref: string,
    from: string,
    to: string,
    settings: options.PublishOptions = {},
  ): Promise<Outcome> {
    checkKeys(settings, PUBLISH);
    return (await import("./edits/features.ts")).renameFeature(this.#ref(ref), from, to, settings);
  }

  /** Names a vector's dimensions: a list, or a text such as `a,b,c`. */
  async nameDimensions(
    ref: string,
    feature: string,
    names: string | readonly string[],
    settings: options.PublishOptions = {},
  ): Promise<Outcome> {
    checkKeys(settings, PUBLISH);
    const { nameDimensions } = await import("./edits/dimensions.ts");
    return nameDimensions(this.#ref(ref), feature, names, settings);
  }

  /** Keeps and reorders a vector's dimensions: positions and names, or a text such as `0-2,gripper`. */
  async selectDimensions(
    ref: string,
    feature: string,
    dimensions: string | readonly (number | string)[],
    settings: options.PublishOptions = {},
  ): Promise<Outcome> {
    checkKeys(settings, PUBLISH);
    const { selectDimensions } = await import("./edits/dimensions.ts");
    return selectDimensions(this.#ref(ref), feature, dimensions, settings);
  }

  /** Changes a task's text everywhere. That of another task joins the two. */
  async renameTask(
    ref: string,
    from: string,
    to: string,
    settings: options.PublishOptions = {},
  ): Promise<Outcome> {
    checkKeys(settings, PUBLISH);
    return (await import("./edits/rename-task.ts")).renameTask(this.#ref(ref), from, to, settings);
  }

  /** Sets keys of `info.json` to JSON values. Those that follow from the rows are refused. */
  async set(
    ref: string,
    values: Readonly<Record<string, unknown>>,
    settings: options.SetOptions = {},
  ): Promise<Outcome> {
    checkKeys(settings, { ...PUBLISH, unset: true, parse: true });
    return (await import("./edits/set-info.ts")).setInfo(this.#ref(ref), values, settings);
  }

  /** The standing edits that `append` applies, in order. */
  async rules(ref: string): Promise<StandingEdit[]> {
    const { listRules, rulesOf } = await import("./version/rules.ts");
    return listRules(rulesOf(await this.opened(ref)));
  }

  /** Ends the rules of these numbers. The stored episodes stay as they are. */
  async removeRules(
    ref: string,
    numbers: number | readonly number[],
    settings: options.PublishOptions = {},
  ): Promise<Outcome> {
    checkKeys(settings, PUBLISH);
    const { removeRules } = await import("./edits/rules.ts");
    return removeRules(this.#ref(ref), [numbers].flat(), settings);
  }

  /** A version's other files, such as its card. */
  async files(ref: string): Promise<{ path: string; size: number }[]> {
    return (await import("./query/files.ts")).listFiles(await this.opened(ref));
  }

  /** The bytes of one of `files`. Close the source after use. */
  async openFile(ref: string, path: string): Promise<ByteSource> {
    const { findFile } = await import("./query/files.ts");
    return (await findFile(await this.opened(ref), path)).open();
  }

  /** Adds or replaces one of `files`. `content` is a local file's path, or the bytes. */
  async putFile(
    ref: string,
    path: string,
    content: string | Uint8Array,
    settings: options.PublishOptions = {},
  ): Promise<Outcome> {
    checkKeys(settings, PUBLISH);
    return (await import("./edits/files.ts")).putFile(this.#ref(ref), path, content, settings);
  }

  /** A later `append` does not bring it back. */
  async removeFile(
    ref: string,
    path: string,
    settings: options.PublishOptions = {},
  ): Promise<Outcome> {
    checkKeys(settings, PUBLISH);
    return (await import("./edits/files.ts")).removeFile(this.#ref(ref), path, settings);
  }

  /** Gives one episode another MP4 for one camera. It must have one frame for each row. */
  async replaceVideo(
    ref: string,
    file: string,
    settings: options.ReplaceVideoOptions,
  ): Promise<Outcome> {
    checkKeys(settings, { ...PUBLISH, episode: true, camera: true });
    return (await import("./edits/replace-video.ts")).replaceVideo(this.#ref(ref), file, settings);
  }

  /** Computes the statistics of every numeric feature from the rows again. */
  async recomputeStats(ref: string, settings: options.StatsOptions = {}): Promise<Outcome> {
    checkKeys(settings, STATS);
    return (await import("./edits/stats.ts")).recomputeStats(this.#ref(ref), settings);
  }

  /** Publishes a version of equal content in fewer files, and merges the metadata tables' files. */
  async compact(ref: string, settings: options.CompactOptions = {}): Promise<Outcome> {
    checkKeys(settings, { ...PUBLISH, joinPacks: true });
    return (await import("./upkeep/watch.ts")).compact(this.#ref(ref), settings);
  }

  /** Does the compactions that writers ask for, beside them, until `signal` aborts. */
  async watch(dataset: string, settings: WatchOptions): Promise<void> {
    checkKeys(settings, WATCH);
    checkKeys(settings.gc, { olderThan: true, keepLast: true });
    return (await import("./upkeep/watch.ts")).watch(this.#ref(dataset).dataset, settings);
  }

  /** Takes a version out of the log. `gc` frees the files that only it used. */
  async drop(ref: string, settings: options.DropOptions = {}): Promise<DatasetVersion> {
    checkKeys(settings, { force: true });
    return dropVersion(this.#ref(ref), settings);
  }

  /** Gives a dataset a name that is free, with all its versions. After a kill, the same call goes on. */
  async rename(
    dataset: string,
    name: string,
    settings: RenameOptions = {},
  ): Promise<RenameOutcome> {
    checkKeys(settings, { ...WORK, dryRun: true });
    const { renameDataset } = await import("./transfer/whole-dataset.ts");
    const [from, to] = [this.#ref(dataset), this.#ref(name)];
    return renameDataset(from, to, settings).finally(() => this.#datasets.clear());
  }

  /** Deletes a dataset with all its versions, if `force` is set. After a kill, the same call goes on. */
  async remove(dataset: string, settings: RemoveOptions = {}): Promise<RemoveOutcome> {
    checkKeys(settings, { ...WORK, force: true, dryRun: true });
    const { removeDataset } = await import("./transfer/whole-dataset.ts");
    return removeDataset(this.#ref(dataset), settings).finally(() =>
      this.#datasets.delete(dataset),
    );
  }

  /** Deletes the files that no version uses and no live writer owns. */
  async gc(dataset: string, settings: options.GcOptions = {}): Promise<GcOutcome> {
    checkKeys(settings, { olderThan: true, keepLast: true, dryRun: true, signal: true });
    return collectGarbage(this.#dataset(dataset), settings);
  }

  /**
   * Lets all writers commit under a lock that expires, or with `false` ends that. A store without
   * exclusive create takes no write otherwise. A writer that stalls while it holds the lock can
   * overwrite another's commit. Call it while nobody writes.
   */
  async allowCommitLock(allowed = true): Promise<void> {
    return (await import("@reelhouse/table-core")).allowCommitLock(this.#store, allowed);
  }
}

async function storeAt(location: string | URL | ObjectStore): Promise<ObjectStore> {
  const isStore = hasMethods(location, "open", "uri");
  return isStore ? (location as ObjectStore) : openStore(location as string);
}

/** The warehouse at a folder or `s3://bucket/prefix`. It need not exist, and nothing is written. */
export async function openWarehouse(location: string | URL | ObjectStore): Promise<Warehouse> {
  return new Warehouse(await storeAt(location));
}
