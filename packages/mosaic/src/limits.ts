/** Levels of ARRAY, MAP and STRUCT around a value. */
export const MAX_DEPTH = 64;
/** Fields of a schema, at every level. */
export const MAX_FIELDS = 1_000_000;
export const MAX_NAME_BYTES = 65_535;
/** All names together. Front coding and BPE let a few bytes spell very long ones. */
export const MAX_TOTAL_NAME_BYTES = 32 * 2 ** 20;
/** The raw size of one zstd frame, as in the reference implementation. */
export const MAX_FRAME_BYTES = 512 * 2 ** 20;
/** Sizes and counts are kept in signed 32-bit integers, as Arrow's offsets are. */
export const MAX_INT32 = 2 ** 31 - 1;
