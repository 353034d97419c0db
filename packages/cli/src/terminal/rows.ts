import { bytesAt, getValue, isValid, sliceBatch } from "@reelhouse/arrow";
import { jsonTexts } from "@reelhouse/formats";
import { byteSize, counted } from "@reelhouse/io/words";
import { type Data, DataType, type RecordBatch, type Schema } from "apache-arrow";
import { columns, printable } from "./text.ts";

type Rows = AsyncIterable<RecordBatch> & { readonly schema: Schema };

const NESTED_WIDTH = 72;

/** Resolves to false if the reader has gone, as `head` does. */
export const writeOut = (text: string | Uint8Array) =>
  new Promise<boolean>((resolve) => process.stdout.write(text, (error) => resolve(!error)));

/** Prints a JSON array a batch at a time, so that it need not fit in memory. */
export async function printJsonRows(rows: Rows): Promise<void> {
  let separator = "[";
  for await (const batch of rows) {
    const lines = jsonTexts(batch.data).map((line) => `\n  ${printable(line)}`);
    if (lines.length === 0) continue;
    if (!(await writeOut(separator + lines.join(",")))) return;
    separator = ",";
  }
  await writeOut(separator === "[" ? "[]\n" : "\n]\n");
}

function cellsOf(data: Data): string[] {
  const { type } = data;
  const cells = (text: (row: number) => string) =>
    Array.from({ length: data.length }, (_, row) => (isValid(data, row) ? text(row) : "NULL"));
  if (DataType.isBinary(type)) return cells((row) => `<${byteSize(bytesAt(data, row).length)}>`);
  if (DataType.isUtf8(type)) return cells((row) => String(getValue(data, row)));
  const texts = jsonTexts(data);
  return cells((row) => {
    const text = texts[row] ?? "";
    if (!type.children) return text.replace(/^"(.*)"$/, "$1");
    const characters = [...text.slice(0, 2 * NESTED_WIDTH + 2)];
    const cut = characters.length > NESTED_WIDTH;
    return cut ? `${characters.slice(0, NESTED_WIDTH - 1).join("")}…` : text;
  });
}

const isNumber = (type: DataType) =>
  DataType.isInt(type) || DataType.isFloat(type) || DataType.isDecimal(type);

/** The first `most` rows in aligned columns, and a line that counts them. */
export async function tableLines(rows: Rows, most: number): Promise<string[]> {
  const { fields } = rows.schema;
  const table = [fields.map(({ name }) => name)];
  let more = false;
  for await (const batch of rows) {
    const length = Math.min(batch.numRows, most + 1 - table.length);
    const cells = sliceBatch(batch, 0, length).data.children.map(cellsOf);
    for (let row = 0; row < length; row++) table.push(cells.map((column) => column[row] ?? ""));
    more = length < batch.numRows;
    if (more) break;
  }
  if (table[0]?.join() === "explain_key,explain_value") {
    return table.slice(1).flatMap(([, plan = ""]) => plan.trimEnd().split("\n"));
  }
  for (const [at, { type }] of fields.entries()) {
    if (!isNumber(type)) continue;
    const width = table.reduce((widest, row) => Math.max(widest, row[at]?.length ?? 0), 0);
    for (const row of table) row[at] = row[at]?.padStart(width) ?? "";
  }
  const shown = counted(table.length - 1, "row");
  return [
    ...columns(table),
    more ? `the first ${shown}; --max-rows, --json or --output gives more` : shown,
  ];
}
