import { type ByteSource, CorruptDataError, UnsupportedError } from "@reelhouse/io";
import type { Data } from "apache-arrow";
import { decodePages, isEmptyPage } from "../format/page.ts";
import { asMalformed } from "../format/thrift.ts";
import { decodeRows, type PageGroup } from "../wasm/decode.ts";
import { WasmFailure, withWasm } from "../wasm/instance.ts";
import { Int96Overflow } from "../wasm/int96.ts";
import { estimateBytes, type Group, PageTally } from "./chunk.ts";
import type { Projection } from "./file-schema.ts";
import { RESTORE_HINT } from "./open-footer.ts";
import { type Range, readRanges } from "./ranges.ts";
import { readInWindows } from "./windows.ts";

/** What a column chunk costs beyond its values, so that a run of tiny ones ends too. */
const CHUNK_OVERHEAD = 256;

interface Weighed {
  readonly group: Group;
  readonly bytes: number;
}

/**
 * Decodes row groups in batches of about `budget` bytes. Small ones are fetched and decoded
 * together, and one that is several times too large is read a few pages at a time.
 */
export async function* scan(
  source: ByteSource,
  projection: Projection,
  groups: readonly Group[],
  budget: number,
): AsyncGenerator<Data> {
  const weighed = groups.map((group) => ({
    group,
    bytes: group.chunks.reduce((sum, chunk) => sum + CHUNK_OVERHEAD + estimateBytes(chunk), 0),
  }));
  const runs = pack(weighed, budget);
  const fetchRun = (run: Weighed[] | undefined) => {
    if (!run || isHuge(run, budget)) return undefined;
    const ranges = run.flatMap(({ group }) => group.chunks.map((chunk) => chunk.metadata));
    const fetching = readRanges(source, ranges);
    // A failure is met when its run is reached, or never if the consumer stops before it.
    fetching.catch(() => {});
    return fetching;
  };
  let ahead = fetchRun(runs[0]);
  try {
    for (const [index, run] of runs.entries()) {
      const fetched = await ahead;
      ahead = fetchRun(runs[index + 1]);
      if (fetched) yield* decodeFetched(source, projection, run, fetched, budget);
      else yield* decodeHuge(source, projection, run, budget);
    }
  } finally {
    // The caller may close the source as soon as this ends.
    await ahead?.catch(() => {});
  }
}

function pack<T extends Weighed>(groups: readonly T[], budget: number): T[][] {
  const runs: T[][] = [];
  let bytes = Number.POSITIVE_INFINITY;
  for (const group of groups) {
    bytes += group.bytes;
    if (bytes > budget) {
      runs.push([]);
      bytes = group.bytes;
    }
    runs.at(-1)?.push(group);
  }
  return runs;
}

function isHuge(run: readonly Weighed[], budget: number): boolean {
  return run.some(({ bytes }) => bytes > 4 * budget);
}

async function* decodeFetched(
  source: ByteSource,
  projection: Projection,
  run: readonly Weighed[],
  fetched: Map<Range, Uint8Array>,
  budget: number,
): AsyncGenerator<Data> {
  const checked = run.map(({ group }) => {
    try {
      return checkPages(group, fetched);
    } catch (error) {
      throw damaged(error, source, [{ group }]);
    }
  });
  // The dictionaries of several row groups, joined, could overflow a narrow index type.
  for (const part of pack(checked, projection.hasDictionaries ? 0 : budget)) {
    if (isHuge(part, budget)) yield* decodeHuge(source, projection, part, budget);
    else {
      const pages = part.map((entry) => entry.pages);
      yield await withWasm((wasm) => decodeRows(wasm, projection, pages)).catch((error) => {
        throw damaged(error, source, part);
      });
    }
  }
}

/** Checks a row group's page headers and checksums, and weighs it again by what they say. */
function checkPages(group: Group, fetched: Map<Range, Uint8Array>): Weighed & { pages: PageGroup } {
  let bytes = 0;
  const runs = group.chunks.map((chunk) => {
    const stored = fetched.get(chunk.metadata) ?? new Uint8Array(0);
    const tally = new PageTally(chunk);
    const all = decodePages(stored);
    const pages = all.filter((page) => !isEmptyPage(page.header));
    for (const page of pages) bytes += tally.add(page.header);
    tally.finish();
    const parts = pages.length === all.length ? [stored] : pages.map((page) => page.bytes);
    return { codec: chunk.metadata.codec, parts };
  });
  return { group, bytes, pages: { numRows: group.numRows, runs } };
}

async function* decodeHuge(
  source: ByteSource,
  projection: Projection,
  run: readonly Weighed[],
  budget: number,
): AsyncGenerator<Data> {
  try {
    for (const { group } of run) yield* readInWindows(source, projection, group, budget);
  } catch (error) {
    throw damaged(error, source, run);
  }
}

/** Errors of the source pass through as they are. */
function damaged(cause: unknown, source: ByteSource, run: readonly { group: Group }[]): Error {
  if (cause instanceof Int96Overflow) {
    return new UnsupportedError("VALUE_OUT_OF_RANGE", cause.message, {
      file: source.name,
      hint: "open the file with another int96Unit, or leave the column out",
    });
  }
  const { message } = cause instanceof WasmFailure ? cause : asMalformed(cause);
  const [first, last] = [run[0]?.group.index, run.at(-1)?.group.index];
  const where = first === last ? `row group ${first}` : `one of row groups ${first} to ${last}`;
  return new CorruptDataError("PARQUET_BAD_PAGE", `${where} cannot be decoded: ${message}`, {
    file: source.name,
    hint: RESTORE_HINT,
    cause,
  });
}
