import { UnsupportedError } from "@reelhouse/io";
import { shellWord } from "@reelhouse/io/words";
import { episodesNamed } from "../model/findings.ts";
import type { ExportFormat } from "./options.ts";

/** Why the readers of a format would fail on a feature, or load it wrongly. */
export interface Obstacle {
  readonly feature: string;
  /** Follows the feature's name in a sentence. */
  readonly cause: string;
  /** The positions of the episodes at fault, where leaving those out is a way out. */
  readonly episodes?: readonly number[] | undefined;
  /** A way out that keeps the feature and the episodes. */
  readonly remedy?: string | undefined;
}

/** Ascending numbers as `--episodes` takes them. */
function episodeRanges(numbers: readonly number[]): string[] {
  const starts = numbers.filter((number, at) => numbers[at - 1] !== number - 1);
  const ends = numbers.filter((number, at) => numbers[at + 1] !== number + 1);
  return starts.map((start, at) => (start === ends[at] ? `${start}` : `${start}-${ends[at]}`));
}

const MAX_RANGES_SHOWN = 20;

/**
 * Names all obstacles in one error, so that one more run is enough. `numbers` are those by which
 * the user knows the episodes.
 */
export function refuseObstacles(
  obstacles: readonly Obstacle[],
  format: ExportFormat,
  numbers: readonly number[],
): void {
  if (obstacles.length === 0) return;
  const causes = obstacles.map(({ feature, cause, episodes }) => {
    const where = episodes && ` in ${episodesNamed(episodes.map((at) => numbers[at] ?? at))}`;
    return `${feature} ${cause}${where ?? ""}`;
  });
  const features = [...new Set(obstacles.map(({ feature }) => feature))];
  const ways = [`export with ${features.map((name) => `--without ${shellWord(name)}`).join(" ")}`];
  const faulty = new Set(obstacles.flatMap(({ episodes = [] }) => episodes));
  const sound = episodeRanges(numbers.filter((_, at) => !faulty.has(at)));
  if (obstacles.every(({ episodes }) => episodes) && sound.length > 0) {
    const few = sound.length <= MAX_RANGES_SHOWN;
    ways.push(few ? `with --episodes ${sound.join()}` : "choose the others with --episodes");
  }
  const [remedy, ...others] = new Set(obstacles.map(({ remedy }) => remedy));
  if (remedy && others.length === 0) ways.push(remedy);
  throw new UnsupportedError(
    "FEATURE_UNLOADABLE",
    `LeRobot could not train on this as ${format}: ${causes.join("; ")}`,
    { hint: ways.join(", or ") },
  );
}
