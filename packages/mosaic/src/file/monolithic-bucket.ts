import { VarintWriter } from "@reelhouse/varint";
import { bitAt, bitmapSize, packBits } from "../bytes/bits.ts";
import { ByteInput } from "../bytes/input.ts";
import { corrupt } from "../errors.ts";
import type { BucketLayout } from "../schema/layout.ts";
import { ENCODINGS, type EncodedPage, encodingOfTag, StoredPage } from "./page.ts";

/** The parts of a bucket that is compressed as a whole: like parts of all its pages together. */
export function encodeMonolithic(pages: readonly EncodedPage[], primaries: number): Uint8Array[] {
  const head = new VarintWriter(64);
  if (pages.length > primaries) {
    head.writeUint32(primaries);
    head.writeUint32(pages.length - primaries);
    for (const child of pages.slice(primaries)) head.writeUint32(child.count);
  }
  const tags = pages.map((page) => ENCODINGS.indexOf(page.encoding));
  const flags = pages.map((page) => (page.nulls.length > 0 ? 1 : 0));
  return [
    head.bytes(),
    packBits(tags, pages.length, 2),
    packBits(flags, pages.length, 1),
    ...pages.filter((page) => page.encoding === "CONST").map((page) => page.header),
    ...pages.filter((page) => page.encoding === "DICT").map((page) => page.header),
    ...pages.map((page) => page.nulls),
    ...pages.flatMap((page) => page.data),
  ];
}

export function decodeMonolithic(
  raw: Uint8Array,
  { columns, primaries }: BucketLayout,
  rows: number,
): StoredPage[] {
  const input = new ByteInput(raw, "a bucket");
  const children = columns.length - primaries;
  if (children > 0 && (input.readUint32() !== primaries || input.readUint32() !== children)) {
    throw corrupt("MOSAIC_BAD_BUCKET", "a bucket's column counts contradict the schema");
  }
  const counts = columns.map((_, i) => (i < primaries ? rows : input.readUint32()));
  const tags = input.readBytes(bitmapSize(2 * columns.length));
  const flags = input.readBytes(bitmapSize(columns.length));
  const pages = columns.map((column, i) => {
    const encoding = encodingOfTag(bitAt(tags, 2 * i) | (bitAt(tags, 2 * i + 1) << 1));
    return new StoredPage(column, counts[i] ?? 0, encoding, bitAt(flags, i) === 1);
  });
  for (const page of pages) if (page.encoding === "CONST") page.readEntries(input);
  for (const page of pages) if (page.encoding === "DICT") page.readEntries(input);
  for (const page of pages) page.readNulls(input);
  for (const page of pages) page.readData(input);
  input.expectEnd();
  return pages;
}
