import type { Mp4Index } from "../mp4-index.ts";

/** How luma and chroma turn into RGB, by the numbers of ITU-T H.273. */
export interface Colour {
  readonly matrix: number;
  readonly fullRange: boolean;
}

/** What the MP4's `colr` box states, if it has one. */
export function statedColour({ track: { colour } }: Mp4Index): Colour | undefined {
  const kind = String.fromCharCode(...colour.subarray(0, 4));
  if (kind !== "nclx" && kind !== "nclc") return undefined;
  return { matrix: colour[9] ?? 2, fullRange: kind === "nclx" && (colour[10] ?? 0) >= 0x80 };
}
