// The measured episodes of one dataset, and what is usual among them.
import { groupBy } from "@reelhouse/io";
import type { CameraMeasures } from "./camera-probes.ts";
import { byFeature, type Channel } from "./channels.ts";
import { type Measure, type MotionMeasures, measureOf } from "./motion-measures.ts";
import type { AuditFinding, AuditMeasures } from "./report.ts";
import {
  FEWEST_PEERS,
  type Fence,
  featureScale,
  median,
  quantile,
  sorted,
  upperFence,
} from "./robust.ts";

/** A task with fewer episodes sets no standard of its own. */
export const FEWEST_OF_A_TASK = 5;

/** An episode under judgement. Each judge adds to its `findings` and `measures`. */
export interface Case {
  readonly index: number;
  readonly contentHash: string;
  readonly length: number;
  /** Equal for episodes of the same task. */
  readonly task: string;
  readonly motion: MotionMeasures;
  /** Those that were judged. */
  readonly cameras: ReadonlyMap<string, CameraMeasures>;
  readonly findings: AuditFinding[];
  readonly measures: { -readonly [Name in keyof AuditMeasures]: AuditMeasures[Name] };
}

export const medianOf = (cases: readonly Case[], channel: number, measure: Measure) =>
  median(cases.map(({ motion }) => measureOf(motion, channel, measure))) || 0;

/** For each channel: its usual range, and the scale of its feature's. */
export function rangesOf(cases: readonly Case[], channels: readonly Channel[]) {
  const ranges = channels.map((_, at) => medianOf(cases, at, "spread"));
  return { ranges, scales: byFeature(channels, ranges, featureScale) };
}

/** The value above which an episode stands out both from all `peers` and from those of its task. */
export function limitsOf(
  peers: readonly Case[],
  measure: (one: Case) => number,
  fence: Fence,
): (one: Case) => number {
  const common = upperFence(peers.map(measure), fence);
  const own = new Map<string, number>();
  for (const [task, group] of groupBy(peers, (one) => one.task)) {
    if (group.length < FEWEST_OF_A_TASK || group.length === peers.length) continue;
    // A task's few episodes give a fair median, but no fair spread.
    own.set(task, fence.least * median(group.map(measure)));
  }
  return ({ task }) => Math.max(common, own.get(task) ?? 0);
}

export const figure = (value: number) => String(Number(value.toPrecision(2)));

export const secondsText = (frames: number, fps: number) => `${(frames / fps).toFixed(1)} s`;

/** Keeps the largest value that a measure is given. */
export function raise(one: Case, name: "jump" | "followingError", value: number): void {
  if (Number.isFinite(value)) one.measures[name] = Math.max(one.measures[name] ?? 0, value);
}

/** The episodes in which a channel is in use, and the others: an arm may rest in most of them. */
export function byUse(cases: readonly Case[], channel: number): [Case[], Case[]] {
  const spreadOf = ({ motion }: Case) => measureOf(motion, channel, "spread");
  const spreads = sorted(cases.map(spreadOf));
  const wide = Math.min(quantile(spreads, 0.9), spreads.at(-FEWEST_PEERS) ?? 0);
  const isUsed = (one: Case) => spreadOf(one) >= wide / 4;
  return [cases.filter(isUsed), cases.filter((one) => !isUsed(one))];
}

/**
 * The smallest fault that matters in a channel of this range: 15% of it. A range far below its
 * feature's `scale` may be that of an unused joint, where it takes most of the range, and more than
 * its tremble explains.
 */
export const leastFault = (range: number, scale: number, doubt: number) =>
  Math.max(0.15 * range, Math.min(0.7 * range, scale / 10), Math.min(doubt, scale / 10));
