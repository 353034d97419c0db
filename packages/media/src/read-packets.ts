import type { ByteSource } from "@reelhouse/io";

const READ_SIZE = 4 << 20;
/** A gap between packets that costs less to read than to skip. */
const READ_GAP = 64 << 10;

export interface PacketTable {
  readonly offsets: Float64Array;
  readonly sizes: Uint32Array;
}

/** One read, which holds some packets and perhaps other bytes between them. */
export interface PacketBlock {
  readonly packets: Uint32Array;
  /** The file offset of `bytes`. */
  readonly start: number;
  readonly bytes: Uint8Array;
}

/** Reads the listed packets in order, neighbours together and one read ahead of the consumer. */
export async function* readPackets(
  source: ByteSource,
  { offsets, sizes }: PacketTable,
  packets: Uint32Array,
): AsyncGenerator<PacketBlock> {
  let position = 0;
  const readNext = (): Promise<PacketBlock> | undefined => {
    if (position === packets.length) return undefined;
    const first = position;
    const start = offsets[packets[first] ?? 0] ?? 0;
    let end = start;
    for (; position < packets.length && end - start < READ_SIZE; position++) {
      const packet = packets[position] ?? 0;
      const offset = offsets[packet] ?? 0;
      if (offset < start || offset > end + READ_GAP) break;
      end = Math.max(end, offset + (sizes[packet] ?? 0));
    }
    const block = { packets: packets.subarray(first, position), start };
    const read = source.read(start, end - start).then((bytes) => ({ ...block, bytes }));
    // The consumer meets a failure when it reaches this block, or never if it stops early.
    read.catch(() => {});
    return read;
  };
  for (let next = readNext(); next; ) {
    const block = await next;
    next = readNext();
    yield block;
  }
}

export function packetOf(block: PacketBlock, table: PacketTable, packet: number): Uint8Array {
  const at = (table.offsets[packet] ?? 0) - block.start;
  return block.bytes.subarray(at, at + (table.sizes[packet] ?? 0));
}
