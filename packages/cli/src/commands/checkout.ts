import { byteSize, counted } from "@reelhouse/io/words";
import type {
  CacheEntry,
  CheckoutOptions,
  ClearCacheOptions,
  PrepareOptions,
} from "@reelhouse/lerobot";
import type { Command } from "commander";
import { duration } from "../arguments.ts";
import { invoke, withExamples } from "../invocation.ts";
import { columns, localTime } from "../terminal/text.ts";
import { REF, versionJson, withWarehouse } from "./dataset-command.ts";
import { formatOption, withoutOption } from "./folder-options.ts";

export function addCheckoutCommand(program: Command): void {
  const command = program
    .command("checkout")
    .description("print the path of a cached, read-only LeRobot folder of a version")
    .argument("<ref>", REF)
    .addOption(formatOption())
    .addOption(withoutOption())
    .action((ref: string, flags: CheckoutOptions) =>
      withWarehouse(command, async (warehouse, { signal, onProgress, warn, print }) => {
        const { version, ...made } = await warehouse.checkout(ref, {
          ...flags,
          signal,
          onProgress,
        });
        warn(made.warnings);
        print({ ...versionJson(version), ...made }, () => [made.folder]);
      }),
    );
  withExamples(command, "checkout pick-place", "checkout pick-place@2 --format v2.1");
}

export function addPrepareCommand(program: Command): void {
  const command = program
    .command("prepare")
    .description("print the path of a cached folder by which LeRobot reads a version in place")
    .argument("<ref>", REF)
    .addOption(withoutOption())
    .action((ref: string, flags: PrepareOptions) =>
      withWarehouse(command, async (warehouse, { signal, onProgress, warn, print }) => {
        const { version, ...made } = await warehouse.prepare(ref, { ...flags, signal, onProgress });
        warn(made.warnings);
        print({ ...versionJson(version), ...made }, () => [made.folder]);
      }),
    );
  withExamples(
    command,
    "prepare pick-place",
    "prepare pick-place@2 --without observation.images.wrist",
  );
}

const entryJson = (entry: CacheEntry) => ({
  kind: entry.kind,
  path: entry.path,
  ref: entry.ref ?? null,
  version_id: entry.versionId ?? null,
  format: entry.format ?? null,
  without: entry.without ?? [],
  bytes: entry.bytes,
  used_at: entry.usedAt.toISOString(),
});

function totalText(entries: readonly CacheEntry[]): string {
  const bytes = entries.reduce((sum, entry) => sum + entry.bytes, 0);
  return `${counted(entries.length, "item")}, ${byteSize(bytes)}`;
}

function listLines(entries: readonly CacheEntry[]): string[] {
  if (entries.length === 0) return ["the cache is empty"];
  const rows = entries.map(({ kind, format, ref = "", bytes, usedAt, path }) => [
    format ? `${kind} ${format}` : kind,
    ref,
    byteSize(bytes),
    localTime(usedAt),
    path,
  ]);
  return [...columns([["KIND", "VERSION", "SIZE", "USED", "PATH"], ...rows]), totalText(entries)];
}

export function addCacheCommands(program: Command): void {
  const cache = program
    .command("cache")
    .description("list or clear what checkout, train and Python keep in $REELHOUSE_CACHE");
  withExamples(cache, "cache list", "cache clear");

  const list = cache.command("list").description("list what the cache holds, last used first");
  withExamples(list, "cache list").action(() =>
    invoke(list, async ({ print }) => {
      const entries = await (await import("@reelhouse/lerobot")).listCache();
      print(entries.map(entryJson), () => listLines(entries));
    }),
  );

  const clear = cache
    .command("clear")
    .description("empty the cache; a run that is reading from it will fail")
    .option("--older-than <time>", "spare what was asked for in this time, such as 30d", duration);
  withExamples(clear, "cache clear", "cache clear --older-than 30d").action(
    (flags: ClearCacheOptions) =>
      invoke(clear, async ({ print }) => {
        const entries = await (await import("@reelhouse/lerobot")).clearCache(flags);
        print(entries.map(entryJson), () => [`removed ${totalText(entries)}`]);
      }),
  );
}
