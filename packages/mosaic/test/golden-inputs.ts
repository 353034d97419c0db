import { type Field, Float64, Utf8 } from "apache-arrow";
import { field, list, map, required, struct } from "./tables.ts";

export const GOLDEN_OPTIONS = { compression: "none", numBuckets: 1 } as const;

/** The schemas of upstream's golden files, with the start of each file's SHA-256. */
export const GOLDEN: { name: string; sha256: string; fields: Field[] }[] = [
  {
    name: "v1_no_array",
    sha256: "e32a3d1b",
    fields: [required("id"), field("name", new Utf8()), field("score", new Float64())],
  },
  {
    name: "v1_with_array",
    sha256: "aff88b1f",
    fields: [required("id"), field("tags", list(field("item")))],
  },
  {
    name: "v1_with_map",
    sha256: "e9f35891",
    fields: [required("id"), field("props", map(required("keys"), field("values", new Utf8())))],
  },
  {
    name: "v1_with_struct",
    sha256: "6619a5e1",
    fields: [required("id"), field("info", struct(field("name", new Utf8()), field("age")))],
  },
];
