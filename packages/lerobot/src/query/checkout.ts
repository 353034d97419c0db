import type { Warning, WorkOptions } from "@reelhouse/lerobot-folder/model";
import { cachedFolder } from "../cache/cached-folder.ts";
import type { ExportOptions } from "../options.ts";
import type { OpenedVersion } from "../version/opened.ts";
import type { DatasetVersion } from "../version/version.ts";

export interface CheckoutOptions extends WorkOptions, Pick<ExportOptions, "format" | "without"> {}

export interface Checkout {
  /** A LeRobot folder in the cache. Its files are read-only. */
  readonly folder: string;
  readonly format: "v3.0" | "v2.1";
  readonly version: DatasetVersion;
  /** Whether the cache had it already. */
  readonly cached: boolean;
  readonly warnings: readonly Warning[];
}

/** These tell how the folder was made, not what it holds, and an export's hints do not fit. */
const HINTS_WHEN_BUILT: Readonly<Record<string, string>> = {
  LINK_UNAVAILABLE: "to link them, set REELHOUSE_CACHE to a folder on the warehouse's file system",
  LINKED_AS_ROOT: "as root, run nothing that changes the videos in place",
};

export async function checkoutVersion(
  version: OpenedVersion,
  { format = "v3.0", without: given = [], signal, onProgress }: CheckoutOptions,
): Promise<Checkout> {
  const options = { format, without: [...new Set(given)].sort() };
  const build = async (target: string) => {
    const { exportVersion } = await import("./export.ts");
    // LeRobot 0.6.1's streaming shows other frames if the files are laid out for linking.
    const settings = { ...options, link: true, plainLayout: true, signal, onProgress };
    return (await exportVersion(version, target, settings)).warnings;
  };
  const recipe = { kind: "checkout", options };
  const { folder, result, built } = await cachedFolder(version, recipe, build, signal);
  const warnings = result.flatMap((warning) => {
    const hint = HINTS_WHEN_BUILT[warning.code];
    if (hint === undefined) return warning;
    return built ? { ...warning, hint } : [];
  });
  return { folder, format, version: version.describe(), cached: !built, warnings };
}
