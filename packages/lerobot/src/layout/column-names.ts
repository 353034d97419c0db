import { ConflictError } from "@reelhouse/io";
import type { ColumnNames } from "@reelhouse/table-core/versions";
import { decodeExtraMetadata, type ExtraMetadata, encodeExtraMetadata } from "./extra-metadata.ts";

type Pairs = ExtraMetadata["columns"]["frames"];

const extraOf = (text: string | undefined) => decodeExtraMetadata(text, "a version that is copied");

function renamePairs(table: string, pairs: Pairs, renames: ReadonlyMap<string, string>): Pairs {
  // Each version reads the entries of its episodes by fixed names.
  const fixed = [...renames.keys()].find((name) => !pairs.some(([, column]) => column === name));
  if (table !== "frames" && fixed !== undefined) {
    const message = `the column "${fixed}" of the ${table} table has another type on each side`;
    throw new ConflictError("FEATURES_INCOMPATIBLE", message, {
      hint: "copy the dataset to a warehouse that has none of this name",
    });
  }
  return pairs.map(([slot, column]) => [slot, renames.get(column) ?? column]);
}

/** A version names the columns of its tables only in `extra_metadata_json`. */
export const COLUMN_NAMES: ColumnNames<"extra_metadata_json"> = {
  inFrames(row) {
    const extra = extraOf(row.extra_metadata_json);
    return [...extra.columns.frames.map(([, column]) => column), ...extra.retired_columns];
  },
  renamed(row, renames) {
    const extra = extraOf(row.extra_metadata_json);
    const columns = { ...extra.columns };
    for (const table of Object.keys(columns) as (keyof typeof columns)[]) {
      columns[table] = renamePairs(table, columns[table] ?? [], renames.get(table) ?? new Map());
    }
    const retired_columns = extra.retired_columns.map(
      (name) => renames.get("frames")?.get(name) ?? name,
    );
    return {
      ...row,
      extra_metadata_json: encodeExtraMetadata({ ...extra, columns, retired_columns }),
    };
  },
};
