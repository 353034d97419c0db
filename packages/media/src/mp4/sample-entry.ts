import { type Box, damaged, findBox } from "./box.ts";

const CODECS = new Map([
  ["av01", "av1"],
  ["avc1", "h264"],
  ["avc3", "h264"],
  ["hvc1", "hevc"],
  ["hev1", "hevc"],
  ["mp4v", "mpeg4"],
  ["vp08", "vp8"],
  ["vp09", "vp9"],
  ["FFV1", "ffv1"],
  ["jpeg", "mjpeg"],
]);

/** Other codecs that hide behind `mp4v`, by MPEG-4 object type. */
const OBJECT_TYPES = new Map([
  [0x61, "mpeg2video"],
  [0x6a, "mpeg1video"],
  [0x6c, "mjpeg"],
  [0x6d, "png"],
]);

const CONFIGURATIONS = new Set(["av1C", "avcC", "hvcC", "vpcC", "vvcC", "glbl"]);

export interface VisualEntry {
  readonly codec: string;
  readonly codecTag: string;
  readonly width: number;
  readonly height: number;
  readonly configuration: Uint8Array;
  readonly entries: number;
  /** Of every entry. */
  readonly configurations: readonly Uint8Array[];
  /** The `colr` box, which changes the pixels that a decoder hands out. */
  readonly colour: Uint8Array;
}

/** Describes the first entry of a video track's `stsd`. */
export function readVisualEntry(stsd: Box): VisualEntry {
  const entries = stsd.skip(8).children();
  const entry = entries[0];
  if (!entry) throw damaged(stsd.file, "its video track names no codec");
  if (entries.length > 256) throw damaged(stsd.file, "its video track names over 256 codecs");
  const width = entry.skip(24).u16();
  const height = entry.u16();
  const boxes = entry.skip(50).children();
  const esds = findBox(boxes, "esds");
  const stream = esds && readEsds(esds);
  const configuration = recordIn(boxes) ?? stream?.configuration ?? new Uint8Array();
  return {
    codec: OBJECT_TYPES.get(stream?.objectType ?? 0) ?? CODECS.get(entry.type) ?? entry.type,
    codecTag: entry.type,
    width,
    height,
    configuration,
    entries: entries.length,
    configurations: [configuration, ...entries.slice(1).map(laterConfiguration)],
    colour: findBox(boxes, "colr")?.body() ?? new Uint8Array(),
  };
}

const recordIn = (boxes: readonly Box[]) =>
  boxes.find((box) => CONFIGURATIONS.has(box.type))?.body();

function laterConfiguration(entry: Box): Uint8Array {
  const boxes = entry.skip(78).children();
  const esds = findBox(boxes, "esds");
  return recordIn(boxes) ?? (esds ? readEsds(esds).configuration : new Uint8Array());
}

function readEsds(esds: Box): { objectType: number; configuration: Uint8Array } {
  const descriptorLength = (): number => {
    let length = 0;
    for (let i = 0, more = true; more && i < 4; i++) {
      const byte = esds.u8();
      length = (length << 7) | (byte & 0x7f);
      more = byte >= 0x80;
    }
    return length;
  };
  let objectType = 0;
  esds.skip(4);
  while (esds.remaining >= 2) {
    const tag = esds.u8();
    const length = descriptorLength();
    if (tag === 3) {
      const flags = esds.skip(2).u8();
      if (flags & 0x80) esds.skip(2);
      if (flags & 0x40) esds.skip(esds.u8());
      if (flags & 0x20) esds.skip(2);
    } else if (tag === 4) {
      objectType = esds.u8();
      esds.skip(12);
    } else if (tag === 5) return { objectType, configuration: esds.bytes(length) };
    else break;
  }
  return { objectType, configuration: new Uint8Array() };
}
