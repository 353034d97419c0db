import { decodePng } from "@reelhouse/media";
import type { CameraMeasures, StillRun } from "./camera-probes.ts";
import { brightnessOf, thumbnailOf } from "./thumbnail.ts";

const SPREAD_PROBES = 4;
const MOST_PROBES = 24;
/** A picture that is this much larger or smaller than the one before shows something else. */
const SIZE_CHANGE = 1.3;

/** Measures one episode of an image feature, as its pictures pass. Equal bytes are one picture. */
export class ImageMeasurer {
  readonly #brightness = new Map<number, number>();
  readonly #still: StillRun[] = [];
  #before: Uint8Array | undefined;
  #row = 0;
  #since = 0;

  constructor(private readonly length: number) {}

  async add(picture: Uint8Array | undefined): Promise<void> {
    const [row, before] = [this.#row++, this.#before];
    const isSame = picture && before && Buffer.compare(picture, before) === 0;
    if (!isSame) this.#since = row;
    else {
      if (this.#still.at(-1)?.start === this.#since) this.#still.pop();
      this.#still.push({ start: this.#since, end: row + 1, isExact: true });
    }
    // Pictures that come in pairs, from a slower camera, would fill the cache.
    if (!isSame && (this.#still.at(-1)?.end ?? 0) - (this.#still.at(-1)?.start ?? 0) < 4) {
      this.#still.pop();
    }
    this.#before = picture;
    if (!picture) return;
    const change = Math.abs(Math.log(picture.length / (before?.length ?? picture.length)));
    const isTurn = change > Math.log(SIZE_CHANGE) && this.#brightness.size < MOST_PROBES;
    if (isTurn && before) await this.#probe(row - 1, before);
    const isDue = row % Math.ceil(this.length / SPREAD_PROBES) === 0 || row === this.length - 1;
    if (isTurn || isDue) await this.#probe(row, picture);
  }

  async #probe(row: number, bytes: Uint8Array): Promise<void> {
    const picture = this.#brightness.has(row) ? undefined : await decodePng(bytes);
    if (picture) this.#brightness.set(row, brightnessOf(thumbnailOf(picture)));
  }

  measures(): CameraMeasures {
    return { brightness: [...this.#brightness], still: this.#still };
  }
}
