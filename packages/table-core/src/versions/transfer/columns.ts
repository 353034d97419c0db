import { findColumn, type TableSchema } from "../../spec/schema/schema.ts";
import { canBeOne } from "../metadata/evolution.ts";

/** From the sender's name of a column to the receiver's. */
export type ColumnMapping = ReadonlyMap<string, string>;

/** The two sides' names for the columns of one version. Empty if the lists cannot be of one. */
export function pairColumns(theirs: readonly string[], ours: readonly string[]): ColumnMapping {
  if (theirs.length !== ours.length) return new Map();
  return new Map(theirs.map((name, at) => [name, ours[at] ?? name]));
}

/**
 * Gives each of the sender's columns the name that it has in a base, or else its own, or else the
 * first of `name`, `name__2`, … that `existing` does not have with another type.
 */
export function mapColumns(
  names: readonly string[],
  theirs: TableSchema,
  existing: readonly TableSchema[],
  bases: readonly ColumnMapping[],
): ColumnMapping {
  // Spark compares names without case.
  const held = existing.map((schema) => ({
    schema,
    columns: new Map(schema.columns.map((column) => [column.name.toLowerCase(), column])),
  }));
  const mapping = new Map<string, string>();
  const taken = new Set<string>();
  const take = (name: string, target: string | undefined): boolean => {
    if (mapping.has(name)) return true;
    if (target === undefined || taken.has(target.toLowerCase())) return false;
    const column = findColumn(theirs, name);
    const fits = held.every(({ schema, columns }) => {
      const other = columns.get(target.toLowerCase());
      if (!column || !other) return true;
      return other.name === target && canBeOne(schema, other, theirs, column);
    });
    if (!fits) return false;
    mapping.set(name, target);
    taken.add(target.toLowerCase());
    return true;
  };
  for (const base of bases) for (const name of names) take(name, base.get(name));
  for (const name of names) take(name, name);
  for (const name of names) {
    const stem = name.replace(/(?<=.)__\d+$/, "");
    for (let number = 1; !take(name, number > 1 ? `${stem}__${number}` : stem); ) number++;
  }
  return mapping;
}

/** Whether files that were written for `base` read the same under `mapping`. */
export function keepsColumns(base: ColumnMapping, mapping: ColumnMapping): boolean {
  const targets = new Set(mapping.values());
  const keeps = ([name, target]: [string, string]) =>
    mapping.has(name) ? mapping.get(name) === target : !targets.has(target);
  return base.size > 0 && [...base].every(keeps);
}

export const renamedIn = (mapping: ColumnMapping): ColumnMapping =>
  new Map([...mapping].filter(([name, target]) => name !== target));
