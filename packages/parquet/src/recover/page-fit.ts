import { VarintReader } from "@reelhouse/varint";
import { Encoding, PageType, Physical } from "../format/enums.ts";
import { countLevels, deltaCount, splitLevels, uint32At } from "../format/levels.ts";
import type { PageHeader } from "../format/page.ts";
import { type Leaf, plainWidth, type SchemaNode } from "../format/schema.ts";
import { asMalformed } from "../format/thrift.ts";

/** What a page holds, if it belongs to a given leaf. */
export interface Fit {
  /** How many rows begin in it. */
  readonly rows: number;
  /** Whether it begins with the rest of the previous page's last row. */
  readonly continues: boolean;
}

/** fastparquet ends each V1 page with this many zeros. */
const PADDING = 8;

/** Reads the unpacked `body` as a page of `leaf`. Its levels and sizes must agree exactly. */
export function fitOf(header: PageHeader, body: Uint8Array, leaf: Leaf): Fit | undefined {
  if (header.type === PageType.DICTIONARY) {
    const fits = holdsPlain(body, header.numValues, leaf.node, false);
    return fits ? { rows: 0, continues: false } : undefined;
  }
  try {
    return fitOfData(header, body, leaf);
  } catch (error) {
    asMalformed(error);
    return undefined;
  }
}

function fitOfData(header: PageHeader, body: Uint8Array, leaf: Leaf): Fit | undefined {
  const { numValues } = header;
  const v2 = header.type === PageType.DATA_V2;
  let rest = body;
  const levels = (max: number, v2Bytes: number) => {
    let encoded = rest.subarray(0, v2Bytes);
    if (v2) rest = rest.subarray(v2Bytes);
    else if (max > 0) [encoded, rest] = splitLevels(rest);
    return max > 0 ? countLevels(encoded, numValues, max) : undefined;
  };
  const repetitions = levels(leaf.maxRepetition, header.repetitionBytes);
  const definitions = levels(leaf.maxDefinition, header.definitionBytes);
  const fit = { rows: repetitions?.zeros ?? numValues, continues: (repetitions?.first ?? 0) > 0 };
  if (v2 && (fit.continues || fit.rows !== header.numRows)) return undefined;
  if (v2 && leaf.maxRepetition === 0 && header.repetitionBytes > 0) return undefined;
  const count = definitions?.maxima ?? numValues;
  return holdsValues(header.encoding, rest, count, leaf.node, !v2) ? fit : undefined;
}

function holdsValues(
  encoding: number,
  bytes: Uint8Array,
  count: number,
  node: SchemaNode,
  padded: boolean,
): boolean {
  const { type } = node;
  switch (encoding) {
    case Encoding.PLAIN:
      return holdsPlain(bytes, count, node, padded);
    case Encoding.BYTE_STREAM_SPLIT:
      return bytes.length === count * (plainWidth(node) ?? Number.NaN);
    case Encoding.PLAIN_DICTIONARY:
    case Encoding.RLE_DICTIONARY:
      return count === 0 || holdsIndices(bytes, count, padded);
    case Encoding.RLE:
      return type === Physical.BOOLEAN && uint32At(bytes, 0) === bytes.length - 4;
    case Encoding.DELTA_BINARY_PACKED:
      return (type === Physical.INT32 || type === Physical.INT64) && deltaCount(bytes) === count;
    case Encoding.DELTA_LENGTH_BYTE_ARRAY:
    case Encoding.DELTA_BYTE_ARRAY: {
      const arrays = type === Physical.BYTE_ARRAY || type === Physical.FIXED_LEN_BYTE_ARRAY;
      return arrays && deltaCount(bytes) === count;
    }
    default:
      return false;
  }
}

/** Whether runs of `count` indices fill the bytes. Their values are checked when they are decoded. */
function holdsIndices(bytes: Uint8Array, count: number, padded: boolean): boolean {
  const width = bytes[0] ?? 0xff;
  if (width > 32) return false;
  const input = new VarintReader(bytes, 1);
  for (let left = count; left > 0; ) {
    const head = input.readUint32();
    const [packed, length] = [head & 1, head >>> 1];
    if (length === 0) return false;
    left -= packed ? 8 * length : length;
    input.position += packed ? length * width : Math.ceil(width / 8);
  }
  // Some writers leave out the unused end of the last run.
  return input.position + (padded ? PADDING : 0) >= bytes.length;
}

function holdsPlain(bytes: Uint8Array, count: number, node: SchemaNode, padded: boolean): boolean {
  let end = count * (plainWidth(node) ?? 0);
  if (node.type === Physical.BOOLEAN) end = Math.ceil(count / 8);
  else if (node.type === Physical.BYTE_ARRAY) {
    for (let i = 0; i < count && end <= bytes.length; i++) end += 4 + uint32At(bytes, end);
  }
  if (end === bytes.length) return true;
  return padded && end + PADDING === bytes.length && bytes.subarray(end).every((byte) => !byte);
}
