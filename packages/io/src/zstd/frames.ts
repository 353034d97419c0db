const FRAME_MAGIC = 0xfd2fb528;
/** Any value of the low four bits marks a frame that holds no content. */
const SKIPPABLE_MAGIC = 0x184d2a50;
const MAX_BLOCK = 128 << 10;

export interface Frame {
  readonly bytes: Uint8Array;
  /** The frame cannot decode to more than this. */
  readonly capacity: number;
  /** Whether the header states the size, in which case `capacity` is it. */
  readonly sized: boolean;
  readonly blocks: number;
}

/**
 * Finds the frames in `bytes` from their block headers (RFC 8878, section 3.1), or returns
 * undefined unless they fill it exactly. This bounds the output before anything is allocated,
 * and catches truncation, which `node:zlib` lets pass.
 */
export function splitFrames(bytes: Uint8Array): Frame[] | undefined {
  const frames: Frame[] = [];
  let at = 0;
  const take = (count: number): number => {
    let value = 0;
    for (let i = count - 1; i >= 0; i--) value = value * 256 + (bytes[at + i] ?? 0);
    at += count;
    return value;
  };
  while (at < bytes.length) {
    const start = at;
    const magic = take(4);
    if (magic >>> 4 === SKIPPABLE_MAGIC >>> 4) {
      const length = take(4);
      at += length;
      continue;
    }
    if (magic !== FRAME_MAGIC) return undefined;
    const flags = take(1);
    const singleSegment = (flags >> 5) & 1;
    const dictionaryIdBytes = (1 << (flags & 3)) >> 1;
    const sizeBytes = flags >> 6 === 0 ? singleSegment : 1 << (flags >> 6);
    at += 1 - singleSegment + dictionaryIdBytes;
    const stated = take(sizeBytes) + (sizeBytes === 2 ? 256 : 0);
    let bound = 0;
    let blocks = 0;
    for (let last = false; !last; blocks++) {
      if (at >= bytes.length) return undefined;
      const header = take(3);
      const [type, size] = [(header >> 1) & 3, header >> 3];
      last = (header & 1) === 1;
      bound += type === 2 ? MAX_BLOCK : size;
      at += type === 1 ? 1 : size;
    }
    if (flags & 4) at += 4;
    const sized = sizeBytes > 0;
    if (sized && stated > bound) return undefined;
    frames.push({
      bytes: bytes.subarray(start, at),
      capacity: sized ? stated : bound,
      sized,
      blocks,
    });
  }
  return at === bytes.length && at > 0 ? frames : undefined;
}
