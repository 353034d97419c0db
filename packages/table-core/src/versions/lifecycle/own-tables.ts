import { mapConcurrently, type ObjectInfo } from "@reelhouse/io";
import { DATASET_OPTION } from "../../spec/schema/options.ts";
import { latestSchema } from "../../spec/schema/schema-files.ts";
import { CHECKSUMS, tableOf, VERSIONS } from "../layout.ts";
import { ifSound } from "../metadata/damage.ts";
import { isForeign } from "../metadata/foreign.ts";
import { versionIdIn } from "../names.ts";
import type { GroupTables } from "../tables.ts";
import { tableSuffixes } from "../verify/history.ts";

/** A folder that has one of the group's names, with all that is in it. */
export interface TableFolder {
  readonly suffix: string | undefined;
  readonly path: string;
  readonly files: readonly ObjectInfo[];
  /** False for a plain table, or whatever else somebody keeps there. */
  readonly own: boolean;
}

const ONLY_METADATA = /^\/(schema|snapshot|manifest)\//;

async function folderOf(group: GroupTables, suffix: string | undefined): Promise<TableFolder> {
  const table = tableOf(group, suffix);
  const files: ObjectInfo[] = [];
  for await (const file of group.store.list(table.path)) files.push(file);
  const schema = await ifSound(latestSchema(table));
  const inside = files.map(({ path }) => path.slice(table.path.length));
  const isOurName = suffix === VERSIONS || suffix === CHECKSUMS;
  // Damage, or a kill before or after its schema, leaves a table that only its files tell of.
  const own = schema
    ? schema.options.get(DATASET_OPTION) === group.name ||
      ((isOurName || suffix === undefined) && !(await isForeign(group, suffix)))
    : isOurName || inside.some(versionIdIn) || inside.every((path) => ONLY_METADATA.test(path));
  return { suffix, path: table.path, files, own };
}

/** The folders `<group>` and `<group>__…` that hold a file. It needs no ledger. */
export async function tableFolders(group: GroupTables): Promise<TableFolder[]> {
  const folders = await mapConcurrently(await tableSuffixes(group), (one) => folderOf(group, one));
  return folders.filter(({ files }) => files.length > 0);
}

export const ownFiles = (folders: readonly TableFolder[]) =>
  folders.flatMap(({ own, files }) => (own ? files : []));
