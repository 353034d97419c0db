import { schemasEqual } from "@reelhouse/arrow";
import type { ParquetFile } from "@reelhouse/parquet";
import type { Schema } from "apache-arrow";
import { isCount } from "../model/column-values.ts";
import { type Damage, damageOf } from "../model/findings.ts";
import { LIMITS } from "../model/limits.ts";
import type { ParquetPath } from "../model/row-address.ts";
import type { Folder } from "./folder.ts";
import type { FolderPaths } from "./layout.ts";
import { BATCH_BYTES, openRows, type Recovery } from "./parquet-rows.ts";
import { type RowRun, RowScanner } from "./row-scan.ts";

/** What a file of rows was found to hold. */
export interface DataFile extends ParquetPath {
  /** The episode that its name gives it, where each has a file of its own. */
  readonly namedEpisode: number | undefined;
  /** Files of equal columns share this object. Undefined if nothing could be read. */
  readonly schema: Schema | undefined;
  readonly runs: readonly RowRun[];
  readonly undeclared: ReadonlyMap<string, readonly number[] | undefined>;
  /** Why it is not whole. Its `runs` are then those that could be read all the same. */
  readonly damage?: Damage;
  /** Each row group that was read is one episode, as the recorder writes them. */
  readonly groupPerEpisode?: boolean;
  /** It ends inside a row group. */
  readonly torn?: boolean;
}

/** The reader plans a whole read ahead, which costs memory for each row group. */
const GROUPS_AT_ONCE = 2000;

type Content = Pick<DataFile, "schema" | "runs" | "undeclared" | "damage" | "groupPerEpisode">;

async function scan(folder: Folder, path: string, parquet: ParquetFile): Promise<Content> {
  const { schema, rowGroups } = parquet;
  const unusable = (cause: string): Content => ({
    schema: undefined,
    runs: [],
    undeclared: new Map(),
    damage: { code: "FILE_DAMAGED", cause },
  });
  if (new Set(schema.names).size < schema.fields.length) {
    return unusable("has two columns of one name");
  }
  let scanner = new RowScanner(folder.info);
  let damage: Damage | undefined;
  const keep = folder.keptRows.keeper(path, parquet);
  const read = async (groups: number[]) => {
    for await (const batch of parquet.read({ rowGroups: groups, batchBytes: BATCH_BYTES })) {
      folder.throwIfAborted();
      scanner.add(batch);
      if (!damage) keep(batch);
      if ((scanner.runs.at(-1)?.length ?? 0) > LIMITS.episodeFrames) {
        throw folder.tooMany(path, "rows in one episode", LIMITS.episodeFrames);
      }
      if (scanner.runs.length > LIMITS.runs) {
        throw folder.tooMany(path, "episodes or rows out of order in one file", LIMITS.runs);
      }
    }
  };
  try {
    const all = [...rowGroups.keys()];
    for (let first = 0; first < all.length; first += GROUPS_AT_ONCE) {
      await read(all.slice(first, first + GROUPS_AT_ONCE));
    }
  } catch (error) {
    damage = damageOf(error);
    // A bad page costs only its row group.
    scanner = new RowScanner(folder.info);
    for (const [number, { firstRow, numRows }] of rowGroups.entries()) {
      await read([number]).catch(damageOf);
      scanner.skipTo(firstRow + numRows);
    }
  }
  const { runs, undeclared } = scanner;
  if (runs.some(({ episode }) => episode !== undefined && !isCount(episode))) {
    return unusable("has rows whose episode_index is not a count");
  }
  const groupPerEpisode =
    runs.length > 1 &&
    runs.length === rowGroups.length &&
    runs.every(({ start, firstFrame }, i) => start === rowGroups[i]?.firstRow && firstFrame === 0);
  return { schema, runs, undeclared, groupPerEpisode, ...(damage && { damage }) };
}

/** Gives what was computed of a file under this key before, unless the file has changed since. */
export type FileMemo = <T>(path: string, key: string, compute: () => Promise<T>) => Promise<T>;

/** Decodes every file that may hold rows, and recovers those without a footer. */
export async function scanDataFiles(
  folder: Folder,
  layout: FolderPaths,
  recover: Recovery,
  memo: FileMemo = (_path, _key, compute) => compute(),
): Promise<DataFile[]> {
  const declared = [...folder.info.features].map(([name, { dtype, shape }]) => [
    name,
    dtype,
    shape,
  ]);
  const key = `scan ${JSON.stringify(declared)}`;
  const schemas: Schema[] = [];
  const shared = (schema: Schema): Schema => {
    const known = schemas.findLast((other) => schemasEqual(other, schema));
    if (!known) schemas.push(schema);
    return known ?? schema;
  };
  const scanFile = async ([path, numbers]: [string, ReadonlyMap<string, number>]) => {
    const name = { path, namedEpisode: numbers.get("episode_index") };
    try {
      const content = await memo(path, key, async () =>
        scan(folder, path, await openRows(folder, { path })),
      );
      return { ...name, ...content, schema: content.schema && shared(content.schema) };
    } catch (error) {
      return {
        ...name,
        schema: undefined,
        runs: [],
        undeclared: new Map(),
        damage: damageOf(error),
      };
    }
  };
  const atOnce = layout.perEpisode ? 4 : 1;
  const files: DataFile[] = await folder.map(
    "checking rows",
    [...layout.files(/^data\/.*\.parquet$/)],
    scanFile,
    atOnce,
  );
  const siblings = [...schemas];
  for (const [position, file] of files.entries()) {
    const { path, damage } = file;
    if (!damage || file.schema || damage.code === "FILE_IS_LFS_POINTER") continue;
    const found = await recover(path, siblings);
    if (!found) continue;
    const content = await scan(folder, path, found.file);
    const schema = content.schema && shared(content.schema);
    files[position] = {
      ...file,
      ...content,
      schema,
      damage,
      recoveredAs: found.schema,
      torn: found.torn,
    };
  }
  return files;
}
