import { getBit, getColumn, itemOf, leafOf, projectBatch } from "@reelhouse/arrow";
import { createWriter } from "@reelhouse/formats";
import type { FileStore } from "@reelhouse/io/node";
import { type Feature, type Info, itemOffsets } from "@reelhouse/lerobot-folder/model";
import { type Data, DataType, type RecordBatch, Schema } from "apache-arrow";
import type { ArrayFile, ArrayPlace } from "./array-file.ts";

export const OTHER_COLUMNS_FILE = "columns.arrow";

/** NumPy's name of a column's values, if every row has the same number of them. */
function dtypeOf(type: DataType, { dtype, shape }: Feature): string | undefined {
  const leaf = leafOf(type);
  const declared = /^(bool|u?int(8|16|32|64)|float(16|32|64)?|double)$/.test(dtype);
  if (!declared || !shape.every((size) => size > 0)) return undefined;
  if (DataType.isBool(leaf)) return "|b1";
  if (DataType.isFloat(leaf)) return `<f${2 << leaf.precision}`;
  return DataType.isInt(leaf) ? `<${leaf.isSigned ? "i" : "u"}${leaf.bitWidth / 8}` : undefined;
}

function valuesOf(data: Data): ArrayBufferView {
  const [items] = data.children;
  if (itemOf(data.type) && items) {
    const at = itemOffsets(data);
    return valuesOf(items.slice(at(0), at(data.length) - at(0)));
  }
  if (DataType.isBool(data.type)) {
    return new Uint8Array(data.length).map((_, at) =>
      Number(getBit(data.values, data.offset + at)),
    );
  }
  return data.values.subarray(0, data.length);
}

/** Stores rows: each column of numbers as one array, and text and language in an Arrow file. */
export class RowArrays {
  readonly places = new Map<string, ArrayPlace>();
  readonly others: Schema;

  constructor(
    private readonly file: ArrayFile,
    private readonly store: FileStore,
    info: Info,
    schema: Schema,
  ) {
    for (const { name, type } of schema.fields) {
      const feature = info.features.get(name);
      const dtype = feature && dtypeOf(type, feature);
      if (!dtype) continue;
      const shape = String(feature.shape) === "1" ? [] : feature.shape;
      this.places.set(name, file.reserve(dtype, [info.totalFrames, ...shape]));
    }
    this.others = new Schema(schema.fields.filter(({ name }) => !this.places.has(name)));
  }

  /** Takes all rows, in the place of any that it took before. */
  async fill(batches: AsyncIterable<RecordBatch>): Promise<void> {
    const names = this.others.names.map(String);
    const setup = { schema: this.others, options: { "file.compression": "none" } };
    await this.store.delete(OTHER_COLUMNS_FILE);
    const writer =
      names.length > 0
        ? await createWriter(await this.store.create(OTHER_COLUMNS_FILE), setup)
        : undefined;
    try {
      let row = 0;
      for await (const rows of batches) {
        for (const [name, place] of this.places) {
          this.file.write(place, row, valuesOf(getColumn(rows, name)));
        }
        await writer?.write(projectBatch(rows, names));
        row += rows.numRows;
      }
      await writer?.close();
    } catch (error) {
      await writer?.abort();
      throw error;
    }
    if (writer) await this.store.sync([OTHER_COLUMNS_FILE]);
  }
}
