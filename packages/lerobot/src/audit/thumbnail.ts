import type { Picture } from "@reelhouse/media";

/** A picture as the mean brightness, from 0 to 255, of each cell of a coarse grid. */
export type Thumbnail = Float32Array;

const MOST_CELLS = 24;
/** A smaller cell would show a codec's noise. */
const SMALLEST_CELL = 8;
const SAMPLES_ACROSS = 8;
/** Encoding one picture twice moves its cells by at most this on average, */
const SAME_MEAN = 1.6;
/** and none by more than this, or so many times that average. Motion moves a few cells far. */
const SAME_CELL = 3;
const SAME_EVENNESS = 7;
/** A sensor's noise moves them by more than this on average. */
const REPEATED_MEAN = 0.02;

export function thumbnailOf({ data, width, height, channels }: Picture): Thumbnail {
  const cellsIn = (side: number) =>
    Math.max(1, Math.min(MOST_CELLS, Math.floor(side / SMALLEST_CELL)));
  const [across, down] = [cellsIn(width), cellsIn(height)];
  const stride = Math.max(1, Math.floor(width / across / SAMPLES_ACROSS));
  const [sums, counts] = [new Float32Array(across * down), new Uint32Array(across * down)];
  const [green, blue] = channels < 3 ? [0, 0] : [1, 2];
  for (let y = 0; y < height; y++) {
    const first = Math.floor((y * down) / height) * across;
    for (let x = y % stride; x < width; x += stride) {
      const [cell, at] = [first + Math.floor((x * across) / width), (y * width + x) * channels];
      const luma =
        0.3 * (data[at] ?? 0) + 0.59 * (data[at + green] ?? 0) + 0.11 * (data[at + blue] ?? 0);
      sums[cell] = (sums[cell] ?? 0) + luma;
      counts[cell] = (counts[cell] ?? 0) + 1;
    }
  }
  return sums.map((sum, cell) => sum / (counts[cell] || 1));
}

/** From 0 to 1. */
export const brightnessOf = (cells: Thumbnail) =>
  cells.reduce((sum, cell) => sum + cell, 0) / cells.length / 255;

function changeBetween(a: Thumbnail, b: Thumbnail) {
  let [sum, most] = [0, 0];
  for (const [at, cell] of a.entries()) {
    const change = Math.abs(cell - (b[at] ?? 0));
    most = Math.max(most, change);
    sum += change;
  }
  return { mean: sum / a.length, most };
}

export function isSamePicture(a: Thumbnail, b: Thumbnail): boolean {
  const { mean, most } = changeBetween(a, b);
  return mean <= SAME_MEAN && most <= Math.max(SAME_CELL, SAME_EVENNESS * mean);
}

/** One exposure twice, and not two of a scene in which nothing moves. */
export const isRepeated = (a: Thumbnail, b: Thumbnail) => changeBetween(a, b).mean <= REPEATED_MEAN;
