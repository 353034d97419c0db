import { CorruptDataError, UnsupportedError } from "@reelhouse/io";

/** The most that one block, or the header, may hold once decompressed. */
export const MAX_BLOCK_BYTES = 256 << 20;
/** How deep a value may nest. Only a recursive schema can get there. */
export const MAX_VALUE_DEPTH = 512;
/** The most records and items that become objects at once. It is also the most that a Map holds. */
export const MAX_BUILT_ITEMS = 1 << 24;

export function corrupt(message: string, file: string, cause?: unknown): CorruptDataError {
  return new CorruptDataError("AVRO_CORRUPT", message, {
    file,
    hint: "the file is cut short or damaged; restore it from a copy",
    cause,
  });
}

export function overLimit(message: string, file?: string): UnsupportedError {
  return new UnsupportedError("AVRO_LIMIT_EXCEEDED", message, {
    file,
    hint: "if the data is sound, write it with smaller blocks and flatter values",
  });
}

export function blockTooLarge(file: string): UnsupportedError {
  return overLimit(`an Avro block holds more than ${MAX_BLOCK_BYTES >> 20} MiB`, file);
}

export function nestedTooDeep(file?: string): UnsupportedError {
  return overLimit(`an Avro value nests deeper than ${MAX_VALUE_DEPTH} levels`, file);
}
