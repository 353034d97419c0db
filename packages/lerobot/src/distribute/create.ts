import { forEachConcurrently } from "@reelhouse/io";
import { INFO_PATH, openSource } from "@reelhouse/lerobot-folder";
import type { Staging } from "@reelhouse/table-core/versions";
import { noSources } from "../ingest/import.ts";
import type { ImportPlan } from "../ingest/import-plan.ts";
import { plannerOf } from "../ingest/ingest.ts";
import { jobRecorder, recordInput, recordWriter } from "../ingest/job-record.ts";
import { bytesOf, checkTaskBytes } from "../ingest/runner.ts";
import { planSegments } from "../ingest/segments.ts";
import { type FolderSource, readSource } from "../ingest/source.ts";
import type { PlanOptions } from "../options.ts";
import { openFramesWriter, type SegmentWriter } from "../publish/frames-writer.ts";
import { destinationOf } from "../version/branch.ts";
import { OpenedVersion } from "../version/opened.ts";
import type { Ref } from "../version/version.ts";
import { describePlan, type Plan } from "./open-plan.ts";
import { FORMAT, HEADER, type Header, OPERATION, saveRecord } from "./records.ts";
import { surveyOf } from "./survey.ts";

const TASK_BYTES = 256 << 20;
const RECORDS_AT_ONCE = 16;

/** Saves each job as a task, with what it needs. Returns the tasks' keys and sizes, in order. */
async function saveTasks(
  writer: SegmentWriter,
  staging: Staging,
  sources: readonly FolderSource[],
  { newEpisodes }: ImportPlan,
  jobBytes: number,
) {
  await saveRecord(staging, "target", recordWriter(writer));
  const bySource = new Map([...newEpisodes].map((entry) => [entry[0].source, entry]));
  const saved: { key: string; bytes: number }[] = [];
  for (const [source, folder] of sources.entries()) {
    const [hashed, planned = []] = bySource.get(folder) ?? [];
    if (!hashed) continue;
    await saveRecord(staging, `supply-${source}`, recordInput(hashed));
    const segments = await planSegments(hashed, planned, { slots: writer.slots, jobBytes });
    const jobs = segments.flatMap((segment) => segment.jobs);
    const [record, first] = [jobRecorder(writer, hashed, folder.files), saved.length];
    await forEachConcurrently(jobs.entries(), RECORDS_AT_ONCE, async ([at, job]) => {
      const { key, bytes, ...rest } = record(job);
      // A recorder that resumes rewrites this file, so every task watches it.
      const files = [folder.files.describe(INFO_PATH), ...rest.files];
      await saveRecord(staging, `task-${first + at}`, { ...rest, key, bytes, files, source });
      saved[first + at] = { key, bytes };
    });
  }
  return saved;
}

/** Checks the folders as an import would, and saves the tasks that it would run. */
export async function createPlan(
  locations: readonly string[],
  ref: Ref,
  options: PlanOptions,
): Promise<Plan> {
  const { dataset } = ref;
  const { append = false, salvage = false, restore = false, signal } = options;
  const taskBytes = checkTaskBytes(options.taskBytes ?? TASK_BYTES);
  if (locations.length === 0) throw noSources();
  await destinationOf(ref, options);
  const sources: FolderSource[] = [];
  for (const name of locations) {
    const store = await openSource(name);
    if (sources.some(({ files }) => files.location === store.uri(""))) continue;
    sources.push(await readSource(store, dataset, { ...options, name, saved: append && !salvage }));
  }
  const { branch, parent } = await destinationOf(ref, options);
  const planner = plannerOf(append ? "append" : "import", dataset, sources, options);
  const opened = parent && (await OpenedVersion.open(dataset, parent));
  const draft = await planner(opened);

  const staging = await dataset.stage({ operation: OPERATION, branch, startAt: parent, signal });
  try {
    const isEmpty = "unchanged" in draft;
    const tasks = isEmpty
      ? []
      : await saveTasks(
          await openFramesWriter(dataset, staging, draft, options),
          staging,
          sources,
          draft,
          taskBytes,
        );
    await forEachConcurrently(sources.entries(), RECORDS_AT_ONCE, ([at, source]) =>
      saveRecord(staging, `survey-${at}`, surveyOf(source)),
    );
    const { totalEpisodes = 0, totalFrames = 0 } = (isEmpty ? opened : draft)?.info ?? {};
    const header: Header = {
      format: FORMAT,
      createdAt: Date.now(),
      append,
      salvage,
      restore,
      changed: options.changed,
      taskBytes,
      parentId: parent?.id,
      sources: sources.map(({ recording, files }) => ({
        name: recording.name,
        location: files.location,
      })),
      change: isEmpty ? draft.unchanged : draft.change,
      totalEpisodes,
      totalFrames,
      bytes: bytesOf(tasks),
      keys: tasks.map(({ key }) => key),
    };
    await saveRecord(staging, HEADER, header);
    await staging.detach();
    return { ...describePlan(dataset, staging, header, []), warnings: draft.warnings ?? [] };
  } catch (error) {
    await staging.abort();
    throw error;
  }
}
