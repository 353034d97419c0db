import { type ByteSource, checkRange, concatBytes } from "@reelhouse/io";
import { type PacketTable, packetOf, readPackets } from "../read-packets.ts";

/** An MP4 that is never written: a header in memory, and packets that stay in their file. */
export interface UnwrittenMp4 {
  readonly header: Uint8Array;
  /** Of the file that has the packets. */
  readonly table: PacketTable;
  readonly packets: Uint32Array;
  /** The size of each of `packets` in the new MP4. */
  readonly sizes: Uint32Array;
  /** Gives a packet its size there, where that is another. */
  readonly shorten?: (packet: Uint8Array) => Uint8Array;
}

/** The MP4's bytes. Each read fetches just its own packets from `source`, which it closes in the end. */
export function packetSource(source: ByteSource, mp4: UnwrittenMp4): ByteSource {
  const { header, table, packets, sizes, shorten } = mp4;
  const starts = new Float64Array(packets.length + 1).fill(header.length);
  for (const [at, size] of sizes.entries()) starts[at + 1] = (starts[at] ?? 0) + size;
  const [name, size] = [source.name, starts[packets.length] ?? 0];

  async function read(offset: number, length: number) {
    checkRange({ name, size }, offset, length);
    const end = offset + length;
    const parts = [header.subarray(offset, end)];
    let next = Math.max(
      starts.findLastIndex((start) => start <= offset),
      0,
    );
    const wanted = packets.subarray(next, starts.findLastIndex((start) => start < end) + 1);
    for await (const block of readPackets(source, table, wanted)) {
      for (const packet of block.packets) {
        const whole = packetOf(block, table, packet);
        const bytes = shorten && whole.length !== sizes[next] ? shorten(whole) : whole;
        const start = starts[next++] ?? 0;
        parts.push(bytes.subarray(Math.max(offset - start, 0), end - start));
      }
    }
    return concatBytes(parts);
  }
  return { name, size, concurrency: source.concurrency, read, close: () => source.close() };
}
