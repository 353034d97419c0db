import type { ColumnType } from "../../spec/schema/data-type.ts";
import type { TableSchema } from "../../spec/schema/schema.ts";
import { VERSION_ID } from "../layout.ts";

const INTEGERS: readonly string[] = ["TINYINT", "SMALLINT", "INT", "BIGINT"];

const isNumber = ({ kind }: ColumnType) =>
  INTEGERS.includes(kind) || kind === "FLOAT" || kind === "DOUBLE";

/**
 * The type of one column that serves for both, if there is one. A companion table's numbers widen
 * in place, under their field id, and Paimon's readers cast the older files. Frame files are shared
 * between versions and never written again, so their columns keep their types.
 */
export function widerType(
  table: TableSchema,
  a: ColumnType,
  b: ColumnType,
): ColumnType | undefined {
  if (!table.partitionKeys.includes(VERSION_ID) || !isNumber(a) || !isNumber(b)) return undefined;
  if (a.kind === b.kind) return a;
  const [ofA, ofB] = [INTEGERS.indexOf(a.kind), INTEGERS.indexOf(b.kind)];
  if (ofA < 0 || ofB < 0) return { kind: "DOUBLE", nullable: a.nullable };
  return ofA > ofB ? a : b;
}
