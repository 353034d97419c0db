import { corrupt, zstdOn } from "./codec.ts";
import { splitFrames } from "./frames.ts";
import { type Workspace, wasmEngine, wasmWorkspace } from "./wasm.ts";

const PIECE = 4 << 20;
/** Four bytes can stand for a block of 128 KiB. */
const MAX_RATIO = 2 ** 15;
/** The decoder writes up to two blocks ahead of its output. */
const LOOKAHEAD = 1 << 20;
const BLOCK_HEADER = 3;
const USUAL_BLOCK = 1024;

type ReadPiece = (offset: number, length: number) => Uint8Array | Promise<Uint8Array>;

/** Decodes `storedSize` bytes, which `read` gives piece by piece, to exactly `size` bytes. */
export type InPlaceDecoder = (
  read: ReadPiece,
  storedSize: number,
  size: number,
) => Promise<Uint8Array>;

/**
 * A decoder for large frames, which takes little more memory than their content. Each call
 * overwrites the last one's result, as waiting for that to be collected would double the peak.
 */
export function inPlaceDecoder(): InPlaceDecoder {
  let workspace: Workspace | undefined;
  return async (read, storedSize, size) => {
    workspace ??= await wasmWorkspace();
    return decodeIn(workspace, read, storedSize, size);
  };
}

async function decodeIn(workspace: Workspace, read: ReadPiece, storedSize: number, size: number) {
  const damaged = () =>
    corrupt(`the zstd data does not decode to the expected ${size} bytes`, undefined);
  if (size > storedSize * MAX_RATIO) throw damaged();
  // The input lies at the end of the output's room. The output cannot catch up with it, as long as
  // the margin covers the block headers, which are read without yielding anything.
  const blocks = Math.ceil(size / USUAL_BLOCK);
  const total = Math.max(size, storedSize) + LOOKAHEAD + BLOCK_HEADER * blocks;
  const start = total - storedSize;
  workspace.reset(total);
  for (let at = 0; at < storedSize; at += PIECE) {
    workspace.bytes.set(await read(at, Math.min(PIECE, storedSize - at)), start + at);
  }
  const stored = workspace.bytes.subarray(start);
  const [frame, second] = splitFrames(stored) ?? [];
  if (!frame) throw damaged();
  if (second || frame.bytes.length < storedSize || frame.blocks > blocks) {
    return zstdOn(await wasmEngine()).decompress(stored, size);
  }
  if (size > frame.capacity || workspace.decompress(start, size) !== size) throw damaged();
  return workspace.bytes.subarray(0, size);
}
