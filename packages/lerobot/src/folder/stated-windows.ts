import type { Damage } from "./findings.ts";
import { halfPeriod, type Span, spanOfFrames, spanOfWindow, timeOf } from "./frames.ts";
import type { Episode } from "./placement.ts";
import type { Footage } from "./videos.ts";
import type { Wholeness } from "./wholeness.ts";

/** Where one episode is in one camera's footage, as far as is known. */
export interface Slot {
  readonly episode: Episode;
  readonly wholeness: Wholeness;
  /** The file that the table or the template names, whether or not it exists. */
  readonly stated: string | undefined;
  readonly window: { readonly from: number; readonly to: number } | undefined;
  path: string | undefined;
  /** Unset while the episode's place is unknown, or if its file cannot be read. */
  span?: Span | undefined;
  /** Why the episode has no frames, or why its stated place is not believed. */
  fault?: Damage | undefined;
  /** Its place is to be found by adding up lengths. */
  adrift?: boolean;
  rebuilt?: boolean;
}

/** The number of rows that the episode was recorded with. */
export function lengthOf({ episode, wholeness }: Slot): number | undefined {
  const { rows, entry } = episode;
  return wholeness === "broken" || wholeness === "doubtful" ? entry?.length : rows?.length;
}

const sizeOf = ({ span }: Slot) => (span ? span.end - span.start : 0);

function setAdrift(slot: Slot, cause: string): void {
  slot.adrift = true;
  slot.fault = { code: "VIDEO_WINDOW_WRONG", cause };
}

/**
 * Without an edit list, B-frames delay the first frame. Windows that count from 0 and span just
 * the file's duration then count from that frame.
 */
function delayOf(slots: readonly Slot[], { index }: Footage, half: number): number {
  const [first, end] = [timeOf(index, 0), timeOf(index, index.frameCount)];
  const from = slots.reduce((min, { window }) => Math.min(min, window?.from ?? min), Infinity);
  const to = slots.reduce((max, { window }) => Math.max(max, window?.to ?? max), 0);
  if (first < half || from >= half) return 0;
  return index.truncated || Math.abs(to + first - end) < half ? first : 0;
}

/** The slots whose rows would get frames that another's get too. */
function overlapping(slots: readonly Slot[]): Set<Slot> {
  const clashing = new Set<Slot>();
  let reach: { slot: Slot; end: number } | undefined;
  for (const slot of slots.toSorted((a, b) => (a.span?.start ?? 0) - (b.span?.start ?? 0))) {
    const needed = Math.min(sizeOf(slot), lengthOf(slot) ?? 0);
    if (!slot.span || needed === 0) continue;
    if (reach && slot.span.start < reach.end) clashing.add(slot).add(reach.slot);
    const end = slot.span.start + needed;
    if (!reach || end > reach.end) reach = { slot, end };
  }
  return clashing;
}

/**
 * Gives the slots of one MP4, in episode order, the frames of their stated windows, and sets adrift
 * those whose windows the file or the rows contradict. `shared` allows episodes the same frames.
 */
export function applyWindows(
  slots: readonly Slot[],
  footage: Footage,
  fps: number,
  shared: boolean,
): void {
  const { index, listedFrames } = footage;
  const half = halfPeriod(index, fps);
  const delay = delayOf(slots, footage, half);
  for (const slot of slots) {
    const { window } = slot;
    slot.span = window
      ? spanOfWindow(index, window.from + delay, window.to + delay, fps)
      : spanOfFrames(index, 0, index.frameCount);
  }
  if (!slots.some(({ window }) => window)) return;

  const end = timeOf(index, index.frameCount) + (listedFrames - index.frameCount) / fps;
  const isShort = (slot: Slot) => sizeOf(slot) < (lengthOf(slot) ?? 0);
  const overruns = slots.some((slot) => (slot.span?.to ?? 0) > end + half && isShort(slot));
  const clashing = shared ? new Set<Slot>() : overlapping(slots);
  const rows = slots.reduce((sum, slot) => sum + (lengthOf(slot) ?? Number.NaN), 0);
  if ((overruns || clashing.size > 0) && rows === listedFrames) {
    for (const slot of slots) setAdrift(slot, "is one of several that do not fit the file");
    return;
  }
  let tainted = false;
  for (const [position, slot] of slots.entries()) {
    const disputed = slot.wholeness === "disputed" && sizeOf(slot) !== lengthOf(slot);
    if (disputed) setAdrift(slot, `holds ${sizeOf(slot)} frames for ${lengthOf(slot)} rows`);
    else if (clashing.has(slot)) setAdrift(slot, "overlaps another episode's");
    else if (tainted) setAdrift(slot, "follows one of a wrong length");
    // Windows made by adding up a wrong length are all shifted, and then miss the file's end.
    tainted ||= disputed && Math.abs((slots.at(-1)?.span?.to ?? 0) - end) > half;

    // Either one episode lost frames and its neighbour has as many too many, or their border is wrong.
    const before = slots[position - 1];
    const excess = sizeOf(slot) - (lengthOf(slot) ?? Number.NaN);
    if (!before || disputed || before.adrift || before.span?.end !== slot.span?.start) continue;
    if (excess > 0 && sizeOf(before) + excess === lengthOf(before)) {
      slot.fault = {
        code: "VIDEO_WINDOW_WRONG",
        cause: "may start with the frames that the episode before lacks",
      };
    }
  }
}
