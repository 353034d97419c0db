import { readFileSync } from "node:fs";
import * as arrow from "apache-arrow";
import type { WriteOptions } from "../src/index.ts";
import { write } from "./files.ts";

const field = (name: string, type: arrow.DataType) => new arrow.Field(name, type, true);
const list = (type: arrow.DataType) => new arrow.List(field("element", type));

/** The stated inputs of golden/parquet: `<name>.json` has each file's values, by column. */
export const GOLDEN: Record<string, { fields: arrow.Field[]; options: WriteOptions }> = {
  frames: {
    fields: [
      field("observation.state", new arrow.FixedSizeList(2, field("element", new arrow.Float32()))),
      field("timestamp", new arrow.Float32()),
      field("index", new arrow.Uint32()),
      field("next.done", new arrow.Bool()),
    ],
    options: { rowGroupRows: 3 },
  },
  nested: {
    fields: [
      field("tasks", list(new arrow.Utf8())),
      field("stats/action/min", list(list(new arrow.Float64()))),
      field("pose", new arrow.Struct([field("x", new arrow.Int8()), field("y", new arrow.Int8())])),
    ],
    options: { compression: "none", dictionary: false, arrowSchema: false },
  },
};

export const goldenFile = (name: string) =>
  readFileSync(new URL(`../../../golden/parquet/${name}`, import.meta.url));

export function writeGolden(name: string): Promise<Uint8Array> {
  const { fields, options } = GOLDEN[name];
  const values = JSON.parse(goldenFile(`${name}.json`).toString());
  const columns = fields.map((f) => [f.name, arrow.vectorFromArray(values[f.name], f.type)]);
  const { batches } = new arrow.Table(Object.fromEntries(columns));
  return write(new arrow.Schema(fields), batches, options);
}
