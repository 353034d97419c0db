import { groupBy } from "@reelhouse/io";
import { storedColumns } from "../../data-file/data-file.ts";
import type { DedicatedFile, Segment } from "../../segment/segment.ts";
import { isBlobFile } from "../../spec/manifest/entry.ts";
import type { TableHandle } from "../../spec/table/handle.ts";
import type { ColumnMapping } from "./columns.ts";

/** A normal or dedicated file of a segment, and the columns that it holds. */
export interface Layer extends DedicatedFile {
  readonly segment: Segment;
  readonly columns: readonly string[];
  readonly dedicated: boolean;
}

/** A segment's files, the newest first. */
export async function layersIn(table: TableHandle, segment: Segment): Promise<Layer[]> {
  const layers: Layer[] = [];
  const normal = segment.files.map((file) => ({ offset: 0, file }));
  for (const [at, placed] of [...normal, ...segment.dedicated].entries()) {
    const columns = (await storedColumns(table, placed.file)).map(({ name }) => name);
    layers.push({ ...placed, segment, columns, dedicated: at >= normal.length });
  }
  return layers.sort((a, b) => b.file.maxSequence - a.file.maxSequence);
}

/** A pack or a blob file holds no name, so only the others are written again for a new one. */
export const needsRewrite = ({ file, columns }: Layer, mapping: ColumnMapping) =>
  !isBlobFile(file) && columns.some((name) => (mapping.get(name) ?? name) !== name);

/**
 * Matches the files of one segment as two warehouses have it. They differ in name and in sequence
 * number, and in their bytes where a column has another name.
 */
export function pairLayers(
  theirs: readonly Layer[],
  ours: readonly Layer[],
  mapping: ColumnMapping,
) {
  const keyOf = ({ offset, file }: Layer, columns: readonly string[]) =>
    JSON.stringify([offset, file.rowCount, columns.toSorted()]);
  const candidates = groupBy(ours, (layer) => keyOf(layer, layer.columns));
  return theirs.flatMap((layer) => {
    const columns = layer.columns.map((name) => mapping.get(name) ?? name);
    const other = candidates.get(keyOf(layer, columns))?.shift();
    const alike = other && (other.file.size === layer.file.size || needsRewrite(layer, mapping));
    return alike ? [[layer, other] as const] : [];
  });
}

/** For each of a segment's layers, the newer ones that hide some of its values. */
function layersAbove(layers: readonly Layer[]): Map<Layer, Layer[]> {
  const byColumn = new Map<string, Layer[]>();
  const above = new Map<Layer, Layer[]>();
  const endOf = ({ offset, file }: Layer) => offset + file.rowCount;
  for (const layer of layers) {
    const newer = new Set<Layer>();
    for (const column of layer.columns) {
      const holders = byColumn.get(column) ?? [];
      for (const other of holders) {
        if (other.offset < endOf(layer) && layer.offset < endOf(other)) newer.add(other);
      }
      holders.push(layer);
      byColumn.set(column, holders);
    }
    above.set(layer, [...newer]);
  }
  return above;
}

/**
 * The sender's segment in the receiver's files. `kept` gives those that a version here lists, and
 * `fresh` the others. It keeps its row ids if the numbers of the kept files put all in the right
 * order. Otherwise its files are numbered anew, the hidden ones below every snapshot's number.
 */
export function rebuildSegment(
  { rowCount, deleted }: Segment,
  layers: readonly Layer[],
  kept: ReadonlyMap<Layer, Layer>,
  fresh: ReadonlyMap<Layer, Layer["file"]>,
): Segment {
  const above = layersAbove(layers);
  const home = layers.map((layer) => kept.get(layer)).find(Boolean)?.segment;
  const rank = (layer: Layer) => kept.get(layer)?.file.maxSequence ?? Number.MAX_VALUE;
  const stays =
    home?.rowCount === rowCount &&
    layers.every((layer) => {
      const { segment = home, offset = layer.offset } = kept.get(layer) ?? {};
      const inOrder = above.get(layer)?.every((newer) => rank(newer) > rank(layer));
      return segment === home && offset === layer.offset && inOrder;
    });
  const sequences = new Map<Layer, number>();
  const files: Layer["file"][] = [];
  const dedicated: DedicatedFile[] = [];
  for (const layer of layers) {
    const sequence = Math.min(
      0,
      ...(above.get(layer) ?? []).map((l) => (sequences.get(l) ?? 0) - 1),
    );
    sequences.set(layer, sequence);
    const stored = kept.get(layer)?.file ?? fresh.get(layer) ?? layer.file;
    const file =
      stays && kept.has(layer)
        ? stored
        : { ...stored, minSequence: sequence, maxSequence: sequence };
    if (layer.dedicated) dedicated.push({ offset: layer.offset, file });
    else files.push(file);
  }
  return { rowCount, firstRowId: stays ? home.firstRowId : undefined, files, dedicated, deleted };
}
