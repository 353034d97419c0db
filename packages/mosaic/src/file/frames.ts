import { concatBytes, UnsupportedError } from "@reelhouse/io";
import type { InPlaceDecoder } from "@reelhouse/io/zstd";
import type { Compression } from "../api.ts";
import { totalLength } from "../bytes/output.ts";
import { MAX_FRAME_BYTES } from "../limits.ts";

/** The compressed units of a file: one zstd frame each. */
export interface Frames {
  compress(parts: readonly Uint8Array[]): Uint8Array;
  /** Allocates no more than the frame's own blocks can hold, whatever `rawSize` says. */
  decompress(frame: Uint8Array, rawSize: number): Uint8Array;
  /** For large frames, which are read in pieces. Each result lasts until the decoder's next call. */
  largeDecoder(): InPlaceDecoder;
}

const UNREADABLE = "the file is damaged, or needs writing again with smaller row groups";

/** Undefined for an uncompressed file, which then never loads zstd. */
export async function loadFrames(compression: Compression, level = 1): Promise<Frames | undefined> {
  if (compression === "none") return undefined;
  const { inPlaceDecoder, loadZstd } = await import("@reelhouse/io/zstd");
  const zstd = await loadZstd();
  return {
    compress(parts) {
      checkSize(totalLength(parts), "write smaller batches, or lower rowGroupMaxSize");
      return zstd.compress(concatBytes(parts), level);
    },
    decompress(frame, rawSize) {
      checkSize(rawSize, UNREADABLE);
      return zstd.decompress(frame, rawSize);
    },
    largeDecoder() {
      const decode = inPlaceDecoder();
      return (read, storedSize, rawSize) => {
        checkSize(rawSize, UNREADABLE);
        return decode(read, storedSize, rawSize);
      };
    },
  };
}

function checkSize(size: number, hint: string): void {
  if (size <= MAX_FRAME_BYTES) return;
  throw new UnsupportedError(
    "MOSAIC_FRAME_TOO_LARGE",
    `a zstd frame of ${size} bytes is over the limit of ${MAX_FRAME_BYTES}`,
    { hint },
  );
}
