import { commonType, typeName } from "@reelhouse/arrow";
import { InvalidInputError } from "@reelhouse/io";
import type { Field } from "apache-arrow";
import { labelTypeOf } from "./labels.ts";

/** A user's own column of a metadata table, in a type that holds the values of two datasets. */
export function unitedColumn(table: string, ours: Field, theirs: Field): Field {
  const type = commonType(ours.type, theirs.type);
  if (type) return ours.clone({ type, nullable: true });
  const types = `${typeName(ours.type)} in one dataset, but ${typeName(theirs.type)} in the other`;
  const isLabel = table === "episodes" && labelTypeOf(ours.type);
  const cure = isLabel
    ? `take the label from one dataset with \`reelhouse label <dataset> --unset ${ours.name}\``
    : "rename or convert that column in one folder, and import it again";
  throw new InvalidInputError(
    "FEATURES_INCOMPATIBLE",
    `column ${ours.name} of the ${table} table is ${types}`,
    { hint: `nothing was written; ${cure}` },
  );
}
