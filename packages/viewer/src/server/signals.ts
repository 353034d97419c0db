import type { FeatureInfo } from "@reelhouse/lerobot";
import { Vector } from "apache-arrow";
import type { Signal } from "../messages.ts";

export const widthOf = ({ shape }: Pick<FeatureInfo, "shape">) =>
  shape.reduce((product, size) => product * size, 1);

/** `info.json` has a list, a list in a list, an object of lists, or an object of positions. */
function flatNames(names: unknown): string[] {
  if (typeof names === "string") return [names];
  if (typeof names !== "object" || names === null) return [];
  const entries = Object.entries(names);
  if (entries.every(([, at]) => typeof at === "number")) {
    return Array.isArray(names) ? [] : entries.sort((a, b) => a[1] - b[1]).map(([name]) => name);
  }
  return entries.flatMap(([, part]) => flatNames(part));
}

/** Iterates, because `toArray` gives 0 for null and raw bits for float16. */
export function leavesOf(cell: unknown, leaves: unknown[] = []): unknown[] {
  if (cell instanceof Vector) for (const item of cell) leavesOf(item, leaves);
  else leaves.push(cell);
  return leaves;
}

/** A name for each cell, also where a matrix has a list of names for each of its axes. */
function cellNames(feature: FeatureInfo): string[] | undefined {
  const { names, shape } = feature;
  const flat = flatNames(names);
  const axes = Object.values(names ?? {}).map(flatNames);
  const byAxis = shape.length > 1 && `${axes.map(({ length }) => length)}` === `${shape}`;
  const byCell = flat.length === widthOf(feature);
  if (!byAxis || (byCell && Array.isArray(names))) return byCell ? flat : undefined;
  return axes.reduce((outer, inner) => outer.flatMap((a) => inner.map((b) => `${a}, ${b}`)));
}

const isRounded = (leaf: unknown) =>
  typeof leaf === "bigint" && !Number.isSafeInteger(Number(leaf));

export function signalOf(feature: FeatureInfo, column: Iterable<unknown>): Signal {
  const rows = Array.from(column, (cell) => leavesOf(cell));
  const byDimension = <T>(convert: (leaf: unknown) => T) =>
    Array.from({ length: widthOf(feature) }, (_, at) => rows.map((leaves) => convert(leaves[at])));
  // Written in full, a float32 takes twice the digits that it has.
  const isShort = feature.dtype === "float32" || feature.dtype === "float16";
  return {
    feature: feature.name,
    names: cellNames(feature),
    values: byDimension((leaf) => {
      const value = Number(leaf ?? Number.NaN);
      if (!Number.isFinite(value)) return null;
      return isShort && !Number.isInteger(value) ? Number(value.toPrecision(7)) : value;
    }),
    shape: feature.shape.length > 1 ? feature.shape : undefined,
    exact: rows.some((leaves) => leaves.some(isRounded))
      ? byDimension((leaf) => (typeof leaf === "bigint" ? `${leaf}` : null))
      : undefined,
  };
}
