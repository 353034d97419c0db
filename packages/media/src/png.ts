import { concatBytes, crc32, InvalidInputError } from "@reelhouse/io";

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
