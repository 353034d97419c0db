// Which few frames of a clip to decode. The sizes of its packets say where to look, and only
// pictures decide.
import type { RowRange } from "@reelhouse/arrow";
import { runsOf } from "@reelhouse/io";
import { movingFrames } from "./idle.ts";
import { extremes, framesIn, median, quantile } from "./robust.ts";
import { brightnessOf, isRepeated, isSamePicture, type Thumbnail } from "./thumbnail.ts";

export interface StillRun extends RowRange {
  /** Not even the sensor's noise changes. */
  readonly isExact: boolean;
}

/** What one camera shows in one episode, whatever dataset it is in. */
export interface CameraMeasures {
  /** Of the decoded rows, in order. */
  readonly brightness: readonly (readonly [row: number, brightness: number])[];
  /** The runs of rows that show one picture. */
  readonly still: readonly StillRun[];
  /** Why its frames cannot be decoded. */
  readonly fault?: string;
}

/** For each row of a clip, its frame's packet. */
export interface Packets {
  readonly sizes: readonly number[];
  readonly isKey: readonly boolean[];
}

/** A picture that stands for fewer seconds is a hiccup. */
export const LEAST_STILL = 0.7;
/** The seconds to which the ends of a fault are found. */
const PRECISION = 0.2;
const MOST_PROBES = 40;
const MOST_QUIET_RUNS = 3;
/** A quiet packet says less than these shares of what the clip's busy ones do. */
const QUIET_SHARES = [0.03, 0.1, 0.3];
/** The frames after which an encoder repeats itself on one picture. These cover 1 to 4, 6 and 8. */
const CYCLES = [2, 6, 8];
const DIM = 0.2;

/** The bytes of news in each frame. A keyframe repeats the picture, so only its growth counts. */
function newsOf({ sizes, isKey }: Packets, fps: number): number[] {
  let lastKey = Number.NEGATIVE_INFINITY;
  return sizes.map((size, row) => {
    if (!isKey[row]) return size;
    const before = row - lastKey <= fps / 2 ? sizes[lastKey] : size;
    lastKey = row;
    return Math.abs(size - (before ?? size));
  });
}

export class Prober {
  readonly #pictures = new Map<number, Thumbnail>();
  readonly #length: number;
  readonly #least: number;

  /** `resting` are the rows in which the robot stands, where a still picture says nothing. */
  constructor(
    private readonly packets: Packets,
    private readonly resting: readonly RowRange[],
    private readonly fps: number,
  ) {
    this.#length = packets.sizes.length;
    this.#least = framesIn(LEAST_STILL, fps, 4);
  }

  add(row: number, picture: Thumbnail): void {
    this.#pictures.set(row, picture);
  }

  /** The rows to decode next; none when all is known. */
  next(): number[] {
    const rows = this.#pictures.size === 0 ? this.#firstRows() : this.#closerRows();
    const fresh = [...new Set(rows)].filter((row) => !this.#pictures.has(row));
    return fresh.slice(0, Math.max(0, MOST_PROBES - this.#pictures.size));
  }

  measures(): CameraMeasures {
    return {
      brightness: this.#rows().map((row) => [row, this.#brightness(row)]),
      still: this.#stillRuns().map((rows) => ({ ...spanOf(rows), isExact: this.#isExact(rows) })),
    };
  }

  #rows = () => [...this.#pictures.keys()].sort((a, b) => a - b);
  #picture = (row: number) => this.#pictures.get(row) as Thumbnail;
  #brightness = (row: number) => brightnessOf(this.#picture(row));
  #matters = (run: RowRange) => movingFrames(this.resting, run) >= this.#least / 2;

  #isExact(rows: readonly number[]): boolean {
    return rows.some((a) =>
      rows.some((b) => b - a >= this.#least / 2 && isRepeated(this.#picture(a), this.#picture(b))),
    );
  }

  #firstRows(): number[] {
    const { sizes, isKey } = this.packets;
    const keys = [...sizes.keys()].filter((row) => isKey[row]);
    // A keyframe is the cheapest to decode.
    const spread = [1 / 6, 1 / 2, 5 / 6].map((share) => {
      const row = Math.floor(share * this.#length);
      return keys.findLast((key) => key <= row && row - key < this.#length / 12) ?? row;
    });
    // A dark picture is far smaller than the others, or with its noise far larger.
    const keySizes = keys.map((row) => sizes[row] ?? 0);
    const [{ low, high }, usual] = [extremes(keySizes), median(keySizes)];
    const odd = [low, high]
      .filter((size) => Math.abs(Math.log(size / usual)) > 0.5)
      .flatMap((size) => keys[keySizes.indexOf(size)] ?? []);
    const quiet = [...this.#cyclicRun(), ...this.#quietRuns()].flatMap(({ start, end }) => [
      start,
      end - 1,
    ]);
    return [...spread, ...odd, ...quiet];
  }

  /** The longest run of packets whose sizes repeat. In a scene that changes little, only that shows a freeze. */
  #cyclicRun(): RowRange[] {
    const { sizes } = this.packets;
    const runs = CYCLES.flatMap((cycle) => {
      const rows = [...sizes.keys()].filter((row) => sizes[row] === sizes[row - cycle]);
      return runsOf(rows, (a, b) => b - a <= 1).map(spanOf);
    });
    return runs
      .filter((run) => this.#matters(run))
      .sort((a, b) => b.end - b.start - (a.end - a.start))
      .slice(0, 1);
  }

  #quietRuns(): RowRange[] {
    const news = newsOf(this.packets, this.fps);
    const busy = quantile(news, 0.9);
    // Even a frame that repeats the last takes a few bytes.
    const empty = Math.min(1.5 * quantile(news.filter(Boolean), 0.05) || 0, busy / 2);
    const found: RowRange[] = [];
    for (const share of QUIET_SHARES) {
      const isQuiet = (row: number) => (news[row] ?? 0) <= Math.max(share * busy, empty);
      // An encoder goes on sharpening a picture that has stopped, now and then.
      const quietRows = [...news.keys()].filter(isQuiet);
      const runs = runsOf(quietRows, (a, b) => b - a <= 1)
        .map(spanOf)
        .filter((run) => run.end - run.start >= this.#least / 2 && this.#matters(run))
        .filter((run) => !found.some(({ start, end }) => run.start <= start && end <= run.end))
        .sort((a, b) => b.end - b.start - (a.end - a.start));
      found.push(...runs.slice(0, MOST_QUIET_RUNS - found.length));
    }
    return found;
  }

  /** The decoded rows that show one picture for some time, while the robot moves. */
  #stillRuns(): number[][] {
    const runs: number[][] = [];
    for (const row of this.#rows()) {
      const run = runs.at(-1);
      if (run && isSamePicture(this.#picture(run[0] ?? row), this.#picture(row))) run.push(row);
      else runs.push([row]);
    }
    return runs.filter((rows) => rows.length > 1 && this.#matters(spanOf(rows)));
  }

  /** Halves each gap in which a still or a dark run begins or ends. */
  #closerRows(): number[] {
    const [rows, runs] = [this.#rows(), this.#stillRuns()];
    const [first = 0, last = 0] = [rows[0], rows.at(-1)];
    const runOf = (row: number) => runs.find((run) => run.includes(row));
    const isOpen = (row: number) => runOf(row) || this.#brightness(row) < DIM;
    const wanted = [...(isOpen(first) ? [0] : []), ...(isOpen(last) ? [this.#length - 1] : [])];
    for (const [at, b] of rows.slice(1).entries()) {
      const a = rows[at] ?? 0;
      if (b - a <= framesIn(PRECISION, this.fps)) continue;
      const { low, high } = extremes([a, b].map(this.#brightness));
      // Two equal pictures may be a robot that has come back.
      const isUnsure = runOf(a) !== runOf(b) || runOf(a)?.length === 2;
      if (isUnsure || (low < DIM && high > 2 * low + 0.02))
        wanted.push(Math.ceil(a + 0.45 * (b - a)));
    }
    return wanted;
  }
}

export const spanOf = (rows: readonly number[]): RowRange => ({
  start: rows[0] ?? 0,
  end: (rows.at(-1) ?? 0) + 1,
});
