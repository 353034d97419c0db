import { ReelhouseError } from "@reelhouse/io";
import type { Warning, WorkOptions } from "@reelhouse/lerobot-folder/model";
import { cachedFolder } from "../cache/cached-folder.ts";
import type { ExportOptions } from "../options.ts";
import { type DatasetVersion, describeVersion, type Ref } from "../version/version.ts";

/** Counts the changes to what the Python reader finds in a prepared folder. */
export const PREPARED_FORMAT = 1;

export interface PrepareOptions extends WorkOptions, Pick<ExportOptions, "without"> {}

export interface Prepared {
  /** In the cache: LeRobot's `meta/`, the rows, and where each frame lies in the warehouse. */
  readonly folder: string;
  readonly version: DatasetVersion;
  /** Whether the cache had it already. */
  readonly cached: boolean;
  readonly warnings: readonly Warning[];
}

/** An export's refusal offers a choice of episodes and of formats too. */
function withOwnHint(error: unknown): never {
  if (error instanceof ReelhouseError && error.code === "FEATURE_UNLOADABLE") {
    const [options] = error.hint?.replace(/^export with /, "").split(", or ") ?? [];
    const hint = `give ${options} (in Python, \`without\`), or mend the dataset with an edit`;
    Object.assign(error, { hint });
  }
  throw error;
}

/** Where the cache has the folder, this reads only the list of versions. */
export async function prepareVersion(
  { dataset, version: wanted }: Ref,
  { without: given = [], signal, onProgress }: PrepareOptions,
): Promise<Prepared> {
  const stored = await dataset.resolve(wanted);
  const without = [...new Set(given)].sort();
  const build = async (folder: string) => {
    const [{ OpenedVersion }, { writePrepared }] = await Promise.all([
      import("../version/opened.ts"),
      import("./write-prepared.ts"),
    ]);
    const version = await OpenedVersion.open(dataset, stored);
    return writePrepared(version, folder, { without, signal, onProgress }).catch(withOwnHint);
  };
  // A version that was removed and pulled again has its id, but other files and another checksum.
  const place = { warehouse: dataset.store.uri(""), row: stored.metadataChecksum };
  const options = { without, ...place, prepared: PREPARED_FORMAT };
  const recipe = { kind: "dataset", options };
  const { folder, result, built } = await cachedFolder({ dataset, stored }, recipe, build, signal);
  return { folder, version: describeVersion(dataset, stored), cached: !built, warnings: result };
}
