import type { Data } from "apache-arrow";
import { bytesAt, isValid, layoutOf, offsetsOf, valueBytes } from "./layout.ts";

const strict = new TextDecoder("utf-8", { fatal: true });

function isUtf8(bytes: Uint8Array): boolean {
  try {
    strict.decode(bytes);
    return true;
  } catch {
    return false;
  }
}

/** Whether every value of a string or binary column is UTF-8. */
export function holdsUtf8(data: Data): boolean {
  if (layoutOf(data.type) === "bytes") {
    const [bytes, offsets] = [valueBytes(data), offsetsOf(data)];
    const end = offsets[data.length] as number;
    let whole = isUtf8(bytes.subarray(offsets[0], end));
    for (let row = 1; whole && row < data.length; row++) {
      const start = offsets[row] as number;
      whole = start === end || ((bytes[start] as number) & 0xc0) !== 0x80;
    }
    if (whole) return true;
  }
  // The bytes under a null may be anything.
  for (let row = 0; row < data.length; row++) {
    if (isValid(data, row) && !isUtf8(bytesAt(data, row))) return false;
  }
  return true;
}
