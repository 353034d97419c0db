import { type ByteSource, readChunks } from "@reelhouse/io";
import { privateFolder } from "../layout.ts";
import { decodeContents, objectsOf, type StoredObject } from "../ledger/contents.ts";
import { findChecksums } from "../metadata/checksums.ts";
import { ifSound, isDamage } from "../metadata/damage.ts";
import { checkFile } from "../storage/checked-source.ts";
import { hashSource } from "../storage/sha256.ts";
import type { GroupTables } from "../tables.ts";
import type { Version } from "../version.ts";
import { type Attempt, misuse } from "./attempt.ts";

type Candidate = StoredObject & { readonly keeper?: Version };

async function holds(tables: GroupTables, version: Version, path: string): Promise<boolean> {
  const row = await ifSound(tables.versions.row(version));
  return !!row && objectsOf(decodeContents(row.contentsJson, "")).some((o) => o.path === path);
}

/** Stored objects of this size, with the version that must stay for each, if it is not the parent. */
async function candidates(attempt: Attempt, size: number, search: boolean): Promise<Candidate[]> {
  const { tables, own, parent } = attempt;
  const isObject = (path: string) => path.startsWith(`${privateFolder(tables, "objects")}/`);
  const found: Candidate[] = [
    ...(parent ? objectsOf(parent.contents) : []),
    ...[...own.checksums].map(([path, { size, sha256 }]) => ({ path, size, sha256 })),
  ];
  if (search) {
    const rows = await findChecksums(tables, "size", new Set([BigInt(size)]));
    const { ready } = await tables.versions.refresh();
    for (const { path, size, sha256, versionId } of rows) {
      const keeper = ready.get(versionId);
      // A transfer that failed has recorded files that its version did not keep.
      if (keeper && isObject(path) && (await holds(tables, keeper, path))) {
        found.push({ path, size, sha256, keeper });
      }
    }
  }
  return found.filter((object) => object.size === size && isObject(object.path));
}

/**
 * Stores bytes unless the parent has them whole or, with `search`, the version that first stored them is
 * still there. A source that can have no twin is read only once.
 */
export async function storeObject(
  attempt: Attempt,
  source: ByteSource,
  search: boolean,
): Promise<StoredObject> {
  const { tables, own } = attempt;
  const alike = await candidates(attempt, source.size, search);
  const wanted =
    alike.length > 0 ? (source.sha256 ?? (await hashSource(source)).sha256) : undefined;
  for (const twin of alike.filter(({ sha256 }) => sha256 === wanted)) {
    try {
      await checkFile(tables.store, twin.path, twin, attempt.signal);
    } catch (error) {
      if (isDamage(error)) continue;
      throw error;
    }
    if (twin.keeper) attempt.reused.set(twin.keeper.id, twin.keeper);
    return { path: twin.path, size: twin.size, sha256: twin.sha256 };
  }
  const path = `${privateFolder(tables, "objects")}/${attempt.id}-${tables.environment.uuid()}`;
  const sink = await own.store.create(path, { readOnly: true });
  try {
    for await (const chunk of readChunks(source)) await sink.write(chunk);
    await sink.close();
  } finally {
    await sink.abort();
  }
  const checksum = own.checksums.get(path);
  if (!checksum) throw misuse(`${source.name} was not stored`);
  return { path, size: checksum.size, sha256: checksum.sha256 };
}
