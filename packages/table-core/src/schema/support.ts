import { UnsupportedError } from "@reelhouse/io";
import type { Format } from "../formats/contract.ts";
import { formatNamed } from "../formats/registry.ts";
import type { TableHandle } from "../table/handle.ts";
import { containsKind } from "./data-type.ts";
import { bucketCount, flagOption, hasPrimaryKey, isVectorApart, namesOption } from "./options.ts";
import type { TableSchema } from "./schema.ts";

/** Paimon's text formats lay out a file differently from ours of the same name. */
const NOT_FOR_TABLES = ["csv", "jsonl", "arrow"];

export function tableFormat(name: string, file?: string): Format {
  const format = formatNamed(name, file);
  if (!NOT_FOR_TABLES.includes(format.name)) return format;
  throw new UnsupportedError("FORMAT_UNKNOWN", `the format ${name} is not supported in tables`, {
    file,
    hint: "use parquet, mosaic or avro",
  });
}

/** The option, as `key=value`, if it is set to anything but the values given. */
function unless(schema: TableSchema, key: string, ...supported: string[]): string | undefined {
  const value = schema.options.get(key);
  const fine = value === undefined || supported.includes(value.toLowerCase());
  return fine ? undefined : `${key}=${value}`;
}

function shreddedMap(schema: TableSchema): string | undefined {
  const keys = [...schema.options.keys()].filter((key) => key.endsWith(".map.storage-layout"));
  return keys.map((key) => unless(schema, key, "default")).find((feature) => feature);
}

function refuse(table: Pick<TableHandle, "store" | "path">, feature: string, doing: string): never {
  throw new UnsupportedError(
    "TABLE_FEATURE_UNSUPPORTED",
    `${doing} a table with ${feature} is not supported`,
    {
      file: table.store.uri(table.path),
      hint: "use Paimon's Java engine for this table",
    },
  );
}

export function checkReadable(table: Pick<TableHandle, "store" | "path" | "schema">): void {
  const { schema } = table;
  const feature =
    unless(schema, "type", "table", "materialized-table") ??
    (hasPrimaryKey(schema) ? unless(schema, "merge-engine", "deduplicate") : undefined) ??
    unless(schema, "data-evolution.nested-field.enabled", "false") ??
    unless(schema, "sequence.snapshot-ordering", "false") ??
    unless(schema, "postpone.merge-on-read", "false") ??
    shreddedMap(schema) ??
    unless(schema, "pk-clustering-override", "false") ??
    unless(schema, "chain-table.enabled", "false") ??
    unless(schema, "scan.fallback-branch", "") ??
    unless(schema, "scan.primary-branch", "") ??
    unless(schema, "branch", "main");
  if (feature) refuse(table, feature, "reading");
}

function unwritableKeys(schema: TableSchema): string | undefined {
  if (bucketCount(schema) === -2) return "postponed buckets (bucket=-2)";
  if (schema.partitionKeys.some((name) => !schema.primaryKeys.includes(name))) {
    return "upserts across partitions";
  }
  if (schema.columns.some(({ type }) => containsKind(type, "BLOB"))) return "both keys and BLOBs";
  return (
    unless(schema, "changelog-producer", "none") ??
    unless(schema, "primary-key.nullable", "false") ??
    unless(schema, "write.sequence-number-init-mode", "scan")
  );
}

export function checkWritable(table: Pick<TableHandle, "store" | "path" | "schema">): void {
  checkReadable(table);
  const { schema } = table;
  tableFormat(schema.options.get("file.format") ?? "parquet", table.store.uri(table.path));
  if (schema.columns.some((column) => isVectorApart(schema, column))) {
    tableFormat(schema.options.get("vector.file.format") ?? "", table.store.uri(table.path));
  }
  const feature =
    (hasPrimaryKey(schema) ? unwritableKeys(schema) : undefined) ??
    unless(schema, "bucket-function.type", "default") ??
    (namesOption(schema, "blob-view-field").length > 0 ? "blob-view-field" : undefined) ??
    (flagOption(schema, "clustering.incremental") ? "clustering.incremental" : undefined);
  if (feature) refuse(table, feature, "writing");
}
