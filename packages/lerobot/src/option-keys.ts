import type { Keys } from "@reelhouse/io";
import type { WorkOptions } from "@reelhouse/lerobot-folder/model";
import type * as options from "./options.ts";

// The keys that the warehouse's methods take, where they are shared or many.

export const WORK: Keys<WorkOptions> = { signal: true, onProgress: true };

export const PUBLISH: Keys<options.PublishOptions> = {
  ...WORK,
  message: true,
  tag: true,
  force: true,
  branch: true,
  dryRun: true,
};

export const PUSH = { ...WORK, branch: true, force: true, dryRun: true } as const;

export const SELECTION: Keys<options.EpisodeSelection> = {
  episodes: true,
  withTask: true,
  where: true,
};

export const APPEND: Keys<options.AppendOptions> = {
  ...PUBLISH,
  salvage: true,
  taskBytes: true,
  restore: true,
  changed: true,
};

export const PLAN: Keys<options.PlanOptions> = {
  ...WORK,
  branch: true,
  salvage: true,
  taskBytes: true,
  changed: true,
  restore: true,
  append: true,
};

export const EXPORT: Keys<options.ExportOptions> = {
  ...WORK,
  ...SELECTION,
  format: true,
  link: true,
  without: true,
  encoders: true,
  public: true,
  force: true,
};

export const STATS: Keys<options.StatsOptions> = {
  ...PUBLISH,
  relativeAction: true,
  chunkSize: true,
  excludeJoints: true,
  absolute: true,
};

/** A part has `episodes` or a `fraction`. */
export type SplitPartKeys = { dataset: string; episodes?: unknown; fraction?: unknown };

export const SPLIT_PART = {
  dataset: true,
  episodes: true,
  fraction: true,
} as const;

export const NEW_EPISODE = {
  rows: true,
  task: true,
  videos: true,
  fps: true,
  robotType: true,
  features: true,
  stats: true,
} as const;

export const WATCH = {
  signal: true,
  interval: true,
  joinPacks: true,
  gc: true,
  onCompacted: true,
  onError: true,
} as const;
