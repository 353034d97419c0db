import { byteSize } from "@reelhouse/io/words";
import { printable } from "./text.ts";

export interface Progress {
  /** What is being done, such as `copying`. */
  readonly phase: string;
  readonly done: number;
  readonly total: number;
  /** `bytes`, or a plural noun. */
  readonly unit: string;
}

const QUIET_START_MS = 300;
const REDRAW_MS = 80;
const BAR_WIDTH = 24;

/** One line on a terminal, redrawn in place. Short work and pipes get nothing. */
export class ProgressBar {
  readonly #stream: NodeJS.WriteStream;
  #nextDraw = performance.now() + QUIET_START_MS;
  #visible = false;

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream;
  }

  update({ phase, done, total, unit }: Progress): void {
    if (!this.#stream.isTTY || performance.now() < this.#nextDraw) return;
    this.#nextDraw = performance.now() + REDRAW_MS;
    const share = total > 0 ? Math.min(1, done / total) : 0;
    const bar = "█".repeat(Math.round(share * BAR_WIDTH)).padEnd(BAR_WIDTH, "░");
    const amount =
      unit === "bytes" ? `${byteSize(done)} of ${byteSize(total)}` : `${done} of ${total} ${unit}`;
    const line = printable(`${phase} ${bar} ${Math.floor(share * 100)}%  ${amount}`);
    // A line that wraps cannot be redrawn.
    this.#stream.write(`\r${line.slice(0, (this.#stream.columns || 80) - 1)}\x1b[K`);
    this.#visible = true;
  }

  clear(): void {
    if (this.#visible) this.#stream.write("\r\x1b[K");
    this.#visible = false;
  }
}

/** Lines of JSON, for a program that draws the bar itself. */
export class ProgressLines {
  #nextLine = 0;

  constructor(private readonly stream: NodeJS.WriteStream) {}

  update(progress: Progress): void {
    if (performance.now() < this.#nextLine) return;
    this.#nextLine = performance.now() + REDRAW_MS;
    this.stream.write(`${JSON.stringify({ progress })}\n`);
  }

  clear(): void {}
}
