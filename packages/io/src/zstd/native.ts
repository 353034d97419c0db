import { nodeProcess } from "../node-process.ts";
import type { Engine } from "./engine.ts";

/** What `node:zlib` has from Node 22.15 on. */
interface ZlibWithZstd {
  zstdCompressSync(bytes: Uint8Array, options: object): Uint8Array;
  zstdDecompressSync(bytes: Uint8Array, options: object): Uint8Array;
}

const ZSTD_C_COMPRESSION_LEVEL = 100;
const MIN_CHUNK = 64;

function hasZstd(zlib: object | undefined): zlib is ZlibWithZstd {
  return zlib !== undefined && "zstdCompressSync" in zlib;
}

export function nativeEngine(): Engine | undefined {
  const zlib: object | undefined = nodeProcess()?.getBuiltinModule("node:zlib");
  if (!hasZstd(zlib)) return undefined;
  return {
    compress: (bytes, level) =>
      owned(
        zlib.zstdCompressSync(bytes, {
          params: { [ZSTD_C_COMPRESSION_LEVEL]: level },
          // Puts the size in the frame's header, which some readers need.
          pledgedSrcSize: bytes.length,
          chunkSize: bytes.length + (bytes.length >>> 7) + MIN_CHUNK,
        }),
      ),
    decompress(frame, capacity) {
      try {
        const chunkSize = Math.max(capacity, MIN_CHUNK);
        const maxOutputLength = Math.max(capacity, 1);
        const bytes = zlib.zstdDecompressSync(frame, { chunkSize, maxOutputLength });
        return bytes.length > capacity ? undefined : owned(bytes);
      } catch {
        return undefined;
      }
    },
  };
}

/** zlib returns a Buffer that may lie anywhere in a larger one. */
function owned(bytes: Uint8Array): Uint8Array {
  return bytes.length === bytes.buffer.byteLength
    ? new Uint8Array(bytes.buffer)
    : new Uint8Array(bytes);
}
