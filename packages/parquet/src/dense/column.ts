import { Data, DataType, Precision } from "apache-arrow";
import { Physical } from "../format/enums.ts";
import type { Leaf } from "../format/schema.ts";
import type { DenseChunk, LeafDecoder } from "./leaf.ts";

const NO_NULLS = new Uint8Array(0);

/** The physical type whose PLAIN values are those of `type`, bit for bit. */
function physicalOf(type: DataType): number | undefined {
  if (DataType.isInt(type)) {
    return type.bitWidth < 32 ? undefined : type.bitWidth === 32 ? Physical.INT32 : Physical.INT64;
  }
  if (!DataType.isFloat(type) || type.precision === Precision.HALF) return undefined;
  return type.precision === Precision.SINGLE ? Physical.FLOAT : Physical.DOUBLE;
}

/** The lists of `type` from the outermost on, and then its numbers; undefined if it is not that. */
export function denseLevelsOf(type: DataType, leaf: Leaf): DataType[] | undefined {
  const levels = [type];
  let inner = type;
  while (DataType.isList(inner) || DataType.isFixedSizeList(inner)) {
    inner = inner.valueType;
    levels.push(inner);
  }
  const fits = levels.length === leaf.maxRepetition + 1 && physicalOf(inner) === leaf.node.type;
  return fits ? levels : undefined;
}

/** A value whose repetition level is at most `depth` starts a list of that depth. */
function countLists(repetitions: Uint8Array, depth: number): number {
  let count = 0;
  for (let i = 0; i < repetitions.length; i++) if ((repetitions[i] ?? 0) <= depth) count++;
  return count;
}

/** Undefined unless there are `lists` lists at `depth`, with `items` items in all. */
function offsetsAt(repetitions: Uint8Array, depth: number, lists: number, items: number) {
  const offsets = new Int32Array(lists + 1);
  let list = 0;
  let item = 0;
  for (let i = 0; i < repetitions.length; i++) {
    const level = repetitions[i] ?? 0;
    if (level <= depth) offsets[list++] = item;
    if (level <= depth + 1) item++;
  }
  offsets[lists] = item;
  return list === lists && item === items ? offsets : undefined;
}

function isEven(offsets: Int32Array, size: number): boolean {
  for (let i = 0; i < offsets.length; i++) if (offsets[i] !== i * size) return false;
  return true;
}

/**
 * Decodes a column of numbers, or of lists of them, from its chunks in some row groups. Undefined
 * where it has a null or an empty list, or anything unusual or wrong: the wasm then decides.
 */
export function decodeDense(
  decoder: LeafDecoder,
  levels: readonly DataType[],
  leaf: Leaf,
  chunks: readonly DenseChunk[],
): Data | undefined {
  const [decoded, numbers] = [decoder.decode(leaf, chunks), levels.at(-1)];
  if (!decoded || !numbers) return undefined;
  const { repetitions, starts } = decoded;
  const values = new numbers.ArrayType(decoded.values);
  let data = new Data(numbers, 0, values.length, 0, { 1: values, 2: NO_NULLS });
  const rows = chunks.reduce((sum, { numRows }) => sum + numRows, 0);
  const nesting: Int32Array[] = [];
  for (const [depth, type] of [...levels.entries()].slice(0, -1).reverse()) {
    const lists = depth === 0 ? rows : countLists(repetitions, depth);
    const offsets = offsetsAt(repetitions, depth, lists, data.length);
    const fixed = DataType.isFixedSizeList(type);
    if (!offsets || (fixed && !isEven(offsets, type.listSize))) return undefined;
    data = new Data(type, 0, lists, 0, { 0: fixed ? undefined : offsets, 2: NO_NULLS }, [data]);
    nesting.unshift(offsets);
  }
  // Each row group must hold its own number of rows, and not only all of them together.
  let row = 0;
  for (const [at, { numRows }] of chunks.entries()) {
    if (nesting.reduce((index, offsets) => offsets[index] ?? -1, row) !== starts[at])
      return undefined;
    row += numRows;
  }
  return data.length === rows ? data : undefined;
}
