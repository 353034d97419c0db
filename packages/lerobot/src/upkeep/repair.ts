import { utimes } from "node:fs/promises";
import { NotFoundError, type ObjectStore, UnsupportedError } from "@reelhouse/io";
import { openStore } from "@reelhouse/io/node";
import type { WorkOptions } from "@reelhouse/lerobot-folder/model";
import { COLUMN_NAMES } from "../layout/column-names.ts";
import { type DamagedFile, describeDamage } from "../query/verify.ts";
import type { Dataset } from "../version/version.ts";
import { Reimport } from "./reimport.ts";

export interface RepairOptions extends WorkOptions {
  /** A copy of the warehouse, a recording or an export. It is only read. */
  readonly from?: string | ObjectStore | undefined;
  /** Takes a lost checksum from the file as it is, though nothing shows that it is undamaged. */
  readonly acceptUnverified?: boolean | undefined;
  /** Says what a repair would do, and writes nothing to the warehouse. */
  readonly dryRun?: boolean | undefined;
}

export interface MendedFile {
  /** The absolute path or URI of a file, or of a table whose metadata was written anew. */
  readonly file: string;
  /** `restored` has the bytes that were written; `rebuilt` means the same in other bytes. */
  readonly action: "restored" | "rebuilt";
  /** Where the damaged file that was there is kept. */
  readonly setAside: string | undefined;
  /** Whether that file has hard links, which stay damaged, in other datasets or in exports. */
  readonly shared: boolean;
}

export interface RepairOutcome {
  /** Whether nothing is lost. */
  readonly ok: boolean;
  readonly mended: readonly MendedFile[];
  /** What could not be brought back. */
  readonly lost: readonly DamagedFile[];
  /** The files among those that lack only a checksum. */
  readonly unverified: readonly string[];
}

async function openSource(from: string | ObjectStore): Promise<ObjectStore> {
  const store = typeof from === "string" ? await openStore(from) : from;
  try {
    for await (const _ of store.list("")) return store;
  } catch (error) {
    // A web server lists nothing, and is asked for each file by name.
    if (error instanceof UnsupportedError && error.code === "LISTING_UNSUPPORTED") return store;
    throw error;
  }
  throw new NotFoundError("FILE_NOT_FOUND", "there are no files to restore from", {
    file: store.uri(""),
    hint: "name a copy of the warehouse, a recording or an export",
  });
}

export async function repairDataset(
  dataset: Dataset,
  options: RepairOptions,
): Promise<RepairOutcome> {
  const { acceptUnverified, dryRun, signal } = options;
  const from = options.from === undefined ? undefined : await openSource(options.from);
  const again = new Reimport(dataset, from, options);
  try {
    const report = await dataset.repair({
      from,
      columnNames: COLUMN_NAMES,
      lastResort: again.whole,
      furtherResort: again.asAppended,
      acceptUnverified,
      dryRun,
      signal,
      onProgress: (done, total) =>
        options.onProgress?.({ phase: "verifying", done, total, unit: "bytes" }),
    });
    const { store } = dataset;
    const mended = report.mended.map(({ path, setAside, ...rest }) => ({
      file: store.uri(path),
      ...rest,
      setAside: setAside && store.uri(setAside),
    }));
    for (const { shared, setAside } of mended) {
      // A checkout that links the damaged file sees that its time has changed, and is made again.
      if (shared && setAside && !dryRun)
        await utimes(setAside, new Date(), new Date()).catch(() => {});
    }
    return {
      ok: report.lost.length === 0,
      mended,
      lost: await describeDamage(dataset, report.lost),
      unverified: report.unverified.map((path) => store.uri(path)),
    };
  } finally {
    await again.remove();
  }
}
