import { VarintWriter } from "@reelhouse/varint";
import type { FileLayout } from "../api.ts";
import { ByteInput } from "../bytes/input.ts";
import { writeBigEndian } from "../bytes/output.ts";
import { encodeUtf8, sortedByName } from "../bytes/utf8.ts";
import { corrupt } from "../errors.ts";
import { type Field, SchemaLimits } from "../schema/field.ts";
import { type BytePairCoding, decodeBytePairRules, learnBytePairs } from "./bpe.ts";
import { decodeFields, encodeDescriptor } from "./descriptor.ts";
import type { Frames } from "./frames.ts";
import { encodeName, frontCodedSize, NameDecoder } from "./front-coding.ts";

const FRONT_CODING = 0;
const BYTE_PAIR_CODING = 1;

export interface SchemaBlock {
  /** In the user's order. */
  readonly fields: readonly Field[];
  /** Each field's position when sorted by name. */
  readonly order: readonly number[];
  readonly numBuckets: number;
  readonly nameCoding: FileLayout["nameCoding"];
}

export function encodeSchemaBlock(
  fields: readonly Field[],
  numBuckets: number,
  frames: Frames | undefined,
): Uint8Array {
  const limits = new SchemaLimits();
  const sorted = sortedByName(fields);
  const names = sorted.map(({ name }) => encodeUtf8(name));
  for (const name of names) limits.addName(name.length);
  const ascii = sorted.every(({ name }, i) => name.length === names[i]?.length);
  const coding = ascii ? shorterCoding(names) : undefined;

  const output = new VarintWriter();
  output.writeUint32(fields.length);
  output.writeUint32(numBuckets);
  output.writeByte(coding ? BYTE_PAIR_CODING : FRONT_CODING);
  if (coding) {
    output.writeUint32(coding.rules.length / 2);
    output.writeRaw(coding.rules);
  }
  for (const [i, field] of sorted.entries()) {
    encodeName(output, coding?.names ?? names, i);
    encodeDescriptor(output, field, limits);
  }
  const positions = new Map(sorted.map((field, position) => [field, position]));
  let previous = 0;
  for (const field of fields) {
    const position = positions.get(field) ?? 0;
    output.writeInt32(position - previous);
    previous = position;
  }

  const payload = output.bytes();
  output.truncate();
  writeBigEndian(output, payload.length, 4);
  output.writeRaw(frames ? frames.compress([payload]) : payload);
  return output.bytes();
}

function shorterCoding(names: readonly Uint8Array[]): BytePairCoding | undefined {
  const coding = learnBytePairs(names);
  // The format reckons one byte for the rule count, though a count of 128 takes two.
  const size = 1 + coding.rules.length + frontCodedSize(coding.names);
  return size < frontCodedSize(names) ? coding : undefined;
}

export function decodeSchemaBlock(bytes: Uint8Array, frames: Frames | undefined): SchemaBlock {
  const block = new ByteInput(bytes, "the schema block");
  const rawSize = block.view.getUint32(block.skip(4));
  const stored = block.readBytes(block.remaining);
  const payload = frames ? frames.decompress(stored, rawSize) : stored;
  if (payload.length !== rawSize) {
    throw corrupt("MOSAIC_BAD_SCHEMA", `the schema has ${payload.length} bytes, not ${rawSize}`);
  }

  const input = new ByteInput(payload, block.part);
  const count = input.readUint32();
  const numBuckets = input.readUint32();
  const mode = input.readByte();
  if (mode > BYTE_PAIR_CODING) throw corrupt("MOSAIC_BAD_SCHEMA", `the names have mode ${mode}`);
  const limits = new SchemaLimits();
  const spellings = mode === BYTE_PAIR_CODING ? decodeBytePairRules(input) : undefined;
  const names = new NameDecoder(limits, spellings);
  const sorted = decodeFields(input, count, names, limits, 0);
  if (!names.ascending) {
    throw corrupt("MOSAIC_BAD_SCHEMA", "column names are empty, repeated or out of order");
  }

  const stated = input.remaining > 0;
  const seen = new Uint8Array(count);
  const fields: Field[] = [];
  const order: number[] = [];
  for (let i = 0, position = 0; i < count; i++) {
    position = stated ? position + input.readInt32() : i;
    const field = sorted[position];
    if (!field || seen[position]) {
      throw corrupt("MOSAIC_BAD_SCHEMA", "the column order repeats or misses a column");
    }
    seen[position] = 1;
    fields.push(field);
    order.push(position);
  }
  input.expectEnd();
  return { fields, order, numBuckets, nameCoding: spellings ? "bpe" : "front" };
}
