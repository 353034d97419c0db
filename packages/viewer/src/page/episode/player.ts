import { useLayoutEffect, useState } from "preact/hooks";

/** A camera that is further off, in seconds, seeks. A nearer one changes its speed. */
const MAX_DRIFT = 0.3;
const MAX_NUDGE = 0.25;
const TOLERATED_DRIFT = 0.01;

function nearestRow(times: readonly number[], time: number): number {
  let low = 0;
  for (let high = times.length - 1; low < high; ) {
    const middle = (low + high) >> 1;
    if (((times[middle] ?? 0) + (times[middle + 1] ?? 0)) / 2 <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The current row of an episode, and its videos in step with it. At rest the row leads, and each
 * video seeks to it. While playing the first video leads; without one, the clock does.
 */
export class Player {
  readonly length: number;
  readonly fps: number;
  row = 0;
  playing = false;
  speed = 1;
  /** Each video, with the second at which it shows each row. */
  readonly #videos = new Map<HTMLVideoElement, readonly number[]>();
  readonly #listeners = new Set<() => void>();
  #animation = 0;

  constructor(length: number, fps: number, speed: number) {
    this.length = length;
    this.fps = fps;
    this.speed = speed;
  }

  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  #announce(): void {
    for (const listener of this.#listeners) listener();
  }

  /** Keeps a video in step, until the returned function is called. */
  attach(video: HTMLVideoElement, times: readonly number[]): () => void {
    const listening = new AbortController();
    for (const type of ["loadeddata", "seeked"]) {
      video.addEventListener(type, () => this.playing || this.#settle(video, times), listening);
    }
    this.#videos.set(video, times);
    return () => {
      listening.abort();
      this.#videos.delete(video);
    };
  }

  /** One seek at a time: a new one would cancel the last, and scrubbing would show nothing. */
  #settle(video: HTMLVideoElement, times: readonly number[]): void {
    delete video.dataset.row;
    if (video.seeking || video.readyState < video.HAVE_CURRENT_DATA) return;
    const time = times[this.row] ?? 0;
    if (Math.abs(video.currentTime - time) > 1e-4) video.currentTime = time;
    else video.dataset.row = String(this.row);
  }

  /** Pauses on a row. */
  seek(row: number): void {
    cancelAnimationFrame(this.#animation);
    this.playing = false;
    this.row = Math.max(Math.min(Math.round(row) || 0, this.length - 1), 0);
    for (const [video, times] of this.#videos) {
      video.pause();
      this.#settle(video, times);
    }
    this.#announce();
  }

  setSpeed(speed: number): void {
    this.speed = speed;
    this.#announce();
  }

  toggle(): void {
    if (this.playing) {
      this.seek(this.row);
      return;
    }
    if (this.row === this.length - 1) this.row = 0;
    for (const [video, times] of this.#videos) {
      delete video.dataset.row;
      video.currentTime = times[this.row] ?? 0;
    }
    this.playing = true;
    let [position, before] = [this.row, performance.now()];
    const tick = () => {
      const now = performance.now();
      position = this.#follow() ?? position + ((now - before) / 1000) * this.fps * this.speed;
      before = now;
      if (position >= this.length - 1) {
        this.seek(position);
        return;
      }
      this.#animation = requestAnimationFrame(tick);
      if (Math.floor(position) === this.row) return;
      this.row = Math.floor(position);
      this.#announce();
    };
    this.#animation = requestAnimationFrame(tick);
    this.#announce();
  }

  /** Steers the videos after the first, and returns its row. All wait while one lacks data. */
  #follow(): number | undefined {
    // In the page's order: they were attached in that of their loading.
    const videos = [...this.#videos].sort(([a], [b]) =>
      a.compareDocumentPosition(b) & Node.DOCUMENT_POSITION_FOLLOWING ? -1 : 1,
    );
    if (!videos[0]) return undefined;
    const [leader, leaderTimes] = videos[0];
    const row = nearestRow(leaderTimes, leader.currentTime);
    const ahead = leader.currentTime - (leaderTimes[row] ?? 0);
    const stalled = videos.some(([video, times]) => {
      const hasMore = nearestRow(times, video.currentTime) < this.length - 1;
      return hasMore && (video.seeking || video.readyState < video.HAVE_FUTURE_DATA);
    });
    for (const [video, times] of videos) {
      const drift = video.currentTime - (times[row] ?? 0) - ahead;
      if (Math.abs(drift) > MAX_DRIFT * this.speed && !stalled) video.currentTime -= drift;
      const nudge = Math.abs(drift) < TOLERATED_DRIFT ? 0 : (-4 * drift) / this.speed;
      video.playbackRate = this.speed * (1 + Math.max(Math.min(nudge, MAX_NUDGE), -MAX_NUDGE));
      if (stalled) video.pause();
      // A pause rejects the promise of the play before it.
      else if (video.paused && !video.ended) video.play().catch(() => {});
    }
    return leader.ended ? this.length - 1 : row;
  }
}

/** Renders again whenever the player changes. */
export function usePlayer(player: Player): Player {
  const [, setChanges] = useState(0);
  useLayoutEffect(() => player.subscribe(() => setChanges((changes) => changes + 1)), [player]);
  return player;
}
