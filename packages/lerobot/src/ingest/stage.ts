import { forEachConcurrently } from "@reelhouse/io";
import type { DedicatedFile, Segment } from "@reelhouse/table-core/internal";
import type { Episode, Place } from "../draft/content.ts";
import type { Position } from "../layout/episode-entry.ts";
import { slotsOfKind } from "../layout/slots.ts";
import { writeBlobs } from "../publish/blobs.ts";
import { deletedOutside } from "../publish/frames.ts";
import { layersInUse, linkLayers } from "../publish/layers.ts";
import { planPacks, writePacks } from "../publish/packs.ts";
import { originOf, type Target } from "../publish/target.ts";
import { type Layout, type ValueSource, writeValueFiles } from "../publish/value-files.ts";
import { Numbering } from "../read/numbering.ts";
import { rangesOf } from "../read/rows.ts";
import type { Incoming, IncomingEpisode } from "./incoming.ts";

/** An incoming episode, and the position that it will have. */
export interface Arrival extends Position {
  readonly source: IncomingEpisode;
  readonly length: number;
  /** A stored episode with the very same video, whose packs will serve. */
  readonly sameVideo?: Episode | undefined;
}

function sourceValues(
  target: Target,
  incoming: Incoming,
  arrivals: readonly Arrival[],
): ValueSource {
  const numbering = new Numbering(target.info, target.vocabularies);
  return async function* (slots) {
    let next = 0;
    for await (const values of incoming.read(
      arrivals.map(({ source }) => source.episode),
      slots,
    )) {
      const arrival = arrivals[next++];
      if (arrival) yield numbering.apply({ ...arrival, tasks: [] }, values, incoming.vocabularies);
    }
  };
}

/** Rows in order, or where the packs that they will share have them. */
function layoutOf(arrivals: readonly Arrival[]): Layout {
  let next = 0;
  const spots = arrivals.map(({ length, sameVideo }) => {
    const offset = sameVideo?.place.offset ?? next;
    next = offset + length;
    return { offset, length };
  });
  return { spots, rowCount: arrivals[0]?.sameVideo?.place.segment.rowCount ?? next };
}

async function videoFiles(
  target: Target,
  incoming: Incoming,
  arrivals: readonly Arrival[],
  { spots }: Layout,
  onBytes: (bytes: number) => void,
): Promise<DedicatedFile[]> {
  const cameras = slotsOfKind(target.slots, "video").map(({ name }) => name);
  const stored = arrivals[0]?.sameVideo?.place;
  if (stored) {
    const layers = cameras.flatMap((camera) => layersInUse(stored, camera, rangesOf(spots)));
    return linkLayers(target, stored.origin, layers);
  }
  const plans = cameras.flatMap((camera) => {
    const clips = arrivals.flatMap(({ source }, at) => {
      const [clip, spot] = [source.clips.get(camera), spots[at]];
      return clip && spot ? [{ ...spot, clip }] : [];
    });
    return planPacks(camera, clips);
  });
  return writePacks(target, plans, { digests: incoming.clipDigests, onBytes });
}

/** Writes the files of one new segment, and returns each episode's place in it. */
export async function stageSegment(
  target: Target,
  incoming: Incoming,
  arrivals: readonly Arrival[],
  onBytes: (bytes: number) => void = () => {},
): Promise<Place[]> {
  const layout = layoutOf(arrivals);
  const values = sourceValues(target, incoming, arrivals);
  const dedicated: DedicatedFile[][] = [];
  let files: Segment["files"] = [];
  const jobs = [
    async () => {
      dedicated[0] = await videoFiles(target, incoming, arrivals, layout, onBytes);
    },
    async () => {
      files = await writeValueFiles(target, layout, values);
      for (const [at, slot] of slotsOfKind(target.slots, "image").entries()) {
        dedicated[at + 1] = await writeBlobs(target, slot, layout, values);
      }
    },
  ];
  await forEachConcurrently(jobs, jobs.length, (job) => job());
  const { rowCount, spots } = layout;
  const segment = { rowCount, files, dedicated: dedicated.flat(), deleted: deletedOutside(layout) };
  const origin = originOf(target);
  return arrivals.map(({ episode, firstRow }, at) => {
    return { origin, segment, offset: spots[at]?.offset ?? 0, episode, firstRow };
  });
}
