import { mapConcurrently } from "@reelhouse/io";
import { columnsFromArrow } from "../../spec/schema/arrow-types.ts";
import { allFieldIds, type Column, typeText } from "../../spec/schema/data-type.ts";
import { DATASET_OPTION } from "../../spec/schema/options.ts";
import type { TableSchema } from "../../spec/schema/schema.ts";
import { readSchema, schemaPath } from "../../spec/schema/schema-files.ts";
import { listIds } from "../../spec/table/storage.ts";
import { CHECKSUMS, groupOptions, tableOf, VERSIONS } from "../layout.ts";
import type { Contents } from "../ledger/contents.ts";
import { SECOND_PARENT } from "../ledger/row.ts";
import { checksumFields } from "../metadata/checksums.ts";
import { schemaDigest } from "../metadata/digests.ts";
import { widerType } from "../metadata/widening.ts";
import type { GroupTables } from "../tables.ts";
import { type Fault, fault, faultOf } from "./findings.ts";

/** The digests that versions record of one table's schemas, by schema id. */
export function recordedDigests(suffix: string | undefined, all: readonly Contents[]) {
  const records = all.flatMap<Omit<Contents["frames"], "digest">>(({ frames, partitions }) =>
    suffix === undefined ? frames : partitions.filter(({ companion }) => companion === suffix),
  );
  return new Map(records.map((record) => [record.schemaId, record.schemaDigest]));
}

/** What the versions and checksums tables are made with, and no version records. */
export function ownDefinition(group: GroupTables, suffix: string | undefined) {
  if (suffix === VERSIONS) return group.versions.definition;
  if (suffix !== CHECKSUMS) return undefined;
  return { fields: checksumFields(), primaryKeys: [], options: groupOptions(group) };
}

const describe = ({ name, type }: Column) => `${name} ${typeText({ ...type, nullable: true })}`;

/**
 * Whether a schema that no version vouches for is one that the group could have written: a field
 * id means the same in it as in the `proven` ones.
 */
export function isPlausible(
  group: GroupTables,
  suffix: string | undefined,
  schema: TableSchema,
  proven: readonly TableSchema[],
): boolean {
  const own = ownDefinition(group, suffix);
  if (schema.options.get(DATASET_OPTION) !== group.name) return false;
  if (allFieldIds(schema.columns).some((id) => id > schema.highestFieldId)) return false;
  if (own) {
    const keyed = schema.primaryKeys.join() === own.primaryKeys.join();
    const bucketed = schema.options.get("bucket") === own.options.get("bucket");
    // Columns are added at the end, so the schema of another release is longer or shorter.
    // A caller's column that was added after the second parent follows it.
    const added = schema.columns
      .map(describe)
      .find((column) => column === `${SECOND_PARENT} STRING`);
    const inOrder = (columns: readonly Column[]) =>
      columns.map(describe).filter((c) => c !== added);
    const wanted = inOrder(columnsFromArrow(own.fields, 0));
    const agrees = inOrder(schema.columns).every((column, at) => column === (wanted[at] ?? column));
    return keyed && bucketed && agrees;
  }
  const meanings = new Map(proven.flatMap(({ columns }) => columns.map((c) => [c.id, c])));
  return schema.columns.every((column) => {
    const meant = meanings.get(column.id) ?? column;
    const type = widerType(schema, meant.type, column.type);
    return type ? meant.name === column.name : describe(meant) === describe(column);
  });
}

/** A table's schema files: the sound ones, and by id what is wrong with the others. */
export async function inspectSchemas(
  group: GroupTables,
  suffix: string | undefined,
  digests: ReadonlyMap<number, string>,
) {
  const table = tableOf(group, suffix);
  const used = ownDefinition(group, suffix) && (await listIds(table, "snapshot")).length > 0;
  const last = Math.max(used ? 0 : -1, ...(await listIds(table, "schema")), ...digests.keys());
  const sound = new Map<number, TableSchema>();
  const faults = new Map<number, Fault>();
  await mapConcurrently([...Array(last + 1).keys()], async (id) => {
    const path = schemaPath(table, id);
    try {
      const schema = await readSchema(table, id);
      if (!digests.has(id) || schemaDigest(schema) === digests.get(id)) sound.set(id, schema);
      else faults.set(id, fault(path, "the schema no longer matches its checksum"));
    } catch (error) {
      faults.set(id, { ...faultOf(group, error, path), path });
    }
  });
  const proven = [...sound.values()].filter(({ id }) => digests.has(id));
  for (const [id, schema] of sound) {
    if (isPlausible(group, suffix, schema, proven)) continue;
    sound.delete(id);
    faults.set(id, fault(schemaPath(table, id), "the schema contradicts the dataset"));
  }
  return { sound, proven, faults };
}
