import type { Mp4Index } from "./mp4-index.ts";

/** Receives a unit's type, and its place in the packet without any length prefix. */
export type UnitVisitor = (type: number, start: number, end: number) => void;

/** How a codec divides its packets: into NAL units, or AV1's OBUs. */
export interface PacketSyntax {
  /** Visits the units in order. Returns false, perhaps after some visits, if they do not parse. */
  walk(packet: Uint8Array, visit: UnitVisitor): boolean;
  /** Whether a unit holds picture data, which no muxer adds, drops or changes. */
  isPicture(type: number): boolean;
}

export function packetSyntax(index: Mp4Index): PacketSyntax | undefined {
  const prefixAt = (at: number): number => ((index.configuration[at] ?? 3) & 3) + 1;
  switch (index.codec) {
    case "h264":
      return {
        walk: nalWalker(prefixAt(4), (header) => header & 0x1f),
        isPicture: (type) => (type >= 1 && type <= 5) || (type >= 19 && type <= 21),
      };
    case "hevc":
      return {
        walk: nalWalker(prefixAt(21), (header) => (header >> 1) & 0x3f),
        isPicture: (type) => type < 32,
      };
    case "av1":
      // Frame header, tile group, frame.
      return { walk: walkObus, isPicture: (type) => type === 3 || type === 4 || type === 6 };
    default:
      return undefined;
  }
}

function nalWalker(prefix: number, typeOf: (header: number) => number): PacketSyntax["walk"] {
  return (packet, visit) => {
    for (let at = 0; at < packet.length; ) {
      let length = 0;
      for (let i = 0; i < prefix; i++) length = length * 256 + (packet[at++] ?? 0);
      const start = at;
      at += length;
      if (at > packet.length) return false;
      // A unit never ends in a zero byte; passing through Annex B drops such padding.
      let end = at;
      while (end > start && packet[end - 1] === 0) end--;
      if (end > start) visit(typeOf(packet[start] ?? 0), start, end);
    }
    return true;
  };
}

function walkObus(packet: Uint8Array, visit: UnitVisitor): boolean {
  for (let at = 0; at < packet.length; ) {
    const header = packet[at] ?? 0;
    at += header & 4 ? 2 : 1;
    let length = packet.length - at;
    if (header & 2) {
      length = 0;
      for (let scale = 1, more = true; more; scale *= 128) {
        const byte = packet[at++];
        if (byte === undefined || scale > 2 ** 49) return false;
        length += (byte & 0x7f) * scale;
        more = byte >= 0x80;
      }
    }
    if (header & 0x80 || length < 0 || at + length > packet.length) return false;
    visit((header >> 3) & 15, at, at + length);
    at += length;
  }
  return true;
}
