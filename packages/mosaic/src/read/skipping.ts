import { InvalidInputError } from "@reelhouse/io";
import type { ColumnStatistics, Condition, ScalarValue } from "../api.ts";
import { compareUtf8 } from "../bytes/utf8.ts";
import { quote } from "../errors.ts";
import type { IndexEntry } from "../file/row-group-index.ts";
import { describeStatistics } from "../file/statistics.ts";
import { checkPaths, invalidOption } from "../options.ts";
import type { Node } from "../schema/layout.ts";
import type { PathResolver } from "../schema/paths.ts";

const OPERATORS = ["=", "!=", "<", "<=", ">", ">=", "is null", "is not null"];

/** A test that is false for a row group only if none of its rows can meet the condition. */
export function compileCondition(
  condition: Condition,
  resolver: PathResolver,
): (group: IndexEntry) => boolean {
  if (!OPERATORS.includes(condition?.op)) {
    throw invalidOption("where", condition?.op, `an op among ${OPERATORS.map(quote).join(", ")}`);
  }
  checkPaths("where", [condition.column]);
  const { node } = resolver.resolve(condition.column);
  if (condition.op !== "is null" && condition.op !== "is not null") checkValue(condition, node);
  const float = node.type.kind === "scalar" && node.type.form === "float";
  return ({ rows, statistics }) => {
    const entry = statistics.find(({ column }) => column === node.column);
    return !entry || mayMatch(condition, describeStatistics(entry), rows, float);
  };
}

function checkValue(condition: Condition, { type }: Node): void {
  const form = type.kind === "scalar" ? type.form : "binary";
  const found = "value" in condition ? typeof condition.value : "undefined";
  const wanted = form === "utf8" ? "string" : form === "boolean" ? "boolean" : "number";
  if (form !== "binary" && (found === "bigint" ? "number" : found) === wanted) return;
  throw new InvalidInputError(
    "MOSAIC_INVALID_CONDITION",
    `column ${quote(condition.column)} cannot be compared with a value of type ${found}`,
    { hint: form === "binary" ? "only test it for null" : `give a ${wanted}` },
  );
}

function mayMatch(
  condition: Condition,
  { nullCount, min, max }: ColumnStatistics,
  rows: number,
  float: boolean,
): boolean {
  if (condition.op === "is null") return nullCount > 0;
  if (condition.op === "is not null" || !("value" in condition)) return nullCount < rows;
  if (min === undefined || max === undefined) return false;
  // A leading NaN takes the place of both bounds, and hides the real ones.
  if (Number.isNaN(min) || Number.isNaN(max)) return true;
  const low = compare(min, condition.value);
  const high = compare(max, condition.value);
  switch (condition.op) {
    case "=":
      return low <= 0 && high >= 0;
    case "!=":
      // A later NaN leaves no trace in the bounds.
      return float || low !== 0 || high !== 0;
    case "<":
      return low < 0;
    case "<=":
      return low <= 0;
    case ">":
      return high > 0;
    default:
      return high >= 0;
  }
}

/** NaN if the two have no order. */
function compare(a: ScalarValue, b: ScalarValue): number {
  if (typeof a === "string" && typeof b === "string") return compareUtf8(a, b);
  return a < b ? -1 : a > b ? 1 : a <= b ? 0 : Number.NaN;
}
