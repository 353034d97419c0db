import { groupBy } from "@reelhouse/io";
import type { Damage } from "../group.ts";
import type { FileChecksum } from "../storage/sha256.ts";
import { compareFiles, inspectMetadata, listDamage } from "../verify/verify.ts";
import { Donor, gives, type Piece } from "./donors.ts";
import type { Mending } from "./mending.ts";
import { assemblies } from "./packs.ts";

/** The bytes that may be those of a file: whole files of its size, then packs put together. */
async function* candidates(mending: Mending, path: string, file: FileChecksum, donors: Donor[]) {
  for (const donor of donors) {
    for await (const piece of donor.filesOfSize(file.size, path)) {
      if (piece.store !== mending.store || piece.path !== path) yield [piece];
    }
  }
  yield* assemblies(mending, path, file, donors);
}

/** Writes the pieces to `to`, and keeps that file only if they have the checksum. */
async function copyIfSound(
  mending: Mending,
  pieces: (Piece | Uint8Array)[],
  file: FileChecksum,
  to: string,
) {
  if (mending.options.dryRun) return gives(mending, pieces, file);
  const sink = await mending.store.create(to, { readOnly: true });
  try {
    const sound = await gives(mending, pieces, file, (bytes) => sink.write(bytes));
    if (sound) await sink.close();
    return sound;
  } finally {
    await sink.abort();
  }
}

/**
 * Restores the paths of one content, and says whether any bytes gave its checksum. They get a new
 * file, since the damaged one may have hard links, and so may the donor's.
 */
async function restore(
  mending: Mending,
  paths: readonly string[],
  file: FileChecksum,
  donors: Donor[],
) {
  const { store } = mending;
  const [first = ""] = paths;
  // In the file's own folder, `gc` would take it for an orphan while it is written.
  const restored = `${mending.asidePath(first)}.restored`;
  for await (const pieces of candidates(mending, first, file, donors)) {
    if (!(await copyIfSound(mending, pieces, file, restored))) continue;
    await store.sync([restored]);
    const shared = ((await store.stat(first))?.hardLinks?.count ?? 1) > paths.length;
    for (const path of paths) {
      const setAside = await mending.setAside(path);
      await store.link(restored, path);
      await store.sync([path]);
      mending.note(path, "restored", setAside, shared);
    }
    await store.delete(restored);
    return true;
  }
  return false;
}

/** Restores the damaged data files, and returns all the damage that is left. */
export async function mendData(mending: Mending): Promise<Damage[]> {
  const { store, options } = mending;
  const group = mending.group();
  const inspection = await inspectMetadata(group, options);
  const { faults } = await compareFiles(group, inspection.expected, options);
  // The files of a version that was dropped meanwhile may be gone by right.
  const { expected } = faults.size > 0 ? await inspectMetadata(group, options) : inspection;
  const damaged = () => [...expected].filter(([path]) => faults.has(path));
  const restoreAll = async (donors: Donor[]) => {
    for (const alike of groupBy(damaged(), ([, { sha256 }]) => sha256).values()) {
      const paths = alike.map(([path]) => path);
      if (!(await restore(mending, paths, alike[0][1], donors))) continue;
      for (const path of paths) faults.delete(path);
    }
  };
  // Another version's partition, or a dataset that was split off, may have the same file.
  const donors = [options.from ?? [], store].flat().map((side) => new Donor(side));
  await restoreAll(donors);
  for (const resort of [options.lastResort, options.furtherResort]) {
    const more = damaged().length > 0 && (await resort?.());
    if (!more) break;
    donors.unshift(new Donor(more));
    await restoreAll(donors);
  }
  return (await listDamage(group, inspection, faults)).damage;
}
