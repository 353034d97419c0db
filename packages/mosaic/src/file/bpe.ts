import type { ByteInput } from "../bytes/input.ts";
import { totalLength } from "../bytes/output.ts";
import { corrupt } from "../errors.ts";
import { MAX_NAME_BYTES } from "../limits.ts";

/** Rule r defines token FIRST_TOKEN + r; the tokens below it are ASCII. */
export const FIRST_TOKEN = 0x80;
const MAX_RULES = 128;
const NONE = -1;

export interface BytePairCoding {
  /** The left and the right token of each rule. */
  readonly rules: Uint8Array;
  readonly names: readonly Uint8Array[];
}

/**
 * Replaces the commonest pair of tokens by a new token, again and again. Names must be ASCII.
 * The names are counted once; after that a rule costs only as much as its own occurrences.
 */
export function learnBytePairs(names: readonly Uint8Array[]): BytePairCoding {
  const text = new TokenChain(names);
  const rules: number[] = [];
  for (let rule = 0; rule < MAX_RULES; rule++) {
    const pair = text.commonestPair();
    if (pair === NONE) break;
    rules.push(pair >>> 8, pair & 0xff);
    text.replace(pair, FIRST_TOKEN + rule);
  }
  return { rules: Uint8Array.from(rules), names: text.names() };
}

/** The names as linked lists of tokens. A pair is `left << 8 | right`. */
class TokenChain {
  readonly #starts: number[] = [];
  /** NONE once merged into the token before. */
  readonly #tokens: Int16Array;
  readonly #next: Int32Array;
  readonly #previous: Int32Array;
  readonly #counts = new Int32Array(1 << 16);
  /** Where each pair was made, from left to right. Some places have since been merged away. */
  readonly #places: (number[] | undefined)[] = new Array(1 << 16);
  readonly #pairs: number[] = [];

  constructor(names: readonly Uint8Array[]) {
    const size = totalLength(names);
    this.#tokens = new Int16Array(size);
    this.#next = new Int32Array(size);
    this.#previous = new Int32Array(size);
    let at = 0;
    for (const name of names) {
      this.#starts.push(name.length > 0 ? at : NONE);
      this.#tokens.set(name, at);
      for (let i = 0; i < name.length; i++, at++) {
        this.#previous[at] = i > 0 ? at - 1 : NONE;
        this.#next[at] = i + 1 < name.length ? at + 1 : NONE;
        this.#remember(at);
      }
    }
  }

  /** Ties go to the largest pair. NONE if no pair occurs twice. */
  commonestPair(): number {
    let best = NONE;
    let most = 2;
    for (const pair of this.#pairs) {
      const count = this.#counts[pair] ?? 0;
      if (count > most || (count === most && pair > best)) {
        best = pair;
        most = count;
      }
    }
    return best;
  }

  replace(pair: number, token: number): void {
    for (const at of this.#places[pair] ?? []) {
      if (this.#pairAt(at) !== pair) continue;
      const before = this.#previous[at] ?? NONE;
      const right = this.#next[at] ?? NONE;
      const after = this.#next[right] ?? NONE;
      this.#forget(before);
      this.#forget(at);
      this.#forget(right);
      this.#tokens[at] = token;
      this.#tokens[right] = NONE;
      this.#next[at] = after;
      if (after !== NONE) this.#previous[after] = at;
      this.#remember(before);
      this.#remember(at);
    }
  }

  names(): Uint8Array[] {
    const all = new Uint8Array(this.#tokens.length);
    let end = 0;
    return this.#starts.map((first) => {
      const start = end;
      for (let at = first; at !== NONE; at = this.#next[at] ?? NONE) {
        all[end++] = this.#tokens[at] ?? 0;
      }
      return all.subarray(start, end);
    });
  }

  /** Negative if no pair starts there. */
  #pairAt(at: number): number {
    const right = at === NONE ? NONE : (this.#next[at] ?? NONE);
    return right === NONE ? NONE : ((this.#tokens[at] ?? 0) << 8) | (this.#tokens[right] ?? 0);
  }

  #remember(at: number): void {
    const pair = this.#pairAt(at);
    if (pair < 0) return;
    this.#counts[pair] = (this.#counts[pair] ?? 0) + 1;
    const places = this.#places[pair];
    if (places) {
      places.push(at);
    } else {
      this.#places[pair] = [at];
      this.#pairs.push(pair);
    }
  }

  #forget(at: number): void {
    const pair = this.#pairAt(at);
    if (pair >= 0) this.#counts[pair] = (this.#counts[pair] ?? 0) - 1;
  }
}

/** Reads the rules and returns the bytes that each one's token stands for. */
export function decodeBytePairRules(input: ByteInput): Uint8Array[] {
  const count = input.readUint32();
  if (count > MAX_RULES) throw corrupt("MOSAIC_BAD_SCHEMA", `the names have ${count} BPE rules`);
  const spellings: Uint8Array[] = [];
  const spell = (token: number) =>
    token < FIRST_TOKEN ? Uint8Array.of(token) : spellToken(spellings, token);
  for (let rule = 0; rule < count; rule++) {
    const left = spell(input.readByte());
    const right = spell(input.readByte());
    if (left.length + right.length > MAX_NAME_BYTES) {
      throw corrupt("MOSAIC_BAD_SCHEMA", `BPE rule ${rule} is longer than any name may be`);
    }
    const both = new Uint8Array(left.length + right.length);
    both.set(left);
    both.set(right, left.length);
    spellings.push(both);
  }
  return spellings;
}

export function spellToken(spellings: readonly Uint8Array[], token: number): Uint8Array {
  const spelling = spellings[token - FIRST_TOKEN];
  if (spelling) return spelling;
  throw corrupt("MOSAIC_BAD_SCHEMA", `BPE token ${token} is used before it is defined`);
}
