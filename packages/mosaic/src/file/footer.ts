import { UnsupportedError } from "@reelhouse/io";
import { VarintWriter } from "@reelhouse/varint";
import type { Compression } from "../api.ts";
import { ByteInput } from "../bytes/input.ts";
import { writeBigEndian } from "../bytes/output.ts";
import { corrupt } from "../errors.ts";

export const FOOTER_SIZE = 32;
export const VERSION = 1;
/** "MOSA" */
const MAGIC = 0x4d4f5341;
const COMPRESSIONS: readonly Compression[] = ["none", "zstd"];

export interface Footer {
  readonly indexOffset: number;
  readonly schemaOffset: number;
  readonly numBuckets: number;
  readonly rowGroups: number;
  readonly compression: Compression;
}

export function encodeFooter(footer: Footer): Uint8Array {
  const output = new VarintWriter(FOOTER_SIZE);
  writeBigEndian(output, footer.indexOffset, 8);
  writeBigEndian(output, footer.schemaOffset, 8);
  writeBigEndian(output, footer.numBuckets, 4);
  writeBigEndian(output, footer.rowGroups, 4);
  output.writeRaw(Uint8Array.of(COMPRESSIONS.indexOf(footer.compression), VERSION, 0, 0));
  writeBigEndian(output, MAGIC, 4);
  return output.bytes();
}

/** `bytes` are the last `FOOTER_SIZE` of the file, or all of a shorter one. */
export function decodeFooter(bytes: Uint8Array, fileSize: number): Footer {
  const input = new ByteInput(bytes, "the footer");
  if (bytes.length < FOOTER_SIZE || input.view.getUint32(FOOTER_SIZE - 4) !== MAGIC) {
    throw corrupt("MOSAIC_BAD_MAGIC", "the file does not end with a Mosaic footer", {
      hint: "it is in another format, or was cut short",
    });
  }
  const indexOffset = input.readOffset();
  const schemaOffset = input.readOffset();
  const numBuckets = input.view.getUint32(input.skip(4));
  const rowGroups = input.view.getUint32(input.skip(4));
  const codec = input.readByte();
  const version = input.readByte();
  const hint = "the file is damaged, or comes from a newer writer";
  if (version !== VERSION) {
    const message = `the file has Mosaic version ${version}, and only ${VERSION} is known`;
    throw new UnsupportedError("MOSAIC_UNKNOWN_VERSION", message, { hint });
  }
  const compression = COMPRESSIONS[codec];
  if (!compression) {
    const message = `the file has the unknown compression ${codec}`;
    throw new UnsupportedError("MOSAIC_UNKNOWN_COMPRESSION", message, { hint });
  }
  if (schemaOffset + 4 > indexOffset || indexOffset > fileSize - FOOTER_SIZE) {
    throw corrupt("MOSAIC_BAD_FOOTER", "the footer's offsets do not fit the file");
  }
  return { indexOffset, schemaOffset, numBuckets, rowGroups, compression };
}
