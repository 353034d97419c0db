import { keyframeKind } from "../cut/joinable.ts";
import { neededPackets } from "../cut/range.ts";
import { presentationOrder } from "../mp4/presentation.ts";
import { packetSyntax } from "../packet-units.ts";
import { packetOf, readPackets } from "../read-packets.ts";
import type { OpenedVideo, WantedFrame } from "./decoder.ts";

/** Neighbouring groups of pictures share a read, and a run, up to this many packets. */
const JOINED_PACKETS = 64;
const READS_AHEAD = 4;

export interface RunPacket {
  readonly bytes: Uint8Array;
  readonly key: boolean;
  /** Its place in the run's presentation order. */
  readonly rank: number;
}

/** Packets in decode order, for a decoder that has just been reset. */
export interface Run {
  readonly packets: readonly RunPacket[];
  /** By rank, and never empty. A decoder deletes those it has filled. */
  readonly wanted: Map<number, WantedFrame>;
}

interface Span {
  readonly start: number;
  last: number;
  /** By packet. */
  readonly wanted: Map<number, WantedFrame>;
}

/**
 * Reads the packets that these frames need, and no others, a few runs ahead of the consumer.
 * With `fromResets`, a run does not start on an open GOP's keyframe if an earlier one will do.
 */
export async function* readRuns(
  video: OpenedVideo,
  frames: readonly WantedFrame[],
  fromResets = false,
): AsyncGenerator<Run> {
  const ahead = Math.max(READS_AHEAD, video.source.concurrency ?? 0);
  const reads: Promise<Run>[] = [];
  for (const span of await findSpans(video, frames, fromResets)) {
    const read = readRun(video, span);
    // The consumer meets a failure when it reaches this run, or never if it stops early.
    read.catch(() => {});
    if (reads.push(read) > ahead) yield* reads.splice(0, 1);
  }
  yield* reads;
}

async function findSpans(
  video: OpenedVideo,
  frames: readonly WantedFrame[],
  fromResets: boolean,
): Promise<Span[]> {
  const spans: Span[] = [];
  for (const wanted of frames) {
    const span = spans.at(-1);
    let { start, last } = await neededPackets({ ...video, first: wanted.frame, count: 1 });
    if (fromResets) start = await resetBefore(video, start, span);
    const reach = span && span.last + (span.last - span.start < JOINED_PACKETS ? 1 : 0);
    // An edit list may jump back, or show a packet twice.
    if (span && start >= span.start && start <= (reach ?? 0) && !span.wanted.has(last)) {
      span.last = Math.max(span.last, last);
      span.wanted.set(last, wanted);
    } else spans.push({ start, last, wanted: new Map([[last, wanted]]) });
  }
  return spans;
}

/** The nearest packet, from `start` back, that resets the decoder or lies in `span`. */
async function resetBefore({ source, index }: OpenedVideo, start: number, span?: Span) {
  for (let packet = start; packet >= 0; packet--) {
    if (span && packet >= span.start && packet <= span.last) return packet;
    if (!index.track.samples.sync[packet]) continue;
    if ((await keyframeKind(source, index, packet)).resets) return packet;
  }
  return start;
}

async function readRun({ source, index }: OpenedVideo, span: Span): Promise<Run> {
  const { samples } = index.track;
  // Frames shown before the opening keyframe refer to packets before it.
  const opening = samples.times[span.start] ?? 0;
  const listed = new Uint32Array(span.last - span.start + 1)
    .map((_, i) => span.start + i)
    .filter((packet) => (samples.times[packet] ?? 0) >= opening || span.start === 0);
  const ranks = new Uint32Array(listed.length);
  const order = presentationOrder(new Float64Array(listed).map((p) => samples.times[p] ?? 0));
  for (const [rank, position] of order.entries()) ranks[position] = rank;

  const run = { packets: [] as RunPacket[], wanted: new Map<number, WantedFrame>() };
  let position = 0;
  for await (const block of readPackets(source, samples, listed)) {
    for (const packet of block.packets) {
      const bytes = packetOf(block, samples, packet);
      const rank = ranks[position++] ?? 0;
      const wanted = span.wanted.get(packet);
      if (wanted) run.wanted.set(rank, wanted);
      else if (isDisposable(index, bytes)) continue;
      run.packets.push({ bytes, rank, key: samples.sync[packet] === 1 });
    }
  }
  return run;
}

/** H.264 marks the pictures that no other refers to: most B-frames. */
function isDisposable(index: OpenedVideo["index"], packet: Uint8Array): boolean {
  if (index.codec !== "h264") return false;
  let disposable = true;
  const parses = packetSyntax(index)?.walk(packet, (type, start) => {
    // Slices, supplemental information and delimiters; anything else may set the decoder's state.
    disposable &&= [1, 6, 9].includes(type) && ((packet[start] ?? 0) & 0x60) === 0;
  });
  return disposable && parses === true;
}

/** The first frame of a run that is still to be filled. */
export function firstWanted({ wanted }: Run): number {
  return wanted.values().next().value?.frame ?? 0;
}
