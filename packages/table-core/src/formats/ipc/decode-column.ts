import { type Data, DataType, type Union, type Vector } from "apache-arrow";
import { copyBits, newBitmap } from "../../arrow/bitmap.ts";
import {
  assemble,
  checkExtent,
  hasLargeOffsets,
  isText,
  isValid,
  layoutOf,
  valueBytes,
  widthOf,
} from "../../arrow/layout.ts";
import { holdsUtf8 } from "../../arrow/utf8.ts";
import type { Body, Node } from "./body.ts";
import { ensure } from "./errors.ts";

export interface Context {
  readonly body: Body;
  dictionary(type: DataType): Vector | undefined;
}

const viewOf = (bytes: Uint8Array) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

/** Reads the rows from `start` up to `end`, and checks whatever later code will trust. */
export async function decodeColumn(
  context: Context,
  node: Node,
  start: number,
  end: number,
): Promise<Data> {
  ensure(end <= node.length, "a column is shorter than its parent needs");
  const { body } = context;
  const { type, firstBuffer } = node;
  const length = checkExtent(end - start);
  const layout = layoutOf(type);
  const children = async (from: number, to: number) => {
    const decoded: Data[] = [];
    for (const child of node.children) decoded.push(await decodeColumn(context, child, from, to));
    return decoded;
  };
  if (layout === "null") return assemble(type, length, {});
  if (layout === "union") return decodeUnion(context, node, start, end);
  const validity = node.nullCount ? await readBits(body, firstBuffer, start, end) : undefined;
  if (layout === "bits") {
    return assemble(type, length, {
      validity,
      values: await readBits(body, firstBuffer + 1, start, end),
    });
  }
  if (layout === "struct" || layout === "fixed-list") {
    const size = DataType.isFixedSizeList(type) ? type.listSize : 1;
    return assemble(type, length, { validity, children: await children(start * size, end * size) });
  }
  if (layout === "list" || layout === "bytes") {
    const { offsets, from, to } = await readOffsets(body, node, start, end);
    if (layout === "list") {
      return assemble(type, length, { validity, offsets, children: await children(from, to) });
    }
    const values = await body.slice(firstBuffer + 2, from, to);
    return checkText(assemble(type, length, { validity, offsets, values }));
  }
  const width = layout === "view" ? 16 : widthOf(type);
  const values = await body.slice(firstBuffer + 1, start * width, end * width);
  if (layout === "fixed") return assemble(type, length, { validity, values });
  if (layout === "view") {
    const variadic: Uint8Array[] = [];
    for (let i = 2; i < node.bufferCount; i++) variadic.push(await body.slice(firstBuffer + i, 0));
    return checkText(checkViews(assemble(type, length, { validity, values, variadic })));
  }
  const dictionary = context.dictionary(type);
  const data = assemble(type, length, { validity, values, dictionary });
  const size = dictionary?.length ?? 0;
  for (let row = 0; row < length; row++) {
    const known = data.values[row] >= 0 && data.values[row] < size;
    ensure(known || !isValid(data, row), "an index lies outside its dictionary");
  }
  return data;
}

async function readBits(body: Body, buffer: number, start: number, end: number) {
  if (start === end) return new Uint8Array(0);
  const bytes = await body.slice(buffer, Math.floor(start / 8), Math.ceil(end / 8));
  const bits = newBitmap(end - start);
  copyBits(bytes, start % 8, bits, 0, end - start);
  return bits;
}

async function readOffsets(body: Body, node: Node, start: number, end: number) {
  if (start === end) return { offsets: new Int32Array(1), from: 0, to: 0 };
  const width = hasLargeOffsets(node.type) ? 8 : 4;
  const view = viewOf(await body.slice(node.firstBuffer + 1, start * width, (end + 1) * width));
  const offsets = new Int32Array(end - start + 1);
  let from = 0;
  let to = 0;
  for (let i = 0; i < offsets.length; i++) {
    const offset =
      width === 4
        ? view.getInt32(4 * i, true)
        : view.getUint32(8 * i, true) + 2 ** 32 * view.getInt32(8 * i + 4, true);
    ensure(offset >= to, "a column's offsets run backwards");
    if (i === 0) from = offset;
    to = offset;
    offsets[i] = offset - from;
  }
  checkExtent(to - from);
  return { offsets, from, to };
}

function checkText(data: Data): Data {
  ensure(!isText(data.type) || holdsUtf8(data), "a string is not UTF-8");
  return data;
}

function checkViews(data: Data): Data {
  const views = viewOf(valueBytes(data));
  for (let row = 0; row < data.length; row++) {
    const size = views.getUint32(16 * row, true);
    if (size <= 12 || !isValid(data, row)) continue;
    const buffer = data.variadicBuffers[views.getUint32(16 * row + 8, true)];
    const inside = views.getUint32(16 * row + 12, true) + size <= (buffer?.length ?? 0);
    ensure(inside, "a view lies outside its buffer");
  }
  return data;
}

async function decodeUnion(
  context: Context,
  node: Node,
  start: number,
  end: number,
): Promise<Data> {
  const { body } = context;
  const dense = DataType.isDenseUnion(node.type);
  const typeIds = new Int8Array(await body.slice(node.firstBuffer, start, end));
  const children: Data[] = [];
  for (const child of node.children) {
    children.push(
      await decodeColumn(context, child, dense ? 0 : start, dense ? child.length : end),
    );
  }
  const stored = dense ? await body.slice(node.firstBuffer + 1, 4 * start, 4 * end) : undefined;
  const offsets = stored && new Int32Array(new Uint8Array(stored).buffer);
  typeIds.forEach((id, row) => {
    const child = children[(node.type as Union).typeIdToChildIndex[id] ?? -1];
    const at = offsets?.[row] ?? row;
    ensure(at >= 0 && at < (child?.length ?? 0), "a union's value lies outside its children");
  });
  return assemble(node.type, end - start, { typeIds, offsets, children });
}
