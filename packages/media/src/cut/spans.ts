import { type ByteSource, InvalidInputError, UnsupportedError } from "@reelhouse/io";
import { presentationOrder } from "../mp4/presentation.ts";
import { configurationKey, hasKeyframeKinds, keyframeKind, spanKind } from "./joinable.ts";
import { type FrameRange, nameOf, neededPackets, withSource } from "./range.ts";

/** A stretch of one MP4's packets, from a keyframe on, that serves one or more ranges. */
interface Span {
  readonly ranges: [FrameRange, ...FrameRange[]];
  readonly start: number;
  last: number;
}

/** Where a range is in the new file, and what had to be kept around it. */
export interface PlacedRange {
  /** The ordinal of its first frame. */
  readonly firstFrame: number;
  /** Frames directly before it that no range asked for. */
  readonly leadIn: number;
  /** Frames after it that no range asked for and that are no later range's lead-in. */
  readonly leadOut: number;
}

export interface KeptSpan {
  /** The first of its ranges, for its source and index. */
  readonly range: FrameRange;
  /** Positions in the source's decode order. */
  readonly packets: Uint32Array;
  /** Each packet's frame ordinal in the new file. */
  readonly frames: Uint32Array;
}

/** Chooses the packets that the ranges need, and numbers their frames without gaps. */
export async function keepPackets(
  ranges: readonly FrameRange[],
): Promise<{ spans: KeptSpan[]; placed: PlacedRange[]; frameCount: number }> {
  const spans: KeptSpan[] = [];
  const placed: PlacedRange[] = [];
  let frameCount = 0;
  for (const span of await findSpans(ranges)) {
    const { times } = span.ranges[0].index.track.samples;
    // Frames shown before the opening keyframe belong to the group that was cut off.
    const opening = times[span.start] ?? 0;
    const all = new Uint32Array(span.last - span.start + 1).map((_, i) => span.start + i);
    const packets = all.filter((packet) => span.start === 0 || (times[packet] ?? 0) >= opening);
    const order = presentationOrder(new Float64Array(packets).map((packet) => times[packet] ?? 0));
    const frames = new Uint32Array(packets.length);
    const rankOf = new Uint32Array(all.length);
    for (let rank = 0; rank < order.length; rank++) {
      const position = order[rank] ?? 0;
      frames[position] = frameCount + rank;
      rankOf[(packets[position] ?? 0) - span.start] = rank;
    }

    const wanted = new Uint8Array(packets.length);
    const starts: number[] = [];
    for (const range of span.ranges) {
      const own = range.index.packets.subarray(range.first, range.first + range.count);
      const start = rankOf[(own[0] ?? 0) - span.start] ?? 0;
      if (!own.every((packet, i) => rankOf[packet - span.start] === start + i)) {
        throw new UnsupportedError(
          "MP4_CUT_ACROSS_EDITS",
          "a range crosses a jump in the edit list",
          {
            file: await nameOf(range),
            hint: "cut each side of the jump as a range of its own, or re-encode the file",
          },
        );
      }
      wanted.fill(1, start, start + range.count);
      starts.push(start);
    }
    const end = wanted.lastIndexOf(1) + 1;
    for (const [i, start] of starts.entries()) {
      placed.push({
        firstFrame: frameCount + start,
        leadIn: start === 0 ? 0 : start - 1 - wanted.lastIndexOf(1, start - 1),
        leadOut: start + (span.ranges[i]?.count ?? 0) === end ? packets.length - end : 0,
      });
    }
    spans.push({ range: span.ranges[0], packets, frames });
    frameCount += packets.length;
  }
  return { spans, placed, frameCount };
}

async function findSpans(ranges: readonly FrameRange[]): Promise<Span[]> {
  const spans: Span[] = [];
  let key: string | undefined;
  for (const range of ranges) {
    const { index } = range;
    const previous = spans.at(-1);
    const sameFile = previous?.ranges[0].index === index;
    if (!sameFile) {
      const own = configurationKey(index);
      key ??= own;
      if (own !== key)
        throw await unlike(range, "its codec configuration differs from the first's");
    }

    const continues = (start: number) =>
      sameFile && start >= previous.start && start <= previous.last + 1;
    let { start, last } = await neededPackets(range);
    if (previous && !continues(start) && hasKeyframeKinds(index)) {
      start = await withSource(range, (source) => backToReset(source, range, start, continues));
    }
    if (previous && continues(start)) {
      previous.ranges.push(range);
      previous.last = Math.max(previous.last, last);
    } else spans.push({ ranges: [range], start, last });
  }

  if (ranges.some(({ index }) => index !== ranges[0]?.index && hasKeyframeKinds(index))) {
    for (const {
      ranges: [range],
      start,
      last,
    } of spans) {
      const kind = await withSource(range, (source) => spanKind(source, range.index, start, last));
      if (kind.reconfigures)
        throw await unlike(range, "it changes its codec configuration in-band");
    }
  }
  return spans;
}

/** After other packets, an open GOP's keyframe would inherit the wrong picture counters. */
async function backToReset(
  source: ByteSource,
  { index, first }: FrameRange,
  start: number,
  continues: (start: number) => boolean,
): Promise<number> {
  for (let packet = start; packet >= 0; packet--) {
    if (!index.track.samples.sync[packet]) continue;
    if (continues(packet) || (await keyframeKind(source, index, packet)).resets) return packet;
  }
  throw new UnsupportedError(
    "MP4_JOIN_OPEN_GOP",
    `no keyframe before frame ${first} resets the decoder, so it cannot follow other footage`,
    { file: source.name, hint: "put this range first, or in a file of its own" },
  );
}

async function unlike(range: FrameRange, cause: string): Promise<InvalidInputError> {
  return new InvalidInputError("MP4_CONFIGURATIONS_DIFFER", `the MP4 cannot be joined: ${cause}`, {
    file: await nameOf(range),
    hint: "join only ranges whose joinKey is equal, or re-encode them alike",
  });
}
