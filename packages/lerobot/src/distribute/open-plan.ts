import { NotFoundError, StorageError, UnsupportedError } from "@reelhouse/io";
import { firstLines } from "@reelhouse/io/words";
import type { Warning } from "@reelhouse/lerobot-folder/model";
import type { Staging } from "@reelhouse/table-core/versions";
import { isStagingEnded } from "../ingest/resume.ts";
import type { Dataset, Ref, Summary } from "../version/version.ts";
import { FORMAT, findRecord, HEADER, type Header, loadRecord, OPERATION } from "./records.ts";

/** An import that is cut into tasks. The totals are those that its version will have. */
export interface PlanProgress extends Summary {
  /** The dataset, `@` and the plan's id: what `stage`, `commit` and `abandon` take. */
  readonly ref: string;
  readonly branch: string;
  readonly createdAt: Date;
  /** Absolute paths or URIs. A source on the Hub is pinned to its commit. */
  readonly sources: readonly string[];
  /** The tasks are numbered from 0. There are none if the dataset has everything already. */
  readonly tasks: number;
  /** About how much the tasks copy in all. */
  readonly bytes: number;
  /** The tasks that have not been staged. */
  readonly missing: readonly number[];
}

/** A new plan. */
export interface Plan extends PlanProgress {
  readonly warnings: readonly Warning[];
}

export const planRef = ({ name }: Dataset, { id }: Staging) => `${name}@${id}`;

export function describePlan(
  dataset: Dataset,
  staging: Staging,
  header: Header,
  saved: readonly string[],
): PlanProgress {
  const { change, totalEpisodes, totalFrames, bytes, keys } = header;
  const done = new Set(saved);
  return {
    ref: planRef(dataset, staging),
    branch: staging.branch,
    createdAt: new Date(header.createdAt),
    sources: header.sources.map(({ location }) => location),
    change,
    totalEpisodes,
    totalFrames,
    tasks: keys.length,
    bytes,
    missing: keys.flatMap((key, task) => (done.has(key) ? [] : task)),
  };
}

export function sourceChanged(location: string, changes: readonly string[]): StorageError {
  return new StorageError("SOURCE_CHANGED", `${location} has changed since it was planned`, {
    file: location,
    details: firstLines(changes, 10),
    hint: "every machine must see the same files at this path; if they did change, `reelhouse abandon` the plan and plan again",
  });
}

function planNotFound({ dataset: { name }, version }: Ref, cause?: unknown): NotFoundError {
  const message =
    version === undefined
      ? `${name} names no plan`
      : `there is no plan ${name}@${version}: it may have been committed, abandoned or given up by gc`;
  return new NotFoundError("PLAN_NOT_FOUND", message, {
    hint: `\`reelhouse plans ${name}\` lists the open plans, and \`reelhouse log ${name}\` the versions`,
    cause,
  });
}

/** Joins a plan's staging for the length of `work`. */
async function joined<T>(
  ref: Ref,
  signal: AbortSignal | undefined,
  work: (staging: Staging) => Promise<T>,
): Promise<T> {
  const { dataset, version } = ref;
  const row = (await dataset.pending()).find(({ id }) => id === version);
  if (row?.operation !== OPERATION) throw planNotFound(ref);
  try {
    const staging = await dataset.attach(row.id, { signal });
    return await work(staging).finally(() => staging.detach());
  } catch (error) {
    throw isStagingEnded(error) ? planNotFound(ref, error) : error;
  }
}

export function withPlan<T>(
  ref: Ref,
  signal: AbortSignal | undefined,
  work: (staging: Staging, header: Header) => Promise<T>,
): Promise<T> {
  return joined(ref, signal, async (staging) => {
    const header = await loadRecord(staging, HEADER);
    if (header.format === FORMAT) return work(staging, header);
    throw new UnsupportedError(
      "PLAN_FORMAT",
      `another release of Reelhouse made ${planRef(ref.dataset, staging)}`,
      {
        hint: "install the same release on every machine",
      },
    );
  });
}

export async function listPlans(dataset: Dataset): Promise<PlanProgress[]> {
  const plans: PlanProgress[] = [];
  for (const { id } of (await dataset.pending()).filter((row) => row.operation === OPERATION)) {
    await joined({ dataset, version: id }, undefined, async (staging) => {
      const header = await findRecord(staging, HEADER);
      if (header?.format !== FORMAT) return;
      plans.push(describePlan(dataset, staging, header, await staging.saved()));
    }).catch((error: unknown) => {
      if (!(error instanceof NotFoundError && error.code === "PLAN_NOT_FOUND")) throw error;
    });
  }
  return plans;
}

export async function abandonPlan(ref: Ref): Promise<void> {
  await joined(ref, undefined, (staging) => staging.abort());
  // An abort hides its failures.
  if (!(await ref.dataset.pending()).some(({ id }) => id === ref.version)) return;
  throw new StorageError("PLAN_NOT_ABANDONED", "the warehouse did not take the end of the plan", {
    file: ref.dataset.store.uri(""),
    hint: "check that you may write there, and run it again",
  });
}
