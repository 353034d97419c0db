import { ConflictError, InvalidInputError } from "@reelhouse/io";
import { nearest, some } from "@reelhouse/io/words";
import type { WorkOptions } from "@reelhouse/lerobot-folder/model";
import { episodesNamed } from "@reelhouse/lerobot-folder/model";
import type { EpisodeEntry } from "../layout/episode-entry.ts";
import type { EpisodeSelection } from "../options.ts";
import type { Content } from "../version/content.ts";
import type { OpenedVersion } from "../version/opened.ts";

function checkNumbers({ ref, info }: OpenedVersion, numbers: readonly number[]): void {
  const total = info.totalEpisodes;
  const wrong = numbers.filter(
    (number) => !Number.isInteger(number) || number < 0 || number >= total,
  );
  if (wrong.length === 0) return;
  throw new InvalidInputError("EPISODE_NOT_FOUND", `${ref} has no ${episodesNamed(wrong)}`, {
    hint: total === 1 ? "its only episode is 0" : `its episodes are 0 to ${total - 1}`,
  });
}

async function withTask(version: OpenedVersion, task: string): Promise<number[]> {
  const entries = await version.entries();
  const numbers = entries.flatMap(({ tasks }, number) => (tasks.includes(task) ? [number] : []));
  if (numbers.length > 0) return numbers;
  throw await taskNotFound(version, task);
}

export async function taskNotFound(version: OpenedVersion, task: string) {
  const texts = (await version.vocabularies()).tasks.texts;
  const near = nearest(task, texts);
  const quoted = texts.map((text) => JSON.stringify(text));
  return new InvalidInputError(
    "TASK_NOT_FOUND",
    `no episode of ${version.ref} has the task ${JSON.stringify(task)}`,
    {
      hint:
        near === undefined
          ? `its tasks are ${some(quoted)}`
          : `did you mean ${JSON.stringify(near)}?`,
    },
  );
}

/** An edit of every episode is more often a slip than a wish. */
export function requireSelection(
  { episodes, withTask, where }: EpisodeSelection,
  verb: string,
): void {
  if (episodes !== undefined || withTask !== undefined || where !== undefined) return;
  throw new InvalidInputError("NOTHING_SELECTED", `say which episodes to ${verb}`, {
    hint: "select them by number, by task or by a condition",
  });
}

/** The ascending numbers of the episodes that meet every part of a selection; all if it has none. */
export async function selectEpisodes(
  version: OpenedVersion,
  selection: EpisodeSelection & WorkOptions,
): Promise<number[]> {
  const { episodes, withTask: task, where } = selection;
  if (episodes) checkNumbers(version, episodes);
  const parts = [
    episodes,
    task === undefined ? undefined : await withTask(version, task),
    where === undefined
      ? undefined
      : await (await import("../sql/where.ts")).episodesWhere(version, where, selection.signal),
  ].flatMap((numbers) => (numbers ? [new Set(numbers)] : []));
  const all = Array.from({ length: version.info.totalEpisodes }, (_, number) => number);
  const chosen = all.filter((number) => parts.every((part) => part.has(number)));
  if (chosen.length > 0) return chosen;
  throw new InvalidInputError("NOTHING_SELECTED", `no episode of ${version.ref} is selected`, {
    hint: `\`reelhouse show ${version.ref} --episodes\` lists them`,
  });
}

/** Episodes as the user saw them, to be found again in whatever version is the head by then. */
export class Chosen {
  readonly numbers: readonly number[];
  readonly #ref: string;
  readonly #entries: readonly EpisodeEntry[];

  static async of(version: OpenedVersion, selection: EpisodeSelection): Promise<Chosen> {
    return new Chosen(
      version.ref,
      await selectEpisodes(version, selection),
      await version.entries(),
    );
  }

  private constructor(ref: string, numbers: readonly number[], entries: readonly EpisodeEntry[]) {
    this.numbers = numbers;
    this.#ref = ref;
    this.#entries = entries;
  }

  /** Their numbers in `content`, in the order of `numbers`. Refuses if any is gone or has changed. */
  findIn({ episodes }: Content): number[] {
    const now = new Map(
      episodes.map(({ id, contentHash }, number) => [`${id} ${contentHash}`, number]),
    );
    const found = this.numbers.map((number) => {
      const { id, contentHash } = this.#entries[number] ?? {};
      return now.get(`${id} ${contentHash}`);
    });
    const lost = this.numbers.filter((_, at) => found[at] === undefined);
    if (lost.length === 0) return found as number[];
    const message = `another writer has changed or deleted ${episodesNamed(lost)} of ${this.#ref}`;
    throw new ConflictError("EPISODE_CHANGED", message, {
      hint: `nothing was published; see \`reelhouse diff ${this.#ref} ${this.#ref.split("@")[0]}\``,
    });
  }
}
