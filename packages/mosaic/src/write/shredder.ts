import { type Data, DataType, type RecordBatch } from "apache-arrow";
import { quote } from "../errors.ts";
import { MAX_INT32 } from "../limits.ts";
import { sameScalar } from "../schema/field.ts";
import { describeArrowType, isAnyList, scalarFromArrow } from "../schema/from-arrow.ts";
import type { Column, Node } from "../schema/layout.ts";
import { typeToArrow } from "../schema/to-arrow.ts";
import { ColumnBuffer } from "./column-buffer.ts";
import { malformed, mismatch, unexpectedNull } from "./refusals.ts";
import { offsetReader, serialize } from "./serialize.ts";
import type { Settings } from "./settings.ts";
import { RUN_LENGTH, Values } from "./values.ts";

/** Stands for a row that is null, itself or through a STRUCT around it. */
const NULL_ROW = -1;

/**
 * Takes Arrow batches apart into columns. Each step is given a run of row numbers into an Arrow
 * `Data`, so slices, dictionaries and values hidden under a null all need no copy and no special case.
 */
export class Shredder {
  readonly #nodes: readonly Node[];
  readonly #settings: Settings;
  readonly #buffers = new Map<Column, ColumnBuffer>();
  readonly #values = new Values();
  /** A stack of working arrays; each level of nesting borrows a few. */
  readonly #runs: Int32Array[] = [];
  #borrowed = 0;
  #added = 0;

  constructor(nodes: readonly Node[], settings: Settings) {
    this.#nodes = nodes;
    this.#settings = settings;
  }

  /** Returns the serialized size of the batch's non-null values. */
  add(batch: RecordBatch): number {
    const columns = matchFields(this.#nodes, batch.data, "the batch");
    this.#added = 0;
    this.#borrowed = 0;
    const rows = this.#borrow();
    for (let first = 0; first < batch.numRows; first += RUN_LENGTH) {
      const count = Math.min(RUN_LENGTH, batch.numRows - first);
      for (let i = 0; i < count; i++) rows[i] = first + i;
      this.#nodes.forEach((node, i) => {
        this.#shred(node, node.name, columns[i], rows, count, node.nullable);
      });
    }
    return this.#added;
  }

  /** Hands over what a column has gathered, and starts it afresh. */
  take(column: Column): ColumnBuffer {
    const buffer = this.buffer(column);
    this.#buffers.delete(column);
    return buffer;
  }

  #shred(
    node: Node,
    name: string,
    data: Data | undefined,
    given: Int32Array,
    count: number,
    nullable: boolean,
  ): void {
    if (!data) throw malformed(name);
    const borrowed = this.#borrowed;
    const rows = this.#markNulls(name, data, given, count, nullable);
    const { type, column } = node;
    if (DataType.isDictionary(data.type)) {
      this.#shredDictionary(node, name, data, rows, count, nullable);
    } else if (!hasType(node, data.type)) {
      const [found, wanted] = [data.type, typeToArrow(node)].map(describeArrowType);
      throw mismatch(`column ${quote(name)} is ${found}, not ${wanted}`);
    } else if (type.kind === "struct") {
      if (column) this.#addMarker(column, rows, count);
      const fields = matchFields(node.children, data, `column ${quote(name)}`);
      node.children.forEach((child, i) => {
        this.#shred(child, `${name}.${child.name}`, fields[i], rows, count, child.nullable);
      });
    } else if (column) {
      const buffer = this.buffer(column);
      const present = this.#borrow();
      const found = buffer.addRows(rows, count, present);
      if (found > 0 && type.kind === "scalar") {
        serialize(column, data, present, found, this.#values);
        this.#added += buffer.addValues(this.#values);
      } else if (found > 0) {
        this.#shredContainer(node, name, buffer, data, present, found);
      }
    }
    this.#borrowed = borrowed;
  }

  /** The rows, with those that are null in `data` replaced. */
  #markNulls(name: string, data: Data, rows: Int32Array, count: number, nullable: boolean) {
    const { nullBitmap, offset, length } = data;
    if (!nullBitmap?.length || data.nullCount === 0) {
      for (let i = 0; i < count; i++) if ((rows[i] ?? 0) >= length) throw malformed(name);
      return rows;
    }
    if (offset + length > 8 * nullBitmap.length) throw malformed(name);
    const marked = this.#borrow();
    let anyNull = 0;
    for (let i = 0; i < count; i++) {
      const row = rows[i] ?? 0;
      if (row < 0) {
        marked[i] = NULL_ROW;
        continue;
      }
      if (row >= length) throw malformed(name);
      const bit = offset + row;
      // All ones for a null, which is NULL_ROW; random nulls would defeat a branch.
      const mask = (((nullBitmap[bit >>> 3] ?? 0) >>> (bit & 7)) & 1) - 1;
      marked[i] = row | mask;
      anyNull |= mask;
    }
    if (anyNull !== 0 && !nullable) throw unexpectedNull(name);
    return marked;
  }

  #addMarker(column: Column, rows: Int32Array, count: number): void {
    const present = this.#values.stage(count, 1);
    for (let i = 0; i < count; i++) present.setUint8(i, rows[i] === NULL_ROW ? 0 : 1);
    const buffer = this.buffer(column);
    buffer.addNonNullRows(count);
    this.#added += buffer.addValues(this.#values);
  }

  /** `rows` are those that are not null. */
  #shredContainer(
    node: Node,
    name: string,
    lengths: ColumnBuffer,
    data: Data,
    rows: Int32Array,
    count: number,
  ): void {
    const elements = data.children[0];
    if (!elements) throw malformed(name);
    const offsetAt = offsetReader(data);
    const limit = Math.min(elements.length, MAX_INT32);
    const staged = this.#values.stage(count, 4);
    for (let i = 0; i < count; i++) {
      const start = offsetAt(rows[i] ?? 0);
      const end = offsetAt((rows[i] ?? 0) + 1);
      if (start < 0 || end < start || (end > limit && end > start)) throw malformed(name);
      staged.setInt32(4 * i, end - start);
    }
    this.#added += lengths.addValues(this.#values);

    const run = this.#borrow();
    let filled = 0;
    for (let i = 0; i < count; i++) {
      const end = offsetAt((rows[i] ?? 0) + 1);
      for (let element = offsetAt(rows[i] ?? 0); element < end; element++) {
        run[filled++] = element;
        if (filled < RUN_LENGTH) continue;
        this.#shredElements(node, name, elements, run, filled);
        filled = 0;
      }
    }
    if (filled > 0) this.#shredElements(node, name, elements, run, filled);
  }

  #shredElements(node: Node, name: string, elements: Data, rows: Int32Array, count: number): void {
    const isMap = node.type.kind === "map";
    if (isMap && elements.nullCount > 0) {
      this.#markNulls(name, elements, rows, count, false);
      this.#borrowed--;
    }
    node.children.forEach((child, i) => {
      const data = isMap ? elements.children[i] : elements;
      const nullable = child.nullable && !(isMap && i === 0);
      this.#shred(child, `${name}.${child.name}`, data, rows, count, nullable);
    });
  }

  /** A dictionary that grew by deltas has several chunks; rows go down in runs that share one. */
  #shredDictionary(
    node: Node,
    name: string,
    data: Data,
    rows: Int32Array,
    count: number,
    nullable: boolean,
  ): void {
    const chunks: readonly Data[] = data.dictionary?.data ?? [];
    const run = this.#borrow();
    let chunk = chunks[0];
    let base = 0;
    let filled = 0;
    for (let i = 0; i < count; i++) {
      const row = rows[i] ?? 0;
      if (row === NULL_ROW) {
        run[filled++] = NULL_ROW;
        continue;
      }
      const index = Number(data.values[row]);
      if (!(chunk && index >= base && index < base + chunk.length)) {
        if (filled > 0) this.#shred(node, name, chunk, run, filled, nullable);
        filled = 0;
        [chunk, base] = findChunk(name, chunks, index);
      }
      run[filled++] = index - base;
    }
    this.#shred(node, name, chunk, run, filled, nullable);
  }

  buffer(column: Column): ColumnBuffer {
    let buffer = this.#buffers.get(column);
    if (!buffer) {
      buffer = new ColumnBuffer(column, this.#settings);
      this.#buffers.set(column, buffer);
    }
    return buffer;
  }

  #borrow(): Int32Array {
    const run = this.#runs[this.#borrowed] ?? new Int32Array(RUN_LENGTH);
    this.#runs[this.#borrowed++] = run;
    return run;
  }
}

/** Whether the outermost level agrees. The levels inside are checked as they are reached. */
function hasType({ type }: Node, arrow: DataType): boolean {
  if (type.kind === "list") return isAnyList(arrow);
  if (type.kind === "map") return DataType.isMap(arrow);
  if (type.kind !== "scalar") return DataType.isStruct(arrow);
  const scalar = scalarFromArrow(arrow);
  return scalar !== undefined && sameScalar(scalar, type);
}

/** The children of a struct, once their names are seen to be those of `nodes`. */
function matchFields(nodes: readonly Node[], struct: Data, what: string): readonly Data[] {
  const fields = struct.type.children;
  if (fields.length !== nodes.length) {
    throw mismatch(`${what} has ${fields.length} fields, not ${nodes.length}`);
  }
  nodes.forEach(({ name }, i) => {
    const found = fields[i]?.name ?? "";
    if (found !== name) throw mismatch(`${what} has ${quote(found)} in place of ${quote(name)}`);
  });
  return struct.children;
}

/** The chunk that holds a dictionary's `index`th value, and the index of the chunk's first. */
function findChunk(name: string, chunks: readonly Data[], index: number): [Data, number] {
  let base = 0;
  for (const chunk of chunks) {
    if (index >= base && index < base + chunk.length) return [chunk, base];
    base += chunk.length;
  }
  throw malformed(name);
}
