import {
  type ByteSource,
  checkRange,
  digestSource,
  hasCode,
  type ObjectStore,
  readThrough,
  readWithCrcs,
} from "@reelhouse/io";
import type { Checksum } from "../version.ts";
import { BlockHasher, type Blocks, blockSizeOf, decodeBlocks } from "./blocks.ts";
import { checksumMismatch, sha256 } from "./sha256.ts";

/** Below this, checking bytes costs less than waking the thread for them. */
const THREAD_FROM = 256 << 10;
const MAX_DERIVED_FILES = 4096;

/** By SHA-256, the blocks of files that were stored without any and have been read whole. */
const derived = new Map<string, Promise<Blocks>>();

async function deriveBlocks(source: ByteSource, expected: Checksum): Promise<Blocks> {
  const blockSize = blockSizeOf(source.name);
  const { sha256, crcs } = await digestSource(source, blockSize);
  if (sha256 === expected.sha256) return { blockSize, crcs };
  throw checksumMismatch(source.name);
}

function derivedBlocks(source: ByteSource, expected: Checksum): Promise<Blocks> {
  const key = `${expected.sha256} ${source.name}`;
  const blocks = derived.get(key) ?? deriveBlocks(source, expected);
  derived.delete(key);
  derived.set(key, blocks);
  blocks.catch(() => derived.delete(key));
  if (derived.size > MAX_DERIVED_FILES) derived.delete(derived.keys().next().value ?? "");
  return blocks;
}

/** Gives only bytes that match the checksum, and reads no more than the blocks that hold them. */
function checkedSource(source: ByteSource, expected: Checksum): ByteSource {
  const { name, size, concurrency } = source;
  const recorded = decodeBlocks(expected.blocks, size);
  /** Parsers take an index in many small reads. */
  let last: { readonly start: number; readonly bytes: Uint8Array } | undefined;

  async function readSmallFile(): Promise<Uint8Array> {
    const bytes = await source.read(0, size);
    if (sha256(bytes) !== expected.sha256) throw checksumMismatch(name);
    last = { start: 0, bytes };
    return bytes;
  }

  async function readBlocks(blockSize: number, start: number, length: number, spare?: Uint8Array) {
    if (length >= THREAD_FROM) {
      const into = spare?.length === length ? spare : undefined;
      return readWithCrcs(source, { offset: start, length }, blockSize, into);
    }
    const bytes = await source.read(start, length);
    return { bytes, ...new BlockHasher(blockSize).update(bytes).finish() };
  }

  async function read(offset: number, length: number, spare?: Uint8Array): Promise<Uint8Array> {
    checkRange(source, offset, length);
    const end = offset + length;
    if (length === 0) return new Uint8Array(0);
    if (last && offset >= last.start && end <= last.start + last.bytes.length) {
      return last.bytes.subarray(offset - last.start, end - last.start);
    }
    if (!recorded && size < THREAD_FROM) return (await readSmallFile()).subarray(offset, end);
    const { blockSize, crcs } = recorded ?? (await derivedBlocks(source, expected));
    const first = Math.floor(offset / blockSize);
    const start = first * blockSize;
    const stop = Math.min(size, Math.ceil(end / blockSize) * blockSize);
    const found = await readBlocks(blockSize, start, stop - start, spare);
    if (found.crcs.some((crc, at) => crc !== crcs[first + at])) throw checksumMismatch(name);
    if (stop - start < THREAD_FROM) last = { start, bytes: found.bytes };
    return found.bytes.subarray(offset - start, end - start);
  }

  return {
    name,
    size,
    concurrency,
    read: (offset, length, spare) =>
      read(offset, length, spare).catch((error: unknown) => {
        // A remote store tells of another size only now. Stored files never change.
        throw hasCode(error, "FILE_CHANGED") ? checksumMismatch(name, error) : error;
      }),
    close: () => source.close(),
  };
}

/**
 * Opens a stored file whose every read is checked. One that was stored without blocks is read
 * whole before its first bytes are given, once in a process.
 */
export async function openChecked(store: ObjectStore, path: string, expected: Checksum) {
  const source = await store.open(path, expected.size);
  if (source.size === expected.size) return checkedSource(source, expected);
  await source.close();
  throw checksumMismatch(store.uri(path));
}

/** The CRCs of a stored file's blocks. One that was stored without them is read and checked whole. */
export async function blocksOf(store: ObjectStore, path: string, expected: Checksum) {
  const recorded = decodeBlocks(expected.blocks, expected.size);
  if (recorded) return recorded;
  const source = await store.open(path, expected.size);
  return derivedBlocks(source, expected).finally(() => source.close());
}

/** Reads all of a stored file, and rejects unless it has the checksum. */
export async function checkFile(
  store: ObjectStore,
  path: string,
  expected: Checksum,
  signal?: AbortSignal,
): Promise<void> {
  const source = await openChecked(store, path, expected);
  await readThrough(source, signal).finally(() => source.close());
}
