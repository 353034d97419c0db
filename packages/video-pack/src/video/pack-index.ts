import type { ByteSource } from "@reelhouse/io";
import { encodeDeltaVarints } from "@reelhouse/varint";
import { checkIndexSize, decodeIndex } from "../bytes.ts";
import { isCount, MAX_ROWS, PLACEHOLDER_ROW } from "../rows.ts";
import { corruptPack, decodeFooter, encodeFooter, footerSize, type PackLayout } from "./footer.ts";
import { MAX_BLOCK_BYTES, MAX_TOTAL_BLOCK_BYTES } from "./keyframe-block.ts";

const MAX_VARINT_BYTES = 10;

/** The indexes as they are stored. */
export interface StoredIndex<List> {
  readonly videoLengths: List;
  readonly blockLengths: List;
  readonly runLengths: List;
  readonly references: List;
  readonly firstFrames: List;
}

/** The indexes with lengths summed: item i spans `starts[i]` to `starts[i + 1]`. */
export interface PackIndex {
  readonly layout: PackLayout;
  readonly videoStarts: Float64Array;
  readonly blockStarts: Float64Array;
  readonly runStarts: Float64Array;
  readonly references: Float64Array;
  readonly firstFrames: Float64Array;
}

/** The indexes and the footer, in file order. */
export function encodePackIndex(
  index: StoredIndex<readonly number[]>,
  layout: PackLayout,
  file: string,
): Uint8Array[] {
  const blocks = layout === "released" ? [index.blockLengths] : [];
  const lists = [
    index.videoLengths,
    ...blocks,
    index.runLengths,
    index.references,
    index.firstFrames,
  ];
  const parts = lists.map(encodeDeltaVarints);
  const lengths = parts.map((part) => part.length);
  checkIndexSize(sum(lengths), file);
  return [...parts, encodeFooter(lengths)];
}

/** Parses the file as one layout, with every check. */
export async function readPackIndex(
  { name: file, size, read }: Pick<ByteSource, "name" | "size" | "read">,
  layout: PackLayout,
): Promise<PackIndex> {
  const corrupt = (reason: string) => corruptPack(reason, file);
  const footerStart = size - footerSize(layout);
  if (footerStart < 0) throw corrupt(`its ${size} bytes cannot hold a footer`);
  const lengths = decodeFooter(await read(footerStart, footerSize(layout)), file);
  const indexStart = footerStart - sum(lengths);
  if (indexStart < 0 || Math.min(...lengths) < 0) throw corrupt("its indexes do not fit the file");
  // Under the wrong layout one length is garbage; this refuses it before anything is read for it.
  if (!couldBeEqualCounts(lengths.slice(0, -3)) || !couldBeEqualCounts(lengths.slice(-3))) {
    throw corrupt("its indexes differ in length");
  }
  checkIndexSize(footerStart - indexStart, file);

  const bytes = await read(indexStart, footerStart - indexStart);
  let at = 0;
  const next = (): Float64Array => {
    const start = at;
    at += lengths.shift() ?? 0;
    return decodeIndex(bytes.subarray(start, at), corrupt);
  };
  const videoLengths = next();
  const stored = {
    videoLengths,
    blockLengths: layout === "released" ? next() : new Float64Array(videoLengths.length),
    runLengths: next(),
    references: next(),
    firstFrames: next(),
  };
  const fault = findVideoFault(stored, indexStart) ?? findRunFault(stored);
  if (fault) throw corrupt(fault);
  return {
    layout,
    videoStarts: runningSums(videoLengths, 0),
    blockStarts: runningSums(stored.blockLengths, sum(videoLengths)),
    runStarts: runningSums(stored.runLengths, 0),
    references: stored.references,
    firstFrames: stored.firstFrames,
  };
}

function findVideoFault(
  { videoLengths, blockLengths }: StoredIndex<Float64Array>,
  indexStart: number,
): string | undefined {
  if (videoLengths.length !== blockLengths.length) {
    return `it has ${videoLengths.length} videos but ${blockLengths.length} keyframe blocks`;
  }
  if (videoLengths.some((length) => length <= 0)) return "a video's length is not positive";
  const blockBytes = sum(blockLengths);
  const outOfRange = blockLengths.some((length) => length < 0 || length > MAX_BLOCK_BYTES);
  if (outOfRange || blockBytes > MAX_TOTAL_BLOCK_BYTES) {
    return "its keyframe blocks' lengths are outside the format's limits";
  }
  const total = sum(videoLengths) + blockBytes;
  if (total === indexStart) return undefined;
  return `its index lists ${total} bytes of videos and keyframe blocks, but it has ${indexStart}`;
}

function findRunFault(index: StoredIndex<Float64Array>): string | undefined {
  const { videoLengths, runLengths, references, firstFrames } = index;
  if (references.length !== runLengths.length || firstFrames.length !== runLengths.length) {
    return "its three lists of runs differ in length";
  }
  for (let run = 0; run < runLengths.length; run++) {
    const length = runLengths[run] ?? 0;
    const reference = references[run] ?? 0;
    const first = firstFrames[run] ?? 0;
    if (length <= 0) return `run ${run} has ${length} rows`;
    if (reference < PLACEHOLDER_ROW || reference >= videoLengths.length) {
      return `run ${run} refers to video ${reference} of ${videoLengths.length}`;
    }
    if (reference >= 0 && (first < 0 || !isCount(first + (length - 1)))) {
      return `run ${run} starts at frame ${first}`;
    }
  }
  return sum(runLengths) > MAX_ROWS ? `it has more than ${MAX_ROWS} rows` : undefined;
}

function couldBeEqualCounts(byteLengths: readonly number[]): boolean {
  return Math.max(...byteLengths) <= MAX_VARINT_BYTES * Math.min(...byteLengths);
}

function sum(values: ArrayLike<number>): number {
  let total = 0;
  for (let i = 0; i < values.length; i++) total += values[i] ?? 0;
  return total;
}

function runningSums(lengths: Float64Array, first: number): Float64Array {
  const starts = new Float64Array(lengths.length + 1);
  let total = first;
  starts[0] = total;
  for (let i = 0; i < lengths.length; i++) {
    total += lengths[i] ?? 0;
    starts[i + 1] = total;
  }
  return starts;
}
