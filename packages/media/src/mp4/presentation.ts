import { tooLarge } from "./layout.ts";
import type { Track } from "./movie.ts";
import { MAX_SAMPLES } from "./samples.ts";

/** The packets that are shown, in order, each with the time at which FFmpeg shows it. */
export function present(track: Track, file: string): { packets: Uint32Array; pts: Float64Array } {
  const { times, count } = track.samples;
  const order = presentationOrder(times);
  const firstAtOrAfter = (time: number): number => {
    let low = 0;
    for (let high = count; low < high; ) {
      const middle = (low + high) >>> 1;
      if ((times[order[middle] ?? 0] ?? 0) < time) low = middle + 1;
      else high = middle;
    }
    return low;
  };

  const spans = track.edits.map((edit) => {
    const start = firstAtOrAfter(edit.from);
    // An edit that starts inside a frame hides that frame, and the next one moves up.
    const shift = edit.at - (times[order[start] ?? 0] ?? 0);
    return { start, end: firstAtOrAfter(edit.to), shift };
  });
  if (spans.length === 0) spans.push({ start: 0, end: count, shift: track.delay });
  const total = spans.reduce((sum, span) => sum + span.end - span.start, 0);
  if (total > Math.min(MAX_SAMPLES, count * 16)) {
    throw tooLarge(file, "an edit list that repeats its frames too often");
  }

  const packets = total === count && spans.length === 1 ? order : new Uint32Array(total);
  const pts = new Float64Array(total);
  let frame = 0;
  for (const { start, end, shift } of spans) {
    for (let i = start; i < end; i++, frame++) {
      const packet = order[i] ?? 0;
      packets[frame] = packet;
      pts[frame] = (times[packet] ?? 0) + shift;
    }
  }
  return { packets, pts };
}

/** Positions in `times`, by rising time. Ties keep their order. */
export function presentationOrder(times: Float64Array): Uint32Array {
  const order = new Uint32Array(times.length);
  // Codecs move a frame by a few places at most, which suits an insertion sort.
  let budget = times.length * 32;
  for (let i = 0; i < times.length; i++) {
    const time = times[i] ?? 0;
    let at = i;
    for (; at > 0 && budget > 0 && (times[order[at - 1] ?? 0] ?? 0) > time; at--, budget--) {
      order[at] = order[at - 1] ?? 0;
    }
    order[at] = i;
  }
  if (budget > 0) return order;
  return order.sort((a, b) => (times[a] ?? 0) - (times[b] ?? 0) || a - b);
}
