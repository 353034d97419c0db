import { indexWidth, packBits } from "../bytes/bits.ts";
import { ByteOutput, varintSize } from "../bytes/output.ts";
import type { Values } from "./values.ts";

/** A slot of the hash table holds an entry's hash, length, start, and index plus one. */
const SLOT = 4;
const MULTIPLIER = 0x9e3779b1 | 0;

/** A column as distinct values and indices. Values are equal when their bytes are. */
export class Dictionary {
  /** The serialized entries, in order of first appearance. */
  readonly entries = new ByteOutput(64);
  /** Where each entry starts, and where the last one ends. */
  readonly offsets = [0];
  indices: Uint8Array | Uint32Array = new Uint8Array(0);
  /** The values taken so far. */
  count = 0;
  readonly #prefixed: boolean;
  readonly #maxEntries: number;
  readonly #maxBytes: number;
  #table = new Int32Array(4 * SLOT);

  /** `prefixed` says that each serialized value starts with its length. */
  constructor(prefixed: boolean, maxEntries: number, maxBytes: number) {
    this.#prefixed = prefixed;
    this.#maxEntries = maxEntries;
    this.#maxBytes = maxBytes;
  }

  get size(): number {
    return this.offsets.length - 1;
  }

  /** Takes values until one would exceed the limits, and returns how many it took. */
  add({ view, starts, ends, count }: Values): number {
    const indices = this.#reserve(count);
    const base = this.count;
    let table = this.#table;
    let entries = this.entries.view;
    let taken = 0;
    for (; taken < count; taken++) {
      const start = starts[taken] ?? 0;
      const length = (ends[taken] ?? 0) - start;
      const hash = hashBytes(view, start, length);
      const mask = table.length - SLOT;
      let slot = hash & mask;
      let found = table[slot + 3] ?? 0;
      while (
        found !== 0 &&
        !(
          table[slot] === hash &&
          table[slot + 1] === length &&
          sameBytes(view, start, entries, table[slot + 2] ?? 0, length)
        )
      ) {
        slot = (slot + SLOT) & mask;
        found = table[slot + 3] ?? 0;
      }
      if (found === 0) {
        if (!this.#insert(slot, hash, view, start, length)) break;
        found = this.size;
        table = this.#table;
        entries = this.entries.view;
      }
      indices[base + taken] = found - 1;
    }
    this.count += taken;
    return taken;
  }

  packedIndices(): Uint8Array {
    return packBits(this.indices, this.count, indexWidth(this.size));
  }

  #insert(slot: number, hash: number, view: DataView, start: number, length: number): boolean {
    const { entries, size } = this;
    const stored = length + (this.#prefixed ? varintSize(length) : 0);
    // The first entry is always taken, because a constant has no budget.
    if (size > 0 && (size >= this.#maxEntries || entries.length + stored > this.#maxBytes)) {
      return false;
    }
    entries.reserve(stored);
    if (this.#prefixed) entries.putVarint(length);
    const table = this.#table;
    table[slot] = hash;
    table[slot + 1] = length;
    table[slot + 2] = entries.length;
    table[slot + 3] = size + 1;
    entries.put(view, start, length);
    this.offsets.push(entries.length);
    if (2 * SLOT * (size + 1) > table.length) this.#growTable();
    return true;
  }

  #growTable(): void {
    const old = this.#table;
    const table = new Int32Array(old.length * (old.length < 1024 ? 16 : 2));
    const mask = table.length - SLOT;
    for (let from = 0; from < old.length; from += SLOT) {
      if (old[from + 3] === 0) continue;
      let slot = (old[from] ?? 0) & mask;
      while (table[slot + 3] !== 0) slot = (slot + SLOT) & mask;
      for (let i = 0; i < SLOT; i++) table[slot + i] = old[from + i] ?? 0;
    }
    this.#table = table;
  }

  #reserve(more: number): Uint8Array | Uint32Array {
    const old = this.indices;
    if (this.count + more > old.length) {
      const capacity = Math.max(this.count + more, 2 * old.length, 64);
      this.indices = this.#maxEntries <= 256 ? new Uint8Array(capacity) : new Uint32Array(capacity);
      this.indices.set(old);
    }
    return this.indices;
  }
}

function hashBytes(view: DataView, start: number, length: number): number {
  let hash = length;
  if (length < 4) {
    for (let i = 0; i < length; i++) hash = (hash << 8) | view.getUint8(start + i);
  } else {
    // The last word overlaps the one before, so that no bytes are left over.
    const last = start + length - 4;
    for (let at = start; at < last; at += 4) {
      hash = Math.imul(hash ^ view.getInt32(at, true), MULTIPLIER);
      hash ^= hash >>> 15;
    }
    hash ^= view.getInt32(last, true);
  }
  hash = Math.imul(hash ^ (hash >>> 16), MULTIPLIER);
  return hash ^ (hash >>> 16);
}

function sameBytes(a: DataView, aStart: number, b: DataView, bStart: number, length: number) {
  // No two values of one length up to a word share a hash.
  if (length <= 4) return true;
  const last = length - 4;
  for (let i = 0; i < last; i += 4) {
    if (a.getInt32(aStart + i, true) !== b.getInt32(bStart + i, true)) return false;
  }
  return a.getInt32(aStart + last, true) === b.getInt32(bStart + last, true);
}
