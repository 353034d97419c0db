import { type AvroType, branchName, isObject } from "./schema.ts";
import { AvroBranch, type AvroRecord, type AvroValue, defineField } from "./value.ts";

/** The value that a field's JSON `default` stands for, or undefined if it does not fit `type`. */
export function defaultValue(type: AvroType, json: unknown): AvroValue | undefined {
  switch (type.kind) {
    case "null":
      return json === null ? json : undefined;
    case "boolean":
      return typeof json === "boolean" ? json : undefined;
    case "int":
    case "long":
      return typeof json === "number" && Number.isSafeInteger(json) ? json : undefined;
    case "float":
    case "double":
      return typeof json === "number" ? json : undefined;
    case "string":
    case "enum":
      return typeof json === "string" ? json : undefined;
    case "bytes":
    case "fixed":
      if (typeof json !== "string" || /[^\0-\xff]/.test(json)) return undefined;
      return Uint8Array.from(json, (character) => character.charCodeAt(0));
    case "array": {
      if (!Array.isArray(json)) return undefined;
      const items = json.map((item) => defaultValue(type.items, item));
      return items.every((item) => item !== undefined) ? items : undefined;
    }
    case "map":
      return isObject(json) ? defaultMap(type.values, json) : undefined;
    case "record":
      return isObject(json) ? defaultRecord(type, new Map(Object.entries(json))) : undefined;
    case "union":
      for (const branch of type.branches) {
        const value = defaultValue(branch, json);
        if (value !== undefined) return new AvroBranch(branchName(branch), value);
      }
      return undefined;
  }
}

function defaultMap(values: AvroType, json: object): AvroValue | undefined {
  const map = new Map<string, AvroValue>();
  for (const [key, item] of Object.entries(json)) {
    const value = defaultValue(values, item);
    if (value === undefined) return undefined;
    map.set(key, value);
  }
  return map;
}

/** Fields that the default leaves out take their own defaults when the record is written. */
function defaultRecord(
  type: AvroType & { kind: "record" },
  json: Map<string, unknown>,
): AvroValue | undefined {
  const record: AvroRecord = {};
  for (const field of type.fields) {
    if (!json.has(field.name)) continue;
    const value = defaultValue(field.type, json.get(field.name));
    if (value === undefined) return undefined;
    defineField(record, field.name, value);
  }
  return record;
}
