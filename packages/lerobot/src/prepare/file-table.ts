import { mapConcurrently } from "@reelhouse/io";
import { blocksOf, framesFilePath } from "@reelhouse/table-core/versions";
import { versionDamaged } from "../layout/extra-metadata.ts";
import type { OpenedVersion } from "../version/opened.ts";
import type { ArrayFile } from "./array-file.ts";

/** In the cache of fetched blocks, each follows a label that says which it is. */
const LABEL_BYTES = 16;

/** Lists the stored files that hold the packets, in the order of `names`, with their blocks' CRCs. */
export async function addFileTable(
  file: ArrayFile,
  version: OpenedVersion,
  names: readonly string[],
  signal: AbortSignal | undefined,
) {
  const { dataset } = version;
  const checksums = await dataset.checksums(names);
  const files = await mapConcurrently(names, async (name) => {
    signal?.throwIfAborted();
    const checksum = checksums.get(name);
    if (!checksum) throw versionDamaged(version.ref, `the checksum of ${name} is missing`);
    const path = framesFilePath(dataset, name);
    const blocks = await blocksOf(dataset.store, path, checksum);
    return { ...checksum, ...blocks, path: Buffer.from(path), firstCrc: 0, cachedAt: 0 };
  });

  // Names start with the time, so what an append adds moves no block in the cache.
  let [blocks, cached] = [0, 0];
  for (const one of files.toSorted((a, b) => Buffer.compare(a.path, b.path))) {
    Object.assign(one, { firstCrc: blocks, cachedAt: cached });
    blocks += one.crcs.length;
    cached += one.size + one.crcs.length * LABEL_BYTES;
  }
  const crcs = file.reserve("<u4", [blocks]);
  for (const one of files) file.write(crcs, one.firstCrc, one.crcs);

  const numbers = files.flatMap(({ size, blockSize, firstCrc, cachedAt, sha256 }) => [
    ...[size, blockSize, firstCrc, cachedAt].map(BigInt),
    BigInt(`0x${sha256.slice(0, 16)}`),
  ]);
  const longest = files.reduce((most, { path }) => Math.max(most, path.length), 1);
  const paths = Buffer.alloc(files.length * longest);
  for (const [at, { path }] of files.entries()) path.copy(paths, at * longest);
  return {
    crcs,
    files: file.add("<u8", [files.length, 5], BigUint64Array.from(numbers)),
    paths: file.add(`|S${longest}`, [files.length], paths),
  };
}
