import { concatBytes } from "@reelhouse/io";

/** A track to be written. Its packets lie back to back in `mdat`, after those of the one before. */
export interface NewTrack {
  readonly handler: "vide" | "soun";
  readonly timescale: number;
  /** The display matrix, width and height of `tkhd`. */
  readonly geometry: Uint8Array;
  /** The body of `stsd`. */
  readonly stsd: Uint8Array;
  readonly sizes: Uint32Array;
  readonly durations: Uint32Array;
  readonly descriptions: Uint8Array;
  /** Composition time minus decode time, where any is not 0. */
  readonly shifts?: Uint32Array | undefined;
  /** 1 for a keyframe, where any packet is not one. */
  readonly sync?: Uint8Array | undefined;
  /** After `pause` ticks, plays `length` ticks from composition time `from`. */
  readonly edit: { readonly pause: number; readonly from: number; readonly length: number };
}

const IDENTITY = [0x10000, 0, 0, 0, 0x10000, 0, 0, 0, 0x40000000];
const VERSION_1 = 1 << 24;
const RATE_1 = 0x10000;
const UNDETERMINED_LANGUAGE = 0x55c40000;
/** Some players fetch a chunk whole. */
const CHUNK_BYTES = 1 << 20;

/** Bytes, text, or 32-bit words. */
type Part = Uint8Array | string | readonly number[] | Uint32Array;

function encode(part: Part): Uint8Array {
  if (part instanceof Uint8Array) return part;
  if (typeof part === "string") return Uint8Array.from(part, (letter) => letter.charCodeAt(0));
  const view = new DataView(new ArrayBuffer(part.length * 4));
  for (let i = 0; i < part.length; i++) view.setUint32(i * 4, part[i] ?? 0);
  return new Uint8Array(view.buffer);
}

function box(type: string, ...parts: Part[]): Uint8Array {
  const body = parts.map(encode);
  const size = body.reduce((sum, part) => sum + part.length, 8);
  return concatBytes([encode([size]), encode(type), ...body]);
}

function table(type: string, words: readonly number[], width: number): Uint8Array {
  return box(type, [0, words.length / width], words);
}

const wide = (value: number): number[] => [Math.floor(value / 2 ** 32), value % 2 ** 32];
const sum = (values: Uint32Array): number => values.reduce((total, value) => total + value, 0);

/** Pairs of count and value. */
function runLengths(values: Uint32Array): number[] {
  const runs: number[] = [];
  for (let start = 0, end = 0; start < values.length; start = end) {
    while (end < values.length && values[end] === values[start]) end++;
    runs.push(end - start, values[start] ?? 0);
  }
  return runs;
}

/**
 * Everything that comes before the packets: `ftyp`, `moov` and the header of `mdat`. The first
 * track sets the movie's time scale, so that its edit is exact.
 */
export function encodeHeader(tracks: readonly NewTrack[]): { header: Uint8Array; size: number } {
  const payload = tracks.reduce((total, track) => total + sum(track.sizes), 0);
  const ftyp = box("ftyp", "isom", [512], "isomiso2mp41");
  const build = (start: number, large: boolean): Uint8Array => {
    const mdat: Part[] = large ? [[1], "mdat", wide(payload + 16)] : [[payload + 8], "mdat"];
    return concatBytes([ftyp, moov(tracks, start, large), ...mdat.map(encode)]);
  };
  // The header's length depends on the width of the offsets in it, but not on their values.
  const small = build(0, false).length;
  const large = small + payload >= 2 ** 32;
  const header = build(large ? build(0, true).length : small, large);
  return { header, size: header.length + payload };
}

function moov(tracks: readonly NewTrack[], start: number, large: boolean): Uint8Array {
  const timescale = tracks[0]?.timescale ?? 1;
  const undated = [0, 0, 0, 0];
  let offset = start;
  let longest = 0;
  const traks = tracks.map((track, i) => {
    const pause = Math.round((track.edit.pause * timescale) / track.timescale);
    const length = Math.round((track.edit.length * timescale) / track.timescale);
    longest = Math.max(longest, pause + length);
    const edits = [
      ...(pause > 0 ? [...wide(pause), -1, -1, RATE_1] : []),
      ...[...wide(length), ...wide(track.edit.from), RATE_1],
    ];
    const video = track.handler === "vide";
    const volume = video ? 0 : 1 << 24;
    const stbl = sampleTables(track, offset, large);
    offset += sum(track.sizes);
    const duration = wide(sum(track.durations));
    return box(
      "trak",
      box(
        "tkhd",
        [VERSION_1 | 3, ...undated, i + 1, 0, ...wide(pause + length), 0, 0, 0, volume],
        track.geometry,
      ),
      box("edts", box("elst", [VERSION_1, edits.length / 5], edits)),
      box(
        "mdia",
        box("mdhd", [VERSION_1, ...undated, track.timescale, ...duration, UNDETERMINED_LANGUAGE]),
        box("hdlr", [0, 0], track.handler, [0, 0, 0], video ? "VideoHandler\0" : "SoundHandler\0"),
        box(
          "minf",
          video ? box("vmhd", [1, 0, 0]) : box("smhd", [0, 0]),
          box("dinf", box("dref", [0, 1], box("url ", [1]))),
          stbl,
        ),
      ),
    );
  });
  const mvhd = box(
    "mvhd",
    [VERSION_1, ...undated, timescale, ...wide(longest), RATE_1, 1 << 24, 0, 0],
    IDENTITY,
    [0, 0, 0, 0, 0, 0, tracks.length + 1],
  );
  return box("moov", mvhd, ...traks);
}

function sampleTables(track: NewTrack, start: number, large: boolean): Uint8Array {
  const { sizes, descriptions, shifts, sync } = track;
  const chunkRuns: number[] = [];
  const offsets: number[] = [];
  for (let packet = 0, chunk = 1, offset = start; packet < sizes.length; chunk++) {
    const first = packet;
    const limit = offset + CHUNK_BYTES;
    const entry = descriptions[first] ?? 0;
    offsets.push(...(large ? wide(offset) : [offset]));
    while (offset < limit && descriptions[packet] === entry) offset += sizes[packet++] ?? 0;
    if (chunkRuns.at(-2) !== packet - first || chunkRuns.at(-1) !== entry + 1) {
      chunkRuns.push(chunk, packet - first, entry + 1);
    }
  }
  const keyframes: number[] = [];
  sync?.forEach((key, packet) => {
    if (key) keyframes.push(packet + 1);
  });
  const [size = 0] = sizes;
  const uniform = size > 0 && track.handler === "soun" && sizes.every((other) => other === size);
  return box(
    "stbl",
    box("stsd", track.stsd),
    table("stts", runLengths(track.durations), 2),
    sync ? table("stss", keyframes, 1) : [],
    shifts ? table("ctts", runLengths(shifts), 2) : [],
    table("stsc", chunkRuns, 3),
    box("stsz", [0, uniform ? size : 0, sizes.length], uniform ? [] : sizes),
    large ? table("co64", offsets, 2) : table("stco", offsets, 1),
  );
}
