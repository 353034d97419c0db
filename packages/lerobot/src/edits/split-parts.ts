import { InvalidInputError } from "@reelhouse/io";
import { episodesNamed } from "@reelhouse/lerobot-folder/model";
import { percent, ROUNDING } from "../layout/shares.ts";
import type { SplitOptions, SplitPart } from "../options.ts";
import { selectEpisodes } from "../query/selection.ts";
import type { OpenedVersion } from "../version/opened.ts";

export function invalidSplit(
  message: string,
  hint: string,
  code = "SPLIT_INVALID",
): InvalidInputError {
  return new InvalidInputError(code, message, { hint });
}

export const fractionOf = (part: SplitPart) => ("fraction" in part ? part.fraction : 0);

/** Checks the parts of a split, and gives the part of each episode that one lists, by its number. */
export async function listedEpisodes(
  source: OpenedVersion,
  parts: readonly SplitPart[],
  { seed = 0 }: SplitOptions,
): Promise<Map<number, SplitPart>> {
  const names = parts.map(({ dataset }) => String(dataset).toLowerCase());
  if (names.length === 0 || new Set(names).size < names.length) {
    throw invalidSplit(
      "a split needs parts, each with a name of its own",
      "write train=80% test=20%",
    );
  }
  if (!Number.isSafeInteger(seed))
    throw invalidSplit(`the seed cannot be ${seed}`, "give a whole number");
  const owners = new Map<number, SplitPart>();
  for (const part of parts) {
    const numbers =
      "episodes" in part ? await selectEpisodes(source, { episodes: part.episodes }) : [];
    const shared = numbers.filter((number) => owners.has(number));
    if (shared[0] !== undefined) {
      const message = `${owners.get(shared[0])?.dataset} and ${part.dataset} both ask for ${episodesNamed(shared)}`;
      throw invalidSplit(message, "give each episode to one part", "SPLIT_OVERLAPS");
    }
    for (const number of numbers) owners.set(number, part);
  }
  const fractions = parts.map(fractionOf);
  const total = fractions.reduce((sum, fraction) => sum + fraction, 0);
  if (!(total <= 1 + ROUNDING) || fractions.some((fraction) => fraction < 0)) {
    const message = `the fractions add up to ${percent(total)}`;
    throw invalidSplit(message, "keep each above 0% and their sum within 100%", "SPLIT_OVERLAPS");
  }
  const idle = parts.find((part) => !("episodes" in part) && !(fractionOf(part) > 0));
  if (idle)
    throw invalidSplit(
      `${idle.dataset} would get no episode`,
      "give it more than 0%",
      "RESULT_EMPTY",
    );
  return owners;
}
