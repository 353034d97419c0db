import type { Schema } from "apache-arrow";
import type { Options } from "./options.ts";

const MIN_DEFAULT = 32 << 20;
const MAX_DEFAULT = 256 << 20;
/** Each column of a row group has a fixed cost, so a very wide table needs larger groups. */
const PER_COLUMN = 8 << 10;

/** The size, before compression, at which a row group ends. */
export function blockSizeOf(schema: Schema, options: Options): number {
  const wide = Math.min(MAX_DEFAULT, PER_COLUMN * schema.fields.length);
  return options.size("file.block-size") ?? Math.max(MIN_DEFAULT, wide);
}
