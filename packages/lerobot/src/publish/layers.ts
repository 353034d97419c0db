import type { RowRange } from "@reelhouse/arrow";
import {
  type DedicatedFile,
  dataFilePath,
  entryOf,
  intersectRanges,
  newDedicatedFile,
  type Segment,
  subtractRanges,
} from "@reelhouse/table-core/versions";
import { columnOf } from "../layout/column-map.ts";
import type { FramesReader } from "../version/content.ts";
import type { FramesWriter } from "./frames-writer.ts";

/** A pack or blob file, and the camera whose pictures it holds. */
export interface Layer extends DedicatedFile {
  readonly camera: string;
  /** How many newer layers hide some of its rows. */
  readonly depth: number;
}

export const rowsOf = ({ offset, file }: DedicatedFile): RowRange => ({
  start: offset,
  end: offset + file.rowCount,
});

// A file that was never committed has the sequence number 0, and is the newest.
const age = ({ file }: DedicatedFile) => -(file.maxSequence || Number.MAX_SAFE_INTEGER);

/** The files of a stored segment that give a camera's pictures for any of the `live` rows. */
export function layersInUse(
  { reader, segment }: { readonly reader: FramesReader; readonly segment: Segment },
  camera: string,
  live: readonly RowRange[],
): Layer[] {
  const column = reader.columns.get(camera);
  const layers: Layer[] = [];
  let open = live;
  const own = segment.dedicated.filter(({ file }) => file.writeColumns?.[0] === column);
  for (const layer of own.sort((a, b) => age(a) - age(b))) {
    const rows = [rowsOf(layer)];
    if (intersectRanges(open, rows).length === 0) continue;
    open = subtractRanges(open, rows);
    const above = layers.filter((newer) => intersectRanges([rowsOf(newer)], rows).length > 0);
    const depth = above.reduce((deepest, newer) => Math.max(deepest, newer.depth + 1), 0);
    layers.push({ ...layer, camera, depth });
  }
  return layers;
}

/** Files of one commit share its sequence number. Hidden ones go below every number there is. */
export const orderAt = (depth: number) => depth > 0 && { minSequence: -depth, maxSequence: -depth };

/** Gives layers new names in the pending version, by hard link or server-side copy. No byte is read. */
export async function linkLayers(
  writer: FramesWriter,
  reader: FramesReader,
  layers: readonly Layer[],
): Promise<DedicatedFile[]> {
  const { pending, table, columns } = writer;
  const names = layers.map(({ file }) => file.name);
  const linked = reader.version && (await pending.linkFiles(reader.dataset, names));
  const files: DedicatedFile[] = [];
  for (const { offset, file, camera, depth } of layers) {
    const { path, describe } = newDedicatedFile(table, columnOf(columns, camera));
    if (!linked) await table.store.link(dataFilePath(reader.table, entryOf({}, file)), path);
    const fresh = describe(file);
    files.push({
      offset,
      file: { ...fresh, name: linked?.get(file.name) ?? fresh.name, ...orderAt(depth) },
    });
  }
  return files;
}
