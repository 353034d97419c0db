import { ConflictError, CorruptDataError, InvalidInputError, runsOf } from "@reelhouse/io";
import { counted } from "@reelhouse/io/words";
import { openSource } from "@reelhouse/lerobot-folder";
import type { Staging } from "@reelhouse/table-core/versions";
import { ingestSources } from "../ingest/ingest.ts";
import { type JobRunner, StagedRunner } from "../ingest/runner.ts";
import { type FolderSource, readSource } from "../ingest/source.ts";
import type { CommitOptions } from "../options.ts";
import { checkNames, checkNamesFree, checkTag, type Destination } from "../version/branch.ts";
import type { Outcome } from "../version/outcome.ts";
import type { Dataset, Ref } from "../version/version.ts";
import { describePlan, type PlanProgress, planRef, withPlan } from "./open-plan.ts";
import { HEADER, type Header, loadRecord } from "./records.ts";
import { unchanged } from "./stage.ts";
import { asSurveyed } from "./survey.ts";

const MAX_RANGES = 100;

function refuseMissing({ ref, tasks, missing }: PlanProgress): void {
  if (missing.length === 0) return;
  const ranges = runsOf(missing, (a, b) => b === a + 1).map((run) =>
    run.length > 1 ? `${run[0]}-${run.at(-1)}` : `${run[0]}`,
  );
  const list = ranges.length > MAX_RANGES ? `0-${tasks - 1}` : ranges.join();
  const named = ranges.length > MAX_RANGES ? `${ranges.slice(0, MAX_RANGES).join()},…` : list;
  const message = `${ref} lacks ${missing.length} of its ${counted(tasks, "task")}: ${named}`;
  throw new InvalidInputError("TASKS_MISSING", message, {
    hint: `nothing was published; run \`reelhouse stage ${ref} ${list}\`, and commit again`,
  });
}

async function destinationOfPlan(
  dataset: Dataset,
  staging: Staging,
  { parentId, append }: Header,
  force: boolean | undefined,
): Promise<Destination> {
  const { branch } = staging;
  const head = (await dataset.heads()).get(branch);
  if (!head)
    return { dataset, branch, parent: parentId ? await dataset.resolve(parentId) : undefined };
  if (append || force || head.id === parentId) return { dataset, branch, parent: head };
  const message = `${dataset.name}@${head.sequence} became the head of ${branch} after ${planRef(dataset, staging)} was made`;
  throw new ConflictError("HEAD_MOVED", message, {
    hint: `nothing was published; look at \`reelhouse log ${dataset.name}\`, and add --force to import over it`,
  });
}

/**
 * Imports the plan's sources as one process would, and finds each task's files staged. Where the
 * dataset has changed so that other files are needed, it writes those itself.
 */
export function commitPlan(ref: Ref, options: CommitOptions): Promise<Outcome> {
  const { dataset } = ref;
  checkNames(options);
  return withPlan(ref, options.signal, async (staging, header) => {
    refuseMissing(describePlan(dataset, staging, header, await staging.saved()));
    await checkNamesFree(dataset, { branch: staging.branch, tag: options.tag });
    const destination = await destinationOfPlan(dataset, staging, header, options.force);
    await checkTag(dataset, options, destination.parent);
    const { salvage, restore, changed, taskBytes } = header;
    const sources: FolderSource[] = [];
    for (const [at, { name, location }] of header.sources.entries()) {
      const [store, survey] = [
        await openSource(location),
        await loadRecord(staging, `survey-${at}`),
      ];
      const saved = header.append && !salvage;
      const source = await readSource(store, dataset, { ...options, name, salvage, saved }).catch(
        async (error: unknown) => {
          // The folder passed this check when it was planned.
          if (error instanceof CorruptDataError) await unchanged(store, survey.files);
          throw error;
        },
      );
      sources.push(asSurveyed(source, survey));
    }
    const staged = new StagedRunner(staging, taskBytes);
    const runner: JobRunner = {
      jobBytes: taskBytes,
      async run(writer, ...work) {
        // So that even a plan without tasks ends with its version, and is published only once.
        await writer.pending.adopt(staging, HEADER);
        return staged.run(writer, ...work);
      },
    };
    const operation = header.append ? "append" : "import";
    const outcome = await ingestSources(operation, destination, sources, runner, {
      ...options,
      restore,
      changed,
    });
    if (!outcome.published && !options.dryRun) await staging.abort();
    return outcome;
  });
}
