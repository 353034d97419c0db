import type { CameraFiles } from "../read/camera.ts";
import { spanOfFrames } from "../read/frames.ts";
import { type ClipLocation, lengthOf } from "../read/stated-windows.ts";
import { type EpisodeLength, type FreeFrames, type Position, settleTail, tile } from "./tiling.ts";

const firstIndexOf = ({ episode }: ClipLocation) =>
  episode.rows?.firstIndex ?? episode.entry?.firstIndex;

/** The episodes' lengths, and between them the rows that `index` shows to be lost. */
function episodesOf(
  camera: CameraFiles,
  locations: readonly ClipLocation[],
  from: number,
  to: number,
) {
  const episodes: EpisodeLength[] = [];
  const owners = new Map<EpisodeLength, ClipLocation>();
  const before = locations[from - 1];
  let index = before ? (firstIndexOf(before) ?? Number.NaN) + (lengthOf(before) ?? Number.NaN) : 0;
  let number = before?.episode.number ?? -1;
  const skipTo = (nextIndex: number | undefined, nextNumber: number) => {
    if (camera.crash?.resumedAt?.has(nextNumber)) return;
    const length = (nextIndex ?? Number.NaN) - index;
    if (length > 0 && nextNumber > number + 1) episodes.push({ length, lost: true });
  };
  for (const location of locations.slice(from, to)) {
    const length = lengthOf(location);
    if (length === undefined) continue;
    skipTo(firstIndexOf(location), location.episode.number);
    const episode = { length, lost: false };
    episodes.push(episode);
    owners.set(episode, location);
    [index, number] = [(firstIndexOf(location) ?? Number.NaN) + length, location.episode.number];
  }
  const after = locations[to];
  const { totalFrames, totalEpisodes } = camera.folder.info;
  if (after) skipTo(firstIndexOf(after), after.episode.number);
  else skipTo(totalFrames, totalEpisodes);
  return { episodes, owners };
}

/** The frames between two placed episodes, or undefined if files are not in the episodes' order. */
async function rangesBetween(
  camera: CameraFiles,
  claimed: ReadonlySet<string | undefined>,
  before: ClipLocation | undefined,
  after: ClipLocation | undefined,
) {
  const paths = [...camera.files.keys()];
  const first = before ? paths.indexOf(before.path ?? "") : 0;
  const last = after ? paths.indexOf(after.path ?? "") : paths.length - 1;
  if (first < 0 || last < first) return undefined;
  const ranges: FreeFrames[] = [];
  const gaps = new Set<FreeFrames>();
  const { chunksSize } = camera.folder.info;
  const serial = (path = "") => {
    const numbers = camera.files.get(path);
    return (numbers?.get("chunk_index") ?? 0) * chunksSize + (numbers?.get("file_index") ?? 0);
  };
  for (let at = first; at <= last; at++) {
    const path = paths[at] ?? "";
    const [opens, closes] = [path === before?.path, path === after?.path];
    if (claimed.has(path) && !opens && !closes) return undefined;
    if (!opens && serial(path) !== (at > 0 ? serial(paths[at - 1]) + 1 : 0)) {
      const gap = { path, start: 0, end: undefined };
      gaps.add(gap);
      ranges.push(gap);
    }
    const indexed = await camera.videos.indexed(path);
    const start = opens ? before?.span?.end : 0;
    const end = closes ? after?.span?.start : "index" in indexed ? indexed.listedFrames : undefined;
    const cut = "index" in indexed && indexed.index.truncated;
    if (start === undefined || end === undefined || (cut && (opens || closes))) {
      // Where a neighbour's file is unreadable, the neighbour most likely had it to itself.
      const unknown = { path, start: 0, end: undefined };
      if (opens || closes) gaps.add(unknown);
      ranges.push(unknown);
    } else if (end < start) return undefined;
    else if (end > start) ranges.push({ path, start, end, cut });
  }
  return { ranges, gaps };
}

async function place(
  camera: CameraFiles,
  location: ClipLocation,
  { range, start }: Position,
  length: number,
) {
  const indexed = await camera.videos.indexed(range.path);
  if (!("index" in indexed)) return;
  const unmoved = location.path === range.path && location.span?.start === start;
  const confirmed = unmoved && location.span?.end === start + length;
  location.unplaced = false;
  location.path = range.path;
  if (start + length > indexed.index.frameCount) {
    location.span = undefined;
    location.fault = { code: "VIDEO_TRUNCATED", cause: "is cut short" };
  } else if (confirmed) location.fault = undefined;
  else {
    location.span = spanOfFrames(indexed.index, start, start + length);
    location.rebuilt = true;
  }
}

/** Places the unplaced episodes, wherever adding up lengths gives only one reading. */
export async function placeUnplacedEpisodes(
  camera: CameraFiles,
  locations: readonly ClipLocation[],
): Promise<void> {
  const claimed = new Set(locations.filter(({ unplaced }) => !unplaced).map(({ path }) => path));
  for (let from = 0, to = 0; from < locations.length; from = to + 1) {
    for (to = from; locations[to]?.unplaced; ) to++;
    const between =
      to > from && (await rangesBetween(camera, claimed, locations[from - 1], locations[to]));
    if (!between) continue;
    const { episodes, owners } = episodesOf(camera, locations, from, to);
    const crash = to === locations.length ? camera.crash : undefined;
    const farEnd = to < locations.length ? "anchored" : crash ? "crashed" : "open";
    const { positions, tail } = tile(episodes, between.ranges, between.gaps, farEnd);
    const waiting = [...(tail?.episodes ?? [])];
    const [lastEpisode, last] = waiting.at(-1) ?? [];
    if (tail && lastEpisode && last && waiting.every(([, { range }]) => range === last.range)) {
      const indexed = await camera.videos.indexed(last.range.path);
      const starts = waiting.map(([, { start }]) => start);
      const end = last.start + lastEpisode.length;
      const torn = crash?.torn === true && episodes.at(-1) === lastEpisode;
      const sure =
        "index" in indexed
          ? settleTail(indexed.index.keyframes, starts, end, tail.surplus, torn)
          : 0;
      for (const [episode, position] of waiting.slice(0, sure)) positions.set(episode, position);
    }
    for (const [episode, position] of positions) {
      const location = owners.get(episode);
      if (location) await place(camera, location, position, episode.length);
    }
  }
}
