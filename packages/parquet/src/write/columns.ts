import { InvalidInputError, UnsupportedError } from "@reelhouse/io";
import { type Field, Schema } from "apache-arrow";
import { encodeIpc } from "../arrow.ts";
import { Converted } from "../format/enums.ts";
import { footerOf } from "../format/footer.ts";
import type { SchemaNode } from "../format/schema.ts";
import { WasmFailure, withWasm } from "../wasm/instance.ts";
import { storableField } from "./storable.ts";
import { writeFile } from "./wasm-file.ts";

/** The Arrow fields as they are stored, and the Parquet columns that store them. */
export async function storedColumnsOf(
  schema: Schema,
): Promise<{ fields: Field[]; columns: SchemaNode[] }> {
  if (schema.fields.length === 0) {
    throw new InvalidInputError("SCHEMA_EMPTY", "a Parquet file needs at least one column", {
      hint: "give a schema with a column",
    });
  }
  const fields = schema.fields.map(storableField);
  const ipc = encodeIpc(new Schema(fields), []);
  const settings = { compression: "none", dictionary: false, encoding: undefined } as const;
  const file = await withWasm((wasm) => writeFile(wasm, ipc, settings)).catch((cause) => {
    if (!(cause instanceof WasmFailure)) throw cause;
    throw new UnsupportedError(
      "TYPE_UNSUPPORTED",
      `Parquet cannot store the schema: ${cause.message}`,
      {
        hint: "convert the column to another type, or leave it out",
        cause,
      },
    );
  });
  return { fields, columns: footerOf(file).columns.map(withStandardNames) };
}

/** The wasm names the inner levels of lists and maps as Arrow does; Java readers need these. */
function withStandardNames(node: SchemaNode): SchemaNode {
  const children = node.children.map(withStandardNames);
  const [repeated] = children;
  const list = node.convertedType === Converted.LIST;
  if (repeated && (list || node.convertedType === Converted.MAP)) {
    repeated.name = list ? "list" : "key_value";
    for (const [index, child] of repeated.children.entries()) {
      child.name = list ? "element" : index === 0 ? "key" : "value";
    }
  }
  return { ...node, children };
}
