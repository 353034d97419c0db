import { applySchemaChanges, type SchemaChange } from "../schema/changes.ts";
import type { TableSchema } from "../schema/schema.ts";
import { evolveSchema } from "../schema/schema-files.ts";
import type { TableHandle } from "../table/handle.ts";
import { checkStorable } from "../write/storable.ts";
import { writing } from "./edit.ts";

export async function alterTable(
  handle: TableHandle,
  changes: (latest: TableSchema) => readonly SchemaChange[],
): Promise<void> {
  await writing(handle, async ({ table }) => {
    await checkStorable({
      ...table,
      schema: applySchemaChanges(table.schema, changes(table.schema), 0),
    });
    await evolveSchema(table, changes);
  });
}
