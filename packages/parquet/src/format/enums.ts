// The numbers of https://github.com/apache/parquet-format/blob/master/src/main/thrift/parquet.thrift

export const Physical = {
  BOOLEAN: 0,
  INT32: 1,
  INT64: 2,
  INT96: 3,
  FLOAT: 4,
  DOUBLE: 5,
  BYTE_ARRAY: 6,
  FIXED_LEN_BYTE_ARRAY: 7,
} as const;

export const Repetition = { REQUIRED: 0, OPTIONAL: 1, REPEATED: 2 } as const;

export const Converted = {
  UTF8: 0,
  MAP: 1,
  LIST: 3,
  ENUM: 4,
  DECIMAL: 5,
  UINT_8: 11,
  UINT_64: 14,
  JSON: 19,
  INTERVAL: 21,
} as const;

export const Logical = {
  STRING: 1,
  ENUM: 4,
  DECIMAL: 5,
  INTEGER: 10,
  JSON: 12,
  FLOAT16: 15,
} as const;

export const PageType = { DATA: 0, INDEX: 1, DICTIONARY: 2, DATA_V2: 3 } as const;

export const Encoding = {
  PLAIN: 0,
  PLAIN_DICTIONARY: 2,
  RLE: 3,
  BIT_PACKED: 4,
  DELTA_BINARY_PACKED: 5,
  DELTA_LENGTH_BYTE_ARRAY: 6,
  DELTA_BYTE_ARRAY: 7,
  RLE_DICTIONARY: 8,
  BYTE_STREAM_SPLIT: 9,
} as const;

export const Codec = {
  none: 0,
  snappy: 1,
  gzip: 2,
  lzo: 3,
  brotli: 4,
  "lz4-hadoop": 5,
  zstd: 6,
  lz4: 7,
} as const;

function namesOf(numbers: Readonly<Record<string, number>>): (value: number) => string {
  const names = new Map(Object.entries(numbers).map(([name, value]) => [value, name]));
  return (value) => names.get(value) ?? `unknown (${value})`;
}

export const codecName = /* @__PURE__ */ namesOf(Codec);
export const encodingName = /* @__PURE__ */ namesOf(Encoding);
