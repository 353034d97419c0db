import { concatBytes, crc32, InvalidInputError, viewOf } from "@reelhouse/io";

const SIGNATURE = Uint8Array.of(0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a);
const COLOUR_TYPES = new Map([
  [1, 0],
  [3, 2],
]);
const FILTER_AVERAGE = 3;

/** Rows of pixels from the top, of one channel (grey) or three (RGB). */
export interface Picture {
  readonly data: Uint8Array | Uint16Array;
  readonly height: number;
  readonly width: number;
  readonly channels: number;
}

/** A PNG of 8 bits a sample, or of 16 for a `Uint16Array`. */
export async function encodePng(picture: Picture): Promise<Uint8Array> {
  const { data, height, width, channels } = picture;
  const colourType = COLOUR_TYPES.get(channels);
  const sized = [height, width].every((side) => Number.isInteger(side) && side > 0);
  if (colourType === undefined || !sized || data.length !== height * width * channels) {
    const message = `${data.length} samples are no picture of ${width} × ${height} × ${channels}`;
    throw new InvalidInputError("PICTURE_INVALID", message, {
      hint: "give one frame, of one channel or three",
    });
  }
  const header = Uint8Array.of(...word(width), ...word(height), 0, colourType, 0, 0, 0);
  header[8] = 8 * data.BYTES_PER_ELEMENT;
  const rows = filtered(bigEndian(data), height, channels * data.BYTES_PER_ELEMENT);
  const stream = new Blob([rows]).stream().pipeThrough(new CompressionStream("deflate"));
  const packed = new Uint8Array(await new Response(stream).arrayBuffer());
  const chunks = [chunk("IHDR", header), chunk("IDAT", packed), chunk("IEND", new Uint8Array())];
  return concatBytes([SIGNATURE, ...chunks]);
}

function word(value: number): Uint8Array {
  return Uint8Array.of(value >>> 24, value >>> 16, value >>> 8, value);
}

function chunk(type: string, body: Uint8Array): Uint8Array {
  const tagged = concatBytes([new TextEncoder().encode(type), body]);
  return concatBytes([word(body.length), tagged, word(crc32(tagged))]);
}

function bigEndian(data: Uint8Array | Uint16Array): Uint8Array {
  if (data instanceof Uint8Array) return data;
  return new Uint8Array(data.byteLength).map((_, i) => (data[i >> 1] ?? 0) >> (i & 1 ? 0 : 8));
}

/** Each byte less the mean of those to its left and above it, which suits camera pictures. */
function filtered(bytes: Uint8Array, height: number, pixelBytes: number): Uint8Array<ArrayBuffer> {
  const rowBytes = bytes.length / height;
  const rows = new Uint8Array(bytes.length + height);
  for (let y = 0, from = 0, to = 0; y < height; y++) {
    rows[to++] = FILTER_AVERAGE;
    for (let x = 0; x < rowBytes; x++, from++) {
      const left = x < pixelBytes ? 0 : (bytes[from - pixelBytes] ?? 0);
      const above = y === 0 ? 0 : (bytes[from - rowBytes] ?? 0);
      rows[to++] = (bytes[from] ?? 0) - ((left + above) >> 1);
    }
  }
  return rows;
}

/** By colour type: grey, RGB, and each with alpha. */
const CHANNELS = [1, 0, 3, 0, 2, 0, 4];
const MOST_PIXELS = 2 ** 26;

/** The pixels of a PNG of 8 bits a sample, with no palette or interlacing. None for any other bytes. */
export async function decodePng(bytes: Uint8Array): Promise<Picture | undefined> {
  if (bytes.length < 33 || SIGNATURE.some((byte, at) => bytes[at] !== byte)) return undefined;
  const view = viewOf(bytes);
  const [width, height] = [view.getUint32(16), view.getUint32(20)];
  const channels = CHANNELS[view.getUint8(25)] ?? 0;
  const size = width * height * channels;
  if (bytes[24] !== 8 || bytes[28] !== 0 || size === 0 || width * height > MOST_PIXELS)
    return undefined;
  const parts: Uint8Array[] = [];
  for (let at = 8; at + 12 <= bytes.length; at += 12 + view.getUint32(at)) {
    const isData = String.fromCharCode(...bytes.subarray(at + 4, at + 8)) === "IDAT";
    if (isData) parts.push(bytes.subarray(at + 8, at + 8 + view.getUint32(at)));
  }
  const rows = await inflated(concatBytes(parts), size + height);
  return rows && { data: unfiltered(rows, height, channels), height, width, channels };
}

/** None unless the bytes inflate to exactly `size`. */
async function inflated(packed: Uint8Array, size: number): Promise<Uint8Array | undefined> {
  const stream = new Blob([packed.slice()])
    .stream()
    .pipeThrough(new DecompressionStream("deflate"));
  const [reader, bytes] = [stream.getReader(), new Uint8Array(size)];
  let filled = 0;
  try {
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      bytes.set(part.value, filled);
      filled += part.value.length;
    }
  } catch {
    await reader.cancel().catch(() => {});
    return undefined;
  }
  return filled === size ? bytes : undefined;
}

/** Whichever neighbour is nearest to `left + above - corner`. */
function paeth(left: number, above: number, corner: number): number {
  const [toLeft, toAbove] = [Math.abs(above - corner), Math.abs(left - corner)];
  const toCorner = Math.abs(left + above - 2 * corner);
  if (toLeft <= toAbove && toLeft <= toCorner) return left;
  return toAbove <= toCorner ? above : corner;
}

function unfiltered(rows: Uint8Array, height: number, pixelBytes: number): Uint8Array {
  const bytes = new Uint8Array(rows.length - height);
  const rowBytes = bytes.length / height;
  for (let y = 0, from = 0, to = 0; y < height; y++) {
    const filter = rows[from++];
    for (let x = 0; x < rowBytes; x++, to++) {
      const left = x < pixelBytes ? 0 : (bytes[to - pixelBytes] ?? 0);
      const above = y === 0 ? 0 : (bytes[to - rowBytes] ?? 0);
      let guess = filter === 1 ? left : filter === 2 ? above : 0;
      if (filter === FILTER_AVERAGE) guess = (left + above) >> 1;
      else if (filter === 4) {
        const hasCorner = x >= pixelBytes && y > 0;
        guess = paeth(left, above, hasCorner ? (bytes[to - rowBytes - pixelBytes] ?? 0) : 0);
      }
      bytes[to] = (rows[from++] ?? 0) + guess;
    }
  }
  return bytes;
}
