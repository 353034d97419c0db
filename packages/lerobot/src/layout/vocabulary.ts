import {
  batchFromColumns,
  buildColumn,
  concatBatches,
  findColumn,
  getValues,
  makeBatch,
  takeBatch,
} from "@reelhouse/arrow";
import type { Recording } from "@reelhouse/lerobot-folder/model";
import { type Info, int64Column, taskColumns } from "@reelhouse/lerobot-folder/model";
import { type Data, type Field, Int64, type RecordBatch, Schema, Utf8 } from "apache-arrow";
import { unitedColumn } from "./own-columns.ts";

/** The tables whose rows the frames name by position, and the column with each one's text. */
const TEXT_COLUMNS = { tasks: "task", subtasks: "subtask" } as const;

export type VocabularyName = keyof typeof TEXT_COLUMNS;

/** A numbered list of texts: the tasks or the subtasks, with any further columns of their table. */
export class Vocabulary {
  readonly name: VocabularyName;
  readonly table: RecordBatch;
  readonly texts: readonly string[];
  readonly #numbers: ReadonlyMap<string, number>;
  readonly #renumberings = new WeakMap<Vocabulary, { numbers: Int32Array; same: boolean }>();

  constructor(name: VocabularyName, table: RecordBatch) {
    const column = findColumn(table, TEXT_COLUMNS[name]);
    this.name = name;
    this.table = table;
    this.texts = column
      ? getValues(column).map(String)
      : Array.from({ length: table.numRows }, (_, row) => `${row}`);
    this.#numbers = new Map(this.texts.map((text, number) => [text, number] as const).reverse());
  }

  static ofTasks(texts: readonly string[]): Vocabulary {
    const table = batchFromColumns([
      ["task_index", int64Column(texts.length, (row) => row)],
      ["task", buildColumn(new Utf8(), texts)],
    ]);
    return new Vocabulary("tasks", table);
  }

  numberOf(text: string): number | undefined {
    return this.#numbers.get(text);
  }

  /** The number that each of `other`'s texts has here; -1 for one that is absent. */
  renumbering(other: Vocabulary): Int32Array {
    return this.#renumbering(other).numbers;
  }

  /** Whether every text of `other` that is still here has the same number. */
  keepsNumbersOf(other: Vocabulary): boolean {
    return this.#renumbering(other).same;
  }

  /** Only the texts that `keep` accepts, in their order. */
  only(keep: (text: string, number: number) => boolean): Vocabulary {
    const rows = this.texts.flatMap((text, row) => (keep(text, row) ? [row] : []));
    return rows.length === this.texts.length ? this : this.#over(takeBatch(this.table, rows));
  }

  /** The same numbers for other texts. Two may then have one text: see `distinct`. */
  reworded(texts: ReadonlyMap<string, string>): Vocabulary {
    const { schema, data } = this.table;
    const reworded = this.texts.map((text) => texts.get(text) ?? text);
    const columns = schema.fields.map(({ name, type }, at) =>
      name === TEXT_COLUMNS[this.name] ? buildColumn(type, reworded) : (data.children[at] as Data),
    );
    return new Vocabulary(this.name, makeBatch(schema, columns));
  }

  /** Each text only where it first stands. */
  distinct(): Vocabulary {
    return this.only((text, number) => this.numberOf(text) === number);
  }

  /** These texts, then those of `other` that are new. */
  union(other: Vocabulary): Vocabulary {
    const added = other.only((text) => !this.#numbers.has(text)).table;
    if (added.numRows === 0) return this;
    const fields = new Map<string, Field>();
    for (const field of [this.table, added].flatMap(({ schema }) => schema.fields)) {
      fields.set(field.name, unitedColumn(this.name, fields.get(field.name) ?? field, field));
    }
    return this.#over(concatBatches([this.table, added], new Schema([...fields.values()])));
  }

  #renumbering(other: Vocabulary) {
    let found = this.#renumberings.get(other);
    if (!found) {
      const numbers = Int32Array.from(other.texts, (text, number) =>
        this.texts[number] === text ? number : (this.numberOf(text) ?? -1),
      );
      found = { numbers, same: numbers.every((now, then) => now === then || now < 0) };
      this.#renumberings.set(other, found);
    }
    return found;
  }

  #over(table: RecordBatch): Vocabulary {
    const numberColumn = `${TEXT_COLUMNS[this.name]}_index`;
    const fields = table.schema.fields.map((field) =>
      field.name === numberColumn ? field.clone({ type: new Int64() }) : field,
    );
    const columns = table.data.children.map((column: Data, at) =>
      fields[at]?.name === numberColumn ? int64Column(table.numRows, (row) => row) : column,
    );
    return new Vocabulary(this.name, makeBatch(new Schema(fields), columns));
  }
}

export interface Vocabularies {
  readonly tasks: Vocabulary;
  readonly subtasks?: Vocabulary | undefined;
}

export function vocabulariesOf({
  tasks,
  tables,
}: Pick<Recording, "tasks" | "tables">): Vocabularies {
  const [taskTable, subtasks] = [tables.get("tasks"), tables.get("subtasks")];
  return {
    tasks: taskTable ? new Vocabulary("tasks", taskTable) : Vocabulary.ofTasks(tasks),
    subtasks: subtasks && new Vocabulary("subtasks", subtasks),
  };
}

export function unionOf(first: Vocabularies, second: Vocabularies): Vocabularies {
  const [known, added] = [first.subtasks, second.subtasks];
  return {
    tasks: first.tasks.union(second.tasks),
    subtasks: known && added ? known.union(added) : (known ?? added),
  };
}

/** The features whose values are positions in a vocabulary. */
export function labelColumns(info: Info): Map<string, VocabularyName> {
  const columns = new Map<string, VocabularyName>(taskColumns(info).map((key) => [key, "tasks"]));
  const subtask = info.features.get("subtask_index");
  if (subtask && /^u?int/.test(subtask.dtype) && subtask.shape.every((size) => size === 1)) {
    columns.set("subtask_index", "subtasks");
  }
  return columns;
}

/** The features that say where a row stands, and so change when other episodes do. */
export function numberingColumns(info: Info): string[] {
  return ["episode_index", "index", ...labelColumns(info).keys()];
}
