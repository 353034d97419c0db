import { concatBatches, getColumn, getValues, isNumber } from "@reelhouse/arrow";
import type { OptionInput } from "@reelhouse/formats";
import { openRows } from "@reelhouse/formats/files";
import { InvalidInputError } from "@reelhouse/io";
import { firstLines } from "@reelhouse/io/words";
import type { Warning } from "@reelhouse/lerobot-folder/model";
import { numbersOf } from "@reelhouse/lerobot-folder/model";
import type { Field, RecordBatch } from "apache-arrow";

const KEYS = {
  id: ["episode_id"],
  episode: ["episode_index", "episode"],
  frame: ["frame_index", "frame"],
};

/** A user's file whose rows are for episodes, or for their frames. It is held in memory. */
export interface KeyedFile {
  readonly name: string;
  readonly rows: RecordBatch;
  /** The file's own spelling of the keys that it has. */
  readonly keys: Readonly<Record<keyof typeof KEYS, string | undefined>>;
  /** Its columns other than the keys. */
  readonly columns: readonly string[];
  readonly warnings: readonly Warning[];
}

/** Spreadsheets head a column `Episode Index` as readily as `episode_index`. */
function columnSpelled(columns: readonly string[], names: readonly string[]): string | undefined {
  const letters = (name: string) => name.toLowerCase().replace(/[\s_-]/g, "");
  return names.flatMap((name) =>
    columns.includes(name) ? name : columns.filter((column) => letters(column) === letters(name)),
  )[0];
}

/** pandas saves its row labels unless told not to. An unnamed first CSV column reads as `column_1`. */
export function isRowLabels({ rows }: Pick<KeyedFile, "rows">, column: string): boolean {
  if (/^(__index_level_\d+__|Unnamed: 0(\.\d+)?)$/.test(column)) return true;
  return column === "column_1" && rows.schema.fields[0]?.name === column;
}

interface Reading {
  readonly signal?: AbortSignal | undefined;
  readonly options?: Readonly<Record<string, string>> | undefined;
  /** The columns of a text file to take as they are written, whatever they look like. */
  readonly isVerbatim?: (field: Field) => boolean;
}

export async function readKeyedFile(path: string, reading: Reading): Promise<KeyedFile> {
  const { signal, options, isVerbatim } = reading;
  let reader = await openRows(path, { signal, options });
  const batches: RecordBatch[] = [];
  try {
    const verbatim = reader.schema.fields.filter(
      (field) => columnSpelled([field.name], KEYS.id) || isVerbatim?.(field),
    );
    if (["csv", "jsonl"].includes(reader.format.name) && verbatim.length > 0) {
      const types = verbatim.map(({ name }) => [`fields.${name}.type`, "string"]);
      const declared: OptionInput = { ...Object.fromEntries(types), ...options };
      await reader.close();
      reader = await openRows(path, { signal, options: declared });
    }
    for await (const batch of reader) batches.push(batch);
  } finally {
    await reader.close();
  }
  const rows = concatBatches(batches, reader.schema);
  const all = rows.schema.names.map(String);
  const [id, episode, frame] = [KEYS.id, KEYS.episode, KEYS.frame].map((names) =>
    columnSpelled(all, names),
  );
  const columns = all.filter((name) => ![id, episode, frame].includes(name));
  return { name: path, rows, keys: { id, episode, frame }, columns, warnings: reader.warnings };
}

/** A key's cells as trimmed text, which is empty where the file has no such column. */
function keyTexts({ rows }: KeyedFile, key: string | undefined): string[] {
  if (key === undefined) return [];
  return getValues(getColumn(rows, key)).map((value) => String(value ?? "").trim());
}

/** A key's numbers, with NaN for a cell that holds none. */
export function keyNumbers(file: KeyedFile, key: string): ArrayLike<number> {
  const column = getColumn(file.rows, key);
  if (isNumber(column.type)) return numbersOf(column);
  return keyTexts(file, key).map((text) => (/^\d+(\.0*)?$/.test(text) ? Number(text) : Number.NaN));
}

/** Says of an id that no episode has what may have become of it. */
export function unknownId(id: string): string {
  const mangled = /^\d+([.,]\d+)?e\+\d+$/i.test(id);
  return `the id ${id}${mangled ? " (a spreadsheet has made a number of it; format that column as text)" : ""}`;
}

/**
 * The number of each row's episode, by either key, and NaN for none. `strayIds` has the rows that
 * give only an id, which is not among `ids`. Refuses a row whose two keys name different episodes.
 */
export function episodesOfRows(file: KeyedFile, ids: readonly string[]) {
  const { id: idKey, episode: numberKey } = file.keys;
  const stated = numberKey === undefined ? [] : keyNumbers(file, numberKey);
  const numbers = Float64Array.from(
    { length: file.rows.numRows },
    (_, row) => stated[row] ?? Number.NaN,
  );
  const byId = new Map(ids.map((id, number) => [id, number]));
  const strayIds = new Map<number, string>();
  const problems = new Map<string, string>();
  for (const [row, id] of keyTexts(file, idKey).entries()) {
    const [found, number = Number.NaN] = [byId.get(id.toLowerCase()), numbers[row]];
    if (id === "" || found === number) continue;
    if (Number.isNaN(number)) {
      if (found === undefined) strayIds.set(row, id);
      else numbers[row] = found;
    } else if (!problems.has(`${number} ${id}`)) {
      const whose =
        found === undefined ? `no episode has ${unknownId(id)}` : `${id} is episode ${found}`;
      problems.set(`${number} ${id}`, `row ${row + 1} says episode ${number}, but ${whose}`);
    }
  }
  if (problems.size === 0) return { numbers, strayIds };
  throw new InvalidInputError(
    "EPISODE_KEYS_DISAGREE",
    `the file's ${numberKey} and ${idKey} disagree`,
    {
      file: file.name,
      details: firstLines([...problems.values()]),
      hint: `a delete renumbers the episodes, and their ids stay; remove the column ${numberKey} to go by id`,
    },
  );
}
