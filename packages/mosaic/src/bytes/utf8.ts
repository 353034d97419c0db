import { corrupt } from "../errors.ts";

const encoder = /* @__PURE__ */ new TextEncoder();
// A leading byte order mark is part of the value.
const decoder = /* @__PURE__ */ new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

export function encodeUtf8(text: string): Uint8Array {
  return encoder.encode(text);
}

export function decodeUtf8(bytes: Uint8Array): string {
  try {
    return decoder.decode(bytes);
  } catch (cause) {
    throw corrupt("MOSAIC_BAD_UTF8", "a name or a statistic is not valid UTF-8", { cause });
  }
}

/** Refuses overlong forms, surrogates and code points above U+10FFFF. */
export function isUtf8(view: DataView, start: number, end: number): boolean {
  let at = start;
  while (at < end) {
    if (at + 4 <= end && (view.getInt32(at, true) & 0x80808080) === 0) {
      at += 4;
      continue;
    }
    const lead = view.getUint8(at++);
    if (lead < 0x80) continue;
    const following = lead < 0xe0 ? 1 : lead < 0xf0 ? 2 : 3;
    if (lead < 0xc2 || lead > 0xf4 || at + following > end) return false;
    const second = view.getUint8(at);
    if (second < (lead === 0xe0 ? 0xa0 : lead === 0xf0 ? 0x90 : 0x80)) return false;
    if (second > (lead === 0xed ? 0x9f : lead === 0xf4 ? 0x8f : 0xbf)) return false;
    for (let i = 1; i < following; i++) if ((view.getUint8(at + i) & 0xc0) !== 0x80) return false;
    at += following;
  }
  return true;
}

/** Orders strings as their UTF-8 bytes, in which surrogate pairs come after U+FFFF. */
export function compareUtf8(a: string, b: string): number {
  const shared = Math.min(a.length, b.length);
  for (let i = 0; i < shared; i++) {
    const x = a.charCodeAt(i);
    const y = b.charCodeAt(i);
    if (x !== y) return rank(x) - rank(y);
  }
  return a.length - b.length;
}

function rank(unit: number): number {
  return unit >= 0xd800 && unit <= 0xdfff ? unit + 0x10000 : unit;
}

/** A copy in the UTF-8 order of the names. Equal names keep their order. */
export function sortedByName<T extends { readonly name: string }>(items: readonly T[]): T[] {
  // Without surrogates, the engine's much quicker comparison gives the same order.
  return items.some(({ name }) => /[\ud800-\udfff]/.test(name))
    ? items.toSorted((a, b) => compareUtf8(a.name, b.name))
    : items.toSorted((a, b) => (a.name < b.name ? -1 : a.name === b.name ? 0 : 1));
}
