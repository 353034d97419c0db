import { getColumn, getValues, leafOf, typeName } from "@reelhouse/arrow";
import { jsonTexts } from "@reelhouse/formats";
import { InvalidInputError, ReelhouseError } from "@reelhouse/io";
import { counted, firstLines, some } from "@reelhouse/io/words";
import { episodesNamed, type Warning } from "@reelhouse/lerobot-folder/model";
import { type Data, DataType } from "apache-arrow";
import {
  type Labels,
  type LabelType,
  type LabelValue,
  labelTypeOf,
  labelValues,
  sameLabel,
} from "../layout/labels.ts";
import type { LabelOptions } from "../options.ts";
import { knownOf } from "../read/known.ts";
import type { OpenedVersion } from "../version/opened.ts";
import {
  episodesOfRows,
  isRowLabels,
  type KeyedFile,
  readKeyedFile,
  unknownId,
} from "./keyed-file.ts";
import {
  checkLabelNames,
  fitLabel,
  invalidValue,
  isReserved,
  labelNames,
  parseLabel,
  shownLabel,
} from "./label-values.ts";

/** How people and spreadsheets write the values of a label that is known to be a boolean. */
const FLAGS = new Map([
  ...["1", "yes", "y"].map((word) => [word, true] as const),
  ...["0", "no", "n"].map((word) => [word, false] as const),
]);
const MISSING = /^(nan|<?na>?|#?n\/a|null|none)$/i;

function invalid({ name }: KeyedFile, message: string, hint: string, details?: string[]) {
  return new InvalidInputError("LABEL_FILE_INVALID", message, {
    file: name,
    hint,
    ...(details && { details }),
  });
}

/** A column's cells. Dates and the like become their text, and so do integers of over 64 bits. */
function cellsOf(file: KeyedFile, column: string): (LabelValue | null)[] {
  const data: Data = getColumn(file.rows, column);
  if (labelTypeOf(data.type)) return labelValues(data);
  if (leafOf(data.type).children?.length || data.children.length > 0) {
    const message = `the column ${column} is ${typeName(data.type)}, and a label has one value for each episode`;
    throw invalid(file, message, "leave the column out, or add it with `reelhouse feature add`");
  }
  const [values, texts] = [getValues(data), jsonTexts(data)];
  const unquoted = texts.map((text) => text.replace(/^"(.*)"$/s, "$1"));
  const numeric = DataType.isDecimal(data.type);
  const parsed = unquoted.map((text, row) =>
    values[row] === null ? null : numeric ? parseLabel(text) : text,
  );
  if (!parsed.some((value) => typeof value === "string")) return parsed;
  return parsed.map((value, row) => (value === null ? null : (unquoted[row] ?? "")));
}

/** A cell as a value of the label's type, or undefined if it is empty. */
function labelOfCell(name: string, cell: LabelValue | null, type: LabelType | undefined) {
  if (cell === null || Number.isNaN(cell) || String(cell).trim() === "") return undefined;
  if (typeof cell === "number" && !Number.isFinite(cell)) {
    throw invalidValue(name, `cannot be ${cell}`, "give a finite number, or leave the cell empty");
  }
  if (type === undefined || type === "text") return fitLabel(name, cell, type);
  const word = String(cell).trim();
  if (MISSING.test(word)) return undefined;
  const flag = type === "boolean" ? FLAGS.get(word.toLowerCase()) : undefined;
  return fitLabel(name, flag ?? (typeof cell === "string" ? parseLabel(word, type) : cell), type);
}

/** Each row's episode id, for the rows that have `values`. Those of deleted episodes have none. */
async function idsOfRows(file: KeyedFile, version: OpenedVersion, ids: string[], values: Labels[]) {
  const { numbers, strayIds } = episodesOfRows(file, ids);
  const known = strayIds.size > 0 ? await knownOf(version) : undefined;
  const [problems, gone] = [[] as string[], new Set<string>()];
  const found = values.map((labels, row) => {
    const [number = Number.NaN, stray] = [numbers[row], strayIds.get(row)];
    const id = ids[number];
    if (id !== undefined || labels.size === 0) return id;
    if (stray !== undefined && known?.stateOf(stray) === "deleted") gone.add(stray);
    else if (stray !== undefined)
      problems.push(`row ${row + 1}: no episode has ${unknownId(stray)}`);
    else if (Number.isNaN(number)) problems.push(`row ${row + 1} names no episode`);
    else problems.push(`row ${row + 1}: there is no episode ${number}`);
    return undefined;
  });
  if (problems.length > 0) {
    const hint = `correct or remove those rows; \`reelhouse show ${version.ref} --episodes\` lists the episodes`;
    throw invalid(
      file,
      `the file has rows for episodes that ${version.ref} lacks`,
      hint,
      firstLines(problems),
    );
  }
  return { found, gone };
}

/** The values of each of the file's rows, under the names of the version's labels. */
function valuesOfRows(
  file: KeyedFile,
  columns: ReadonlyMap<string, string>,
  types: ReadonlyMap<string, LabelType>,
) {
  const values = Array.from({ length: file.rows.numRows }, () => new Map<string, LabelValue>());
  for (const [column, name] of columns) {
    for (const [row, cell] of cellsOf(file, column).entries()) {
      try {
        const value = labelOfCell(name, cell, types.get(name));
        if (value !== undefined) values[row]?.set(name, value);
      } catch (error) {
        if (!(error instanceof ReelhouseError)) throw error;
        const { code, message, hint = "" } = error;
        throw new InvalidInputError(code, `row ${row + 1}: ${message}`, { file: file.name, hint });
      }
    }
  }
  return values;
}

/** From the file's columns to labels. The other columns of the episodes table are passed over. */
function labelColumns(file: KeyedFile, version: OpenedVersion, nameOf: (column: string) => string) {
  const { id, episode, frame } = file.keys;
  const all = some(file.rows.schema.names.map(String), 20);
  if (all === "") throw invalid(file, "the file is empty", "check that this is the right file");
  if (id === undefined && episode === undefined) {
    throw invalid(
      file,
      "the file has no column episode_id or episode_index",
      `add one; the columns are ${all}`,
    );
  }
  if (frame !== undefined) {
    const message = `the file has the column ${frame}, and a label is for a whole episode`;
    throw invalid(
      file,
      message,
      "leave it out, or add values for each frame with `reelhouse feature add`",
    );
  }
  const columns = new Map(
    file.columns
      .filter((column) => !isRowLabels(file, column) && !isReserved(nameOf(column), version))
      .map((column) => [column, nameOf(column)]),
  );
  if (columns.size === 0) {
    throw invalid(
      file,
      "the file has no column that can be a label",
      `add one; the columns are ${all}`,
    );
  }
  const names = [...columns.values()];
  const twice = names.find((name, at) => names.indexOf(name) < at);
  if (twice !== undefined)
    throw invalid(file, `two columns stand for the label ${twice}`, "remove one");
  checkLabelNames(names, version);
  return columns;
}

/** The labels that a file gives, by episode id. `held` are the version's, and `types` theirs. */
export async function readLabelFile(
  path: string,
  version: OpenedVersion,
  held: ReadonlyMap<string, Labels>,
  types: ReadonlyMap<string, LabelType>,
  { signal, fileOptions }: LabelOptions,
): Promise<{ labels: Map<string, Labels>; warnings: Warning[] }> {
  const known = labelNames(version);
  const nameOf = (column: string) =>
    known.find((name) => name === column) ??
    known.find((name) => name.toLowerCase() === column.trim().toLowerCase()) ??
    column.trim();
  const file = await readKeyedFile(path, {
    signal,
    options: fileOptions,
    isVerbatim: ({ name, type }) =>
      !type.children?.length && (types.get(nameOf(name)) === "text" || !labelTypeOf(type)),
  });
  const columns = labelColumns(file, version, nameOf);
  const values = valuesOfRows(file, columns, types);
  const ids = [...held.keys()];
  const { found, gone } = await idsOfRows(file, version, ids, values);

  const labels = new Map<string, Map<string, LabelValue>>();
  const conflicts: string[] = [];
  for (const [row, id] of found.entries()) {
    if (id === undefined) continue;
    const own = labels.get(id) ?? new Map<string, LabelValue>();
    for (const [name, value] of values[row] ?? []) {
      const earlier = own.get(name) ?? value;
      if (!sameLabel(earlier, value)) {
        conflicts.push(
          `row ${row + 1}: ${name} is ${shownLabel(value)}, but ${shownLabel(earlier)} in an earlier row for ${id}`,
        );
      }
      own.set(name, earlier);
    }
    labels.set(id, own);
  }
  if (conflicts.length > 0) {
    const message = "the file gives an episode two values for one label";
    throw invalid(file, message, "keep one row for each episode", firstLines(conflicts));
  }

  const warnings: Warning[] = [...file.warnings];
  const isBlank = (id: string, name: string) =>
    labels.get(id)?.has(name) === false && held.get(id)?.has(name);
  const names = [...columns.values()];
  const blank = ids.flatMap((id, number) =>
    names.some((name) => isBlank(id, name)) ? [number] : [],
  );
  if (blank.length > 0) {
    const message = `empty cells leave the labels of ${episodesNamed(blank)} as they are`;
    warnings.push({ code: "LABELS_KEPT", message, file: path, hint: "--unset removes a label" });
  }
  if (gone.size > 0) {
    const message = `passed over the rows of ${counted(gone.size, "episode")} that ${version.ref} no longer has`;
    warnings.push({ code: "EPISODES_WERE_DELETED", message, file: path });
  }
  return { labels, warnings };
}
