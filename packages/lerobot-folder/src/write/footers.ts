import type { ByteSource } from "@reelhouse/io";
import { openParquet } from "@reelhouse/parquet";
import { DataType, type Field, Schema } from "apache-arrow";
import { dtypeOf } from "../model/feature-types.ts";
import { type Info, isImage } from "../model/info.ts";

const ARRAY_EXTENSION = /^datasets\.features\.features\.(Array[2-5]D)ExtensionType$/;
/** These describe the file that the schema came from, not the one being written. */
const STALE_KEYS = ["pandas", "huggingface", "ARROW:schema"];

export function withFooter(schema: Schema, entries: readonly [string, string][] = []): Schema {
  const kept = [...schema.metadata].filter(([key]) => !STALE_KEYS.includes(key));
  return new Schema(schema.fields, new Map([...kept, ...entries]));
}

/**
 * The data files' schema, with the `huggingface` entry by which `datasets` knows an image from a
 * struct. It is made afresh: edits outdate the recorded one, and v2.1 spells lists differently.
 */
export function dataSchema(schema: Schema, info: Info): Schema {
  const listName = info.codebaseVersion === "v3.0" ? "List" : "Sequence";
  const describe = (type: DataType): object | undefined => {
    const dtype = dtypeOf(type);
    if (dtype) return { dtype, _type: "Value" };
    const fixed = DataType.isFixedSizeList(type);
    const [item] = fixed || DataType.isList(type) ? type.children : [];
    const feature = item && describe(item.type);
    return feature && { feature, ...(fixed && { length: type.listSize }), _type: listName };
  };
  // `datasets` works out a column that is left out here from its Arrow type.
  const features = schema.fields.flatMap((field) => {
    const image = isImage(info, field.name);
    const feature = image
      ? { _type: "Image" }
      : (arrayFeature(field, info) ?? describe(field.type));
    return feature ? [[field.name, feature] as const] : [];
  });
  const footer = JSON.stringify({ info: { features: Object.fromEntries(features) } });
  return withFooter(schema, [["huggingface", footer]]);
}

/** Whether an export wrote this data file. */
export async function hasExportFooter(source: ByteSource): Promise<boolean> {
  const { metadata, createdBy = "" } = await openParquet(source, { statistics: false });
  return metadata.has("huggingface") && createdBy.startsWith("reelhouse");
}

function arrayFeature(field: Field, info: Info): object | undefined {
  const [, name] = ARRAY_EXTENSION.exec(field.metadata.get("ARROW:extension:name") ?? "") ?? [];
  const feature = info.features.get(field.name);
  return name && feature ? { shape: feature.shape, dtype: feature.dtype, _type: name } : undefined;
}

/** Makes `column` the pandas index, from which LeRobot takes the text of a task or subtask. */
export function indexedByText(schema: Schema, column: string): Schema {
  const entry = {
    name: column,
    field_name: column,
    pandas_type: "unicode",
    numpy_type: "object",
    metadata: null,
  };
  const footer = JSON.stringify({ index_columns: [column], columns: [entry] });
  return withFooter(schema, [["pandas", footer]]);
}
