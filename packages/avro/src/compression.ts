import { concatBytes, InvalidInputError, ReelhouseError, UnsupportedError } from "@reelhouse/io";
import { loadZstd } from "@reelhouse/io/zstd";
import { blockTooLarge, corrupt, MAX_BLOCK_BYTES } from "./errors.ts";
import { decodeSnappyBlock } from "./snappy.ts";

/** The codecs that can be written. `snappy` can also be read. */
export type AvroCodec = "null" | "deflate" | "zstandard";

export type Transform = (block: Uint8Array) => Uint8Array;

const DEFLATE_LEVELS = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9] as const;
/** Deflate expands at most 1,032 times, so a step of this size overshoots the limit by little. */
const INFLATE_STEP = 32 << 10;

export async function compressor(codec: AvroCodec, level: number | undefined): Promise<Transform> {
  switch (codec) {
    case "null":
      return (block) => block;
    case "deflate": {
      const known = DEFLATE_LEVELS[level ?? 6];
      if (known === undefined) throw invalidOption(`${level} is not a deflate level`, "use 0 to 9");
      const { deflateSync } = await import("fflate/browser");
      return (block) => deflateSync(block, { level: known });
    }
    case "zstandard": {
      const zstd = await loadZstd();
      return (block) => zstd.compress(block, level);
    }
    default:
      throw unsupported(codec);
  }
}

export async function decompressor(codec: string, file: string): Promise<Transform> {
  switch (codec) {
    case "null":
      return (block) => block;
    case "deflate": {
      const { Inflate } = await import("fflate/browser");
      return (block) => inflate(Inflate, block, file);
    }
    case "zstandard": {
      const zstd = await loadZstd();
      return (block) => zstd.decompressBounded(block, MAX_BLOCK_BYTES, file);
    }
    case "snappy":
      return (block) => decodeSnappyBlock(block, file);
    default:
      throw unsupported(codec, file);
  }
}

function inflate(
  Inflate: typeof import("fflate/browser").Inflate,
  block: Uint8Array,
  file: string,
): Uint8Array {
  const parts: Uint8Array[] = [];
  let size = 0;
  const stream = new Inflate((part) => {
    size += part.length;
    if (size > MAX_BLOCK_BYTES) throw blockTooLarge(file);
    parts.push(part);
  });
  try {
    for (let at = 0; at < block.length; at += INFLATE_STEP) {
      stream.push(block.subarray(at, at + INFLATE_STEP), at + INFLATE_STEP >= block.length);
    }
  } catch (cause) {
    if (cause instanceof ReelhouseError) throw cause;
    throw corrupt("a deflate block is damaged", file, cause);
  }
  return concatBytes(parts);
}

export function invalidOption(message: string, hint: string): InvalidInputError {
  return new InvalidInputError("AVRO_OPTION_INVALID", message, { hint });
}

function unsupported(codec: string, file?: string): UnsupportedError {
  return new UnsupportedError(
    "AVRO_CODEC_UNSUPPORTED",
    `the Avro codec ${JSON.stringify(codec.slice(0, 40))} is not supported`,
    { file, hint: "write the file with null, deflate or zstandard" },
  );
}
