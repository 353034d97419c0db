import { typesEqual } from "@reelhouse/arrow";
import { CorruptDataError } from "@reelhouse/io";
import { DataType, Field, Schema } from "apache-arrow";
import type { Slot } from "./slots.ts";

/**
 * From a slot's name to its column in the table. The two differ after a rename, for a feature that
 * was added again, and for a name that Paimon or Spark cannot take.
 */
export type ColumnMap = ReadonlyMap<string, string>;

export interface ColumnHistory {
  /** The parent version's map. */
  readonly previous: ColumnMap;
  /** The columns that the table has, as far as they are known. */
  readonly existing: readonly Slot[];
  /** Columns that must not be taken, such as those that still hold a removed feature's values. */
  readonly taken: readonly string[];
  /** Whether a column of numbers takes any numbers, as a companion table's does by widening. */
  readonly widens?: boolean;
}

const isNumber = ({ type }: Slot) => DataType.isInt(type) || DataType.isFloat(type);

const PAIMON_NAMES = /^(_KEY_|(_ROW_ID|_SEQUENCE_NUMBER|_VALUE_KIND|_LEVEL|rowkind)$)/i;

function legalName({ name, kind }: Slot): string {
  // Video columns are listed in one option, between commas.
  const listable = kind === "video" ? name.replace(/,|^\s|\s$/g, "_") : name;
  return PAIMON_NAMES.test(listable) ? `feature_${listable}` : listable;
}

/** Keeps each slot's column where it fits, and else takes the first free of `name`, `name__2`, …. */
export function assignColumns(slots: readonly Slot[], history: ColumnHistory): ColumnMap {
  // Spark compares names without case.
  const existing = new Map(history.existing.map((slot) => [slot.name.toLowerCase(), slot]));
  const taken = new Set(history.taken.map((name) => name.toLowerCase()));
  const fits = (slot: Slot, column: string): boolean => {
    const held = existing.get(column.toLowerCase());
    if (!held) return true;
    if (held.name !== column || held.kind !== slot.kind) return false;
    return typesEqual(held.type, slot.type) || (!!history.widens && [held, slot].every(isNumber));
  };
  const columns = new Map<string, string>();
  const take = (slot: Slot, column: string) => {
    columns.set(slot.name, column);
    taken.add(column.toLowerCase());
  };
  for (const slot of slots) {
    const column = history.previous.get(slot.name);
    if (column !== undefined && fits(slot, column)) take(slot, column);
  }
  for (const slot of slots.filter(({ name }) => !columns.has(name))) {
    let column = legalName(slot);
    for (let number = 2; taken.has(column.toLowerCase()) || !fits(slot, column); number++) {
      column = `${legalName(slot)}__${number}`;
    }
    take(slot, column);
  }
  return columns;
}

export function columnOf(columns: ColumnMap, slot: string): string {
  const column = columns.get(slot);
  if (column !== undefined) return column;
  throw new CorruptDataError("VERSION_DAMAGED", `the version maps no column to ${slot}`, {
    hint: "run `reelhouse verify` to find the damage, and `reelhouse repair` to mend it",
  });
}

/** The slots as the table has them. */
export function tableSchemaOf(slots: readonly Slot[], columns: ColumnMap): Schema {
  return new Schema(slots.map(({ name, type }) => new Field(columnOf(columns, name), type, true)));
}
