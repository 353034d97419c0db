import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type ObjectStore, once } from "@reelhouse/io";
import { FileStore } from "@reelhouse/io/node";
import { INFO_PATH } from "@reelhouse/lerobot-folder";
import type { WorkOptions } from "@reelhouse/lerobot-folder/model";
import { ifSound } from "@reelhouse/table-core/versions";
import { videosOf } from "../ingest/extracts.ts";
import { ingestSources } from "../ingest/ingest.ts";
import { DIRECT } from "../ingest/runner.ts";
import { readSource, type Source } from "../ingest/source.ts";
import { destinationOf } from "../version/branch.ts";
import { OpenedVersion } from "../version/opened.ts";
import { type Dataset, openDataset } from "../version/version.ts";

/** The ids of the episodes with which a head's segments start, and of those with which they end. */
async function segmentBorders(dataset: Dataset) {
  const [firsts, lasts] = [new Set<string>(), new Set<string>()];
  for (const head of (await dataset.heads()).values()) {
    const { episodes } = await (await OpenedVersion.open(dataset, head)).content();
    for (const { id, storedRows, length } of episodes) {
      if (storedRows.offset === 0) firsts.add(id);
      if (storedRows.offset + length === storedRows.segment.rowCount) lasts.add(id);
    }
  }
  return { firsts, lasts };
}

/**
 * Imports a repair's folder into scratch warehouses. An import writes the same bytes each time, so
 * these have the rows, pack indexes and extracts that the folder itself lacks.
 */
export class Reimport {
  readonly #dataset: Dataset;
  readonly #from: ObjectStore | undefined;
  readonly #work: WorkOptions;
  readonly #scratches: string[] = [];

  constructor(
    dataset: Dataset,
    from: ObjectStore | undefined,
    { signal, onProgress }: WorkOptions,
  ) {
    this.#dataset = dataset;
    this.#from = from;
    this.#work = { signal, onProgress };
  }

  /** As one import stores the folder. */
  readonly whole = once(() => this.#import((source) => source));

  /** As the dataset's appends stored it while it grew: each clip as an extract, in their segments. */
  readonly asAppended = once(async () => {
    const whole = await this.whole();
    if (!whole) return undefined;
    const imported = openDataset(whole, this.#dataset.name);
    const entries = await (await OpenedVersion.open(imported, await imported.resolve())).entries();
    const borders = await ifSound(segmentBorders(this.#dataset));
    const starts = [...entries.entries()].flatMap(([at, { id }]) =>
      borders?.firsts.has(id) || borders?.lasts.has(entries[at - 1]?.id ?? "") ? [at] : [],
    );
    return this.#import((source) => {
      const { episodes, info } = source.recording;
      const growing = videosOf(info.codebaseVersion === "v3.0" ? episodes : []);
      return { ...source, growing, segmentStarts: new Set(starts) };
    });
  });

  async #import(arrange: (source: Source) => Source): Promise<ObjectStore | undefined> {
    const [from, work] = [this.#from, this.#work];
    if (!from || !(await from.stat(INFO_PATH))) return undefined;
    const scratch = await mkdtemp(join(tmpdir(), "reelhouse-repair-"));
    this.#scratches.push(scratch);
    const store = new FileStore(scratch);
    const dataset = openDataset(store, this.#dataset.name);
    const run = async () => {
      const source = await readSource(from, dataset, { ...work, salvage: true, keepRows: true });
      const destination = await destinationOf({ dataset, version: undefined }, work);
      return ingestSources("import", destination, [arrange(source)], DIRECT, work);
    };
    return (await ifSound(run())) && store;
  }

  async remove(): Promise<void> {
    for (const scratch of this.#scratches) {
      await rm(scratch, { recursive: true, force: true, maxRetries: 5 });
    }
  }
}
