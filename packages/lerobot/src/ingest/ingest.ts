import { typeDifferences } from "../layout/compatibility.ts";
import type { AppendOptions } from "../options.ts";
import { lineageOf } from "../publish/draft.ts";
import { type Change, publishChange } from "../publish/publish.ts";
import type { Destination } from "../version/branch.ts";
import { conversionOf } from "../version/conversion.ts";
import { type Renames, renameFeatures } from "../version/features.ts";
import type { OpenedVersion } from "../version/opened.ts";
import type { Outcome } from "../version/outcome.ts";
import type { Dataset } from "../version/version.ts";
import { planAppend, planFirstAppend } from "./append.ts";
import { HashedRecording } from "./hashed-recording.ts";
import { planImport } from "./import.ts";
import type { ImportPlan } from "./import-plan.ts";
import { rulesHad } from "./rules.ts";
import type { JobRunner } from "./runner.ts";
import { misfits, refuseDifferences } from "./shape.ts";
import type { Source } from "./source.ts";
import { type CopiedEpisodes, storeNew } from "./store-new.ts";

// An episode's way into a dataset:
//
//   RecordedEpisode   source.ts             its folder has been read and checked
//   HashedEpisode     hashed-recording.ts   its rows have been hashed
//   PlannedEpisode    import.ts, append.ts  it is to be added, and has its position
//   Episode           store-new.ts          its rows and video are in the pending version
//
// Only the last step writes. A lost race repeats the last two, and copies nothing again.

export type IngestOperation = "import" | "append";

/** Refuses a source that cannot join `parent`. Gives the dataset's names for its features. */
function checkSource(
  operation: IngestOperation,
  { recording, exportRecord }: Source,
  parent: OpenedVersion | undefined,
): Renames {
  if (operation === "import") {
    const found = parent ? typeDifferences(parent.info, recording.info) : [];
    refuseDifferences(found, parent?.dataset.name ?? "", recording.name);
    return new Map();
  }
  const had = rulesHad(exportRecord);
  const rules = lineageOf(parent).rules.standing.filter(
    ({ id, kind }) => kind === "rename" && !had.includes(id),
  );
  const { renames } = conversionOf(recording, rules, parent?.info);
  const found = parent ? misfits(parent.info, renameFeatures(recording, renames).info) : [];
  refuseDifferences(found, parent?.dataset.name ?? "", recording.name);
  return renames;
}

const sameRenames = (a: Renames, b: Renames) => JSON.stringify([...a]) === JSON.stringify([...b]);

/** Plans on any head, and writes nothing. A source is hashed again only if its renames change. */
export function plannerOf(
  operation: IngestOperation,
  dataset: Dataset,
  sources: readonly Source[],
  options: AppendOptions,
): Change<ImportPlan>["plan"] {
  const recordings: HashedRecording[] = [];
  return async (parent) => {
    const checked = sources.map((source) => ({
      source,
      renames: checkSource(operation, source, parent),
    }));
    for (const [at, { source, renames }] of checked.entries()) {
      const earlier = recordings[at];
      if (earlier && sameRenames(earlier.renames, renames)) continue;
      recordings[at] = await HashedRecording.of(source, renames, options);
    }
    if (operation === "import") return planImport(recordings, parent);
    if (!parent) return planFirstAppend(recordings, dataset);
    return planAppend(recordings, parent, options.restore === true);
  };
}

/** Publishes the import or append of `sources` as one version. */
export function ingestSources(
  operation: IngestOperation,
  destination: Destination,
  sources: readonly Source[],
  runner: JobRunner,
  options: AppendOptions,
): Promise<Outcome> {
  const copied: CopiedEpisodes = new Map();
  const change: Change<ImportPlan> = {
    operation,
    needsSameHead: operation === "import",
    plan: plannerOf(operation, destination.dataset, sources, options),
    storeNew: (plan, writer) => storeNew(plan, writer, runner, copied),
  };
  return publishChange(destination, change, options);
}
