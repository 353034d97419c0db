import { CorruptDataError } from "@reelhouse/io";
import type { Cursor } from "./cursor.ts";
import { AvroEncoder } from "./encoder.ts";
import { overLimit } from "./errors.ts";

const MAGIC = /* @__PURE__ */ Uint8Array.of(0x4f, 0x62, 0x6a, 1);
const MAX_ENTRIES = 1 << 16;
const MAX_HEADER_BYTES = 64 << 20;

export const SYNC_BYTES = 16;
export const SCHEMA_KEY = "avro.schema";
export const CODEC_KEY = "avro.codec";

export interface Header {
  readonly metadata: ReadonlyMap<string, Uint8Array>;
  /** Repeated after every block. */
  readonly sync: Uint8Array;
}

export function encodeHeader({ metadata, sync }: Header, file: string): Uint8Array {
  const encoder = new AvroEncoder();
  encoder.writeFixed(MAGIC);
  encoder.writeLong(metadata.size);
  for (const [key, value] of metadata) {
    encoder.writeString(key);
    encoder.writeBytes(value);
  }
  checkLimits(metadata.size, encoder.length, file);
  encoder.writeLong(0);
  encoder.writeFixed(sync);
  return encoder.bytes();
}

export async function decodeHeader(cursor: Cursor): Promise<Header> {
  const { name: file, size } = cursor.source;
  if (size < MAGIC.length || !equalBytes(await cursor.fixed(MAGIC.length), MAGIC)) {
    throw new CorruptDataError("NOT_AVRO", "the file does not start as an Avro container does", {
      file,
      hint: "check that this is the right file, and that it was copied whole",
    });
  }
  const metadata = new Map<string, Uint8Array>();
  const utf8 = new TextDecoder();
  let entries = 0;
  for (let count = await cursor.long(); count !== 0; count = await cursor.long()) {
    if (count < 0) await cursor.long();
    for (let i = Math.abs(count); i > 0; i--) {
      metadata.set(utf8.decode(await cursor.bytes()), new Uint8Array(await cursor.bytes()));
      checkLimits(++entries, size - cursor.remaining, file);
    }
  }
  return { metadata, sync: await cursor.fixed(SYNC_BYTES) };
}

export function equalBytes(a: Uint8Array, b: Uint8Array): boolean {
  return a.length === b.length && a.every((byte, i) => byte === b[i]);
}

function checkLimits(entries: number, size: number, file: string): void {
  if (entries <= MAX_ENTRIES && size <= MAX_HEADER_BYTES) return;
  const limits = `${MAX_ENTRIES} entries or ${MAX_HEADER_BYTES >> 20} MiB`;
  throw overLimit(`the Avro header has more than ${limits}`, file);
}
