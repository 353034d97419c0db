import { type Data, DataType, IntervalUnit, Precision, Type, type Union } from "apache-arrow";
import { checkColumn } from "./arguments.ts";
import { getBit } from "./bitmap.ts";
import { bytesAt, childFields, childOf, isText, isValid, layoutOf } from "./layout.ts";
import { halfToNumber, readDecimal } from "./scalars.ts";

/**
 * One value, without loss. Whatever Arrow stores in 64 bits or more is a bigint: integers, times
 * and timestamps in their own unit, decimals unscaled. A `date32` is a number of days. A list is
 * an array, a map an array of `[key, value]` pairs, and a struct a Map by field name.
 */
export type Value =
  null | boolean | number | bigint | string | Uint8Array | Value[] | Map<string, Value>;

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
/** A slice keeps its whole text in memory. */
const SHARED_TEXT_BYTES = 1 << 20;

/** Reads one value. Bytes share the column's memory. Not for hot loops. */
export function getValue(data: Data, row: number): Value {
  checkColumn(data);
  if (!isValid(data, row)) return null;
  const { type } = data;
  switch (layoutOf(type)) {
    case "bits":
      return getBit(data.values, data.offset + row);
    case "bytes":
    case "view":
      return isText(type) ? decoder.decode(bytesAt(data, row)) : bytesAt(data, row);
    case "list": {
      const start = Number(data.valueOffsets[row]);
      const end = Number(data.valueOffsets[row + 1]);
      if (type.typeId !== Type.Map) return getValues(childOf(data), start, end);
      const values = getValues(childOf(childOf(data), 1), start, end);
      return getValues(childOf(childOf(data)), start, end).map((key, i) => [
        key,
        values[i] ?? null,
      ]);
    }
    case "fixed-list":
      return getValues(childOf(data), row * data.stride, (row + 1) * data.stride);
    case "struct":
      return new Map(
        childFields(type).map(({ name }, i) => [name, getValue(childOf(data, i), row)]),
      );
    case "union": {
      const child = childOf(data, (type as Union).typeIdToChildIndex[data.typeIds[row]]);
      return getValue(child, DataType.isDenseUnion(type) ? data.valueOffsets[row] : row);
    }
    case "dictionary": {
      let index = Number(data.values[row]);
      for (const chunk of data.dictionary?.data ?? []) {
        if (index < chunk.length) return getValue(chunk, index);
        index -= chunk.length;
      }
      return null;
    }
    default:
      return getFixed(data, row);
  }
}

function getFixed(data: Data, row: number): Value {
  const { type, values, stride } = data;
  if (type.typeId === Type.FixedSizeBinary) return bytesAt(data, row);
  if (type.typeId === Type.Decimal) return readDecimal(values, row, stride);
  if (DataType.isFloat(type) && type.precision === Precision.HALF) return halfToNumber(values[row]);
  if (DataType.isInterval(type) && type.unit !== IntervalUnit.YEAR_MONTH) {
    const [first = 0, second = 0, low = 0, high = 0] = values.subarray(row * stride);
    return stride === 2
      ? [first, second]
      : [first, second, (BigInt(high) << 32n) | BigInt(low >>> 0)];
  }
  return values[row];
}

/** The values of the rows from `start` up to `end`; by default, of all. */
export function getValues(data: Data, start = 0, end = data.length): Value[] {
  checkColumn(data);
  const textAt = data.typeId === Type.Utf8 && end > start && sliceText(data, start, end);
  const values: Value[] = [];
  for (let row = start; row < end; row++) {
    values.push(textAt && isValid(data, row) ? textAt(row) : getValue(data, row));
  }
  return values;
}

/** Decodes the rows in one call, where each byte is one character, as in ids and hashes. */
function sliceText({ valueOffsets, values }: Data, start: number, end: number) {
  const [first, last] = [valueOffsets[start], valueOffsets[end]];
  if (!values || !(last - first <= SHARED_TEXT_BYTES)) return undefined;
  const text = decoder.decode(values.subarray(first, last));
  if (text.length !== last - first) return undefined;
  return (row: number) => text.slice(valueOffsets[row] - first, valueOffsets[row + 1] - first);
}

/** Text that is equal exactly for equal values of one type, to key a Map by. */
export function valueKey(value: Value): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (value instanceof Map) return valueKey([...value.values()]);
  if (Array.isArray(value)) return `[${value.map(valueKey).join(",")}]`;
  if (value instanceof Uint8Array) return `<${value.join(",")}>`;
  return Object.is(value, -0) ? "-0" : String(value);
}
