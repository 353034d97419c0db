import { ReelhouseError } from "@reelhouse/io";
import type { Dataset, Ref } from "../history/version.ts";
import type { CompactOptions, WatchOptions } from "../options.ts";
import type { Outcome } from "../publish/publish.ts";
import { compactFrames } from "./compact.ts";

export async function compact(ref: Ref, options: CompactOptions): Promise<Outcome> {
  const outcome = await compactFrames(ref, options);
  try {
    if (!options.dryRun) await ref.dataset.compactMetadata();
    return outcome;
  } catch (error) {
    // An error would say that nothing was published.
    if (!outcome.published || !(error instanceof ReelhouseError)) throw error;
    const warning = {
      code: "METADATA_NOT_COMPACTED",
      message: `the frames were compacted, but not the metadata tables: ${error.message}`,
      file: error.file,
      hint: "run compact again",
    };
    return { ...outcome, warnings: [...outcome.warnings, warning] };
  }
}

export async function watch(dataset: Dataset, options: WatchOptions): Promise<void> {
  const { signal, interval, joinPacks, gc, onCompacted, onError } = options;
  const work = async (branch: string) => {
    try {
      if (!(await dataset.heads()).has(branch)) return;
      const outcome = await compact({ dataset, version: branch }, { signal, joinPacks });
      if (gc) await dataset.gc({ ...gc, signal });
      onCompacted?.(outcome);
    } catch (error) {
      if (signal.aborted || !onError || !(error instanceof ReelhouseError)) throw error;
      onError(error);
    }
  };
  try {
    // Writers that ran while nobody watched may not have asked yet.
    for (const branch of (await dataset.heads()).keys()) await work(branch);
    await dataset.runCompactions(work, { signal, interval });
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}
