import { groupBy, InvalidInputError, wrongArgument } from "@reelhouse/io";
import { counted, some } from "@reelhouse/io/words";
import { episodesNamed } from "@reelhouse/lerobot-folder/model";
import {
  type Answer,
  differingSlots,
  digestOf,
  type EpisodeForm,
  isPictures,
} from "../layout/identity/form.ts";
import { MotionIndex } from "../layout/identity/motion.ts";
import type { OpenedVersion } from "../version/opened.ts";
import type { Difference, Recognition } from "./branch-episodes.ts";
import type { HashedEpisode, HashedRecording } from "./hashed-recording.ts";
import type { NewEpisodes } from "./import-plan.ts";

const ANSWERS: readonly unknown[] = ["keep", "update", "add"] satisfies Answer[];
const MAX_LINES = 40;

/** A recorded episode with the motion of a known one, and other text, features or pixels. */
export interface ChangedEpisode extends Recognition {
  readonly hashed: HashedRecording;
  readonly recorded: HashedEpisode;
  readonly difference: Difference;
}

export function checkAnswer(answer: unknown): void {
  if (answer === undefined || ANSWERS.includes(answer)) return;
  throw wrongArgument("an answer for changed episodes", answer, 'give "keep", "update" or "add"');
}

/** Such as `other task text, "Wipe"; adds the feature force`. */
function describe(
  recorded: HashedEpisode,
  known: EpisodeForm | undefined,
  { form, slots }: Omit<Difference, "rivals">,
): string {
  const kindOf = (slot: string) => {
    const [before, after] = [known && digestOf(known, slot), digestOf(form, slot)];
    if (!before) return "adds the feature";
    if (!after) return "lacks the feature";
    return isPictures(after) ? "other pixels in" : "other values of";
  };
  // An image's file names come and go with the image.
  const features = slots.filter(
    (slot) => slot !== "task_index" && !slots.some((other) => slot === `${other}/path`),
  );
  const texts = some(recorded.tasks.map((text) => JSON.stringify(text)));
  return [
    ...(slots.includes("task_index") ? [`other task text, ${texts}`] : []),
    ...[...groupBy(features, kindOf)].map(([kind, names]) => `${kind} ${some(names, 20)}`),
  ].join("; ");
}

/** One line for each episode, as far as they fit, and one for the others. */
async function listed(changed: readonly ChangedEpisode[], parent: OpenedVersion) {
  const [ids = []] = await parent.entryTexts(["episode_id"]);
  const numbers = new Map(ids.map((id, number) => [id, number]));
  const named = (id: string) =>
    numbers.has(id) ? `episode ${numbers.get(id)}` : `the deleted episode ${id}`;
  const several = new Set(changed.map(({ hashed }) => hashed)).size > 1;
  const lines = changed.slice(0, MAX_LINES).map((one) => {
    const folder = several ? ` of ${one.hashed.recording.name}` : "";
    const [first = "", ...others] = [one.id, ...one.difference.rivals].map(named);
    const twins = others.length > 0 ? `${first} or ${some(others)}` : first;
    return `episode ${one.recorded.episode}${folder} is like ${twins} of ${parent.ref}: ${describe(one.recorded, one.form, one.difference)}`;
  });
  const rest = changed.slice(MAX_LINES).map(({ recorded }) => recorded.episode);
  return rest.length > 0 ? [...lines, `and ${episodesNamed(rest)}`] : lines;
}

const foldersOf = (changed: readonly ChangedEpisode[]) =>
  some([...new Set(changed.map(({ hashed }) => hashed.recording.name))]);

/** Equal motion may be an edit or a simulator's variant, and only the user can tell which. */
export async function unanswered(changed: readonly ChangedEpisode[], parent: OpenedVersion) {
  const message = `${foldersOf(changed)} has ${counted(changed.length, "episode")} whose motion ${parent.dataset.name} knows, with other text, features or pixels`;
  return new InvalidInputError("EPISODES_DIFFER", message, {
    file: changed[0]?.hashed.recording.name,
    details: await listed(changed, parent),
    hint: "nothing was written; answer once with --changed keep (the dataset's stay as they are), --changed update (they take the folder's changes) or --changed add (these are other episodes)",
  });
}

/** Refuses to update, or to restore, where it is not clear which episode takes which content. */
export async function refuseAmbiguous(changed: readonly ChangedEpisode[], parent: OpenedVersion) {
  const byId = groupBy(changed, ({ id }) => id);
  const unclear = changed.filter(
    ({ id, difference: { form, rivals } }) =>
      rivals.length > 0 ||
      byId.get(id)?.some((other) => other.difference.form.contentHash !== form.contentHash),
  );
  if (unclear.length === 0) return;
  const message = `several episodes have the same motion, so it is not clear what ${foldersOf(unclear)} should update`;
  throw new InvalidInputError("EPISODES_AMBIGUOUS", message, {
    file: unclear[0]?.hashed.recording.name,
    details: await listed(unclear, parent),
    hint: "nothing was written; answer --changed keep, or --changed add and then delete the outdated episodes",
  });
}

/** Refuses to add one motion from several folders, unless the answer is to add it. */
export async function refuseVariants(newEpisodes: NewEpisodes, answer: Answer | undefined) {
  checkAnswer(answer);
  if (newEpisodes.size < 2 || answer === "add") return;
  const all = [...newEpisodes].flatMap(([hashed, planned]) =>
    planned.flatMap(({ recorded, id }) =>
      id ? [] : { hashed, recorded, form: hashed.sourceForm(recorded) },
    ),
  );
  const index = new MotionIndex(all.map(({ form }, at) => ({ id: `${at}`, form })));
  const details: string[] = [];
  for (const later of all) {
    const first = Math.min(
      ...index
        .find(later.form, "motion")
        .slice(0, MAX_LINES)
        .map(({ id }) => Number(id)),
    );
    const earlier = all[first];
    if (!earlier || earlier.hashed === later.hashed) continue;
    const [known, form] = (await Promise.all(
      [earlier, later].map(async ({ hashed, recorded }) => {
        await hashed.digestClips([recorded]);
        return hashed.sourceForm(recorded);
      }),
    )) as [EpisodeForm, EpisodeForm];
    const slots = differingSlots(known, form);
    const [a, b] = [later, earlier].map(
      (one) => `episode ${one.recorded.episode} of ${one.hashed.recording.name}`,
    );
    if (slots.length > 0)
      details.push(`${a} is like ${b}: ${describe(later.recorded, known, { form, slots })}`);
    if (details.length === MAX_LINES) break;
  }
  if (details.length === 0) return;
  const message =
    "several folders have episodes of the same motion, with other text, features or pixels";
  throw new InvalidInputError("EPISODES_DIFFER", message, {
    details,
    hint: "nothing was written; give --changed add if these are other episodes, and otherwise append the folders one after the other",
  });
}
