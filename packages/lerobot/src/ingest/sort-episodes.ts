import { counted } from "@reelhouse/io/words";
import type { Warning } from "@reelhouse/lerobot-folder/model";
import type { Answer } from "../layout/identity/form.ts";
import type { KnownEpisodes } from "../layout/identity/known.ts";
import { knownOf } from "../read/known.ts";
import type { OpenedVersion } from "../version/opened.ts";
import { BranchEpisodes, type Recognition, withHistories } from "./branch-episodes.ts";
import { type ChangedEpisode, checkAnswer, refuseAmbiguous, unanswered } from "./changed.ts";
import { knownOfExport, knownOfOtherBranches } from "./exported.ts";
import type { HashedEpisode, HashedRecording } from "./hashed-recording.ts";
import type { Identity } from "./import-plan.ts";
import { repeatsAmong } from "./repeats.ts";
import { checkRules } from "./rules.ts";
import { leaveToOtherParts, leftToOtherParts, partTest } from "./share.ts";
import { sourceWarnings } from "./warnings.ts";

/** What an append does with each recorded episode. Those that are not named are left out. */
export interface SortedEpisodes {
  /** The episodes to add, in order. */
  readonly fresh: ReadonlyMap<HashedRecording, ReadonlyMap<HashedEpisode, Identity>>;
  readonly updates: readonly ChangedEpisode[];
  /** How many changed episodes are only remembered. */
  readonly ignored: number;
  /** How many new episodes are only remembered, since they belong to other parts of a split. */
  readonly passedOver: number;
  /** For a repeat, the episode of an earlier recording. */
  readonly repeats: ReadonlyMap<HashedEpisode, HashedEpisode>;
  readonly recognised: ReadonlyMap<HashedEpisode, Recognition>;
  /** With the answer. */
  readonly known: KnownEpisodes;
  readonly warnings: readonly Warning[];
}

/** Goes by what the branch knows, and by the contents that other branches and exports tell of. */
async function recogniseAll(
  recordings: readonly HashedRecording[],
  parent: OpenedVersion,
  answer: Answer | undefined,
) {
  let known = await knownOf(parent);
  let wider = known.withFormsOf(await knownOfOtherBranches(parent));
  for (const { source } of recordings) {
    const exported = (await knownOfExport(source, parent.dataset))?.byId ?? [];
    wider = wider.with([...exported].map(([id, { forms }]) => [id, { forms }]));
  }
  const branch = new BranchEpisodes(wider);
  // Those that a part has left to the others are absent.
  const withAbsent = partTest(parent, known) !== undefined;
  const recognised = new Map<HashedEpisode, Recognition>();
  const contents = async () => new Set((await parent.entryTexts(["content_hash"]))[0]);
  const options = { strict: answer === "update", withAbsent, contents };
  for (const hashed of recordings) {
    const found = await branch.recognise(hashed, options);
    for (const [episode, recognition] of found) recognised.set(episode, recognition);
  }
  known = withHistories(known, wider, recognised);
  return { known, recognised };
}

const leftOutDeleted = (count: number): Warning => ({
  code: "EPISODES_WERE_DELETED",
  message: `left out ${counted(count, "episode")} that had been deleted from the dataset`,
  hint: "--restore brings deleted episodes back",
});

/** Tells the recordings' new episodes from the known ones, and refuses to guess at changed ones. */
export async function sortEpisodes(
  recordings: readonly HashedRecording[],
  parent: OpenedVersion,
  restore: boolean,
  answer: Answer | undefined,
): Promise<SortedEpisodes> {
  checkAnswer(answer);
  const repeats = await repeatsAmong(recordings);
  const { known, recognised } = await recogniseAll(recordings, parent, answer);
  const fresh = new Map<HashedRecording, Map<HashedEpisode, Identity>>();
  const changed: ChangedEpisode[] = [];
  const [returning, deleted] = [new Set<string>(), new Set<string>()];
  const belongs = partTest(parent, known);
  const others = new Set<string>();
  for (const hashed of recordings) {
    const own = new Map<HashedEpisode, Identity>();
    fresh.set(hashed, own);
    for (const recorded of hashed.episodes.filter((episode) => !repeats.has(episode))) {
      const found = recognised.get(recorded);
      if (!found || (found.difference && answer === "add")) {
        own.set(recorded, found ? { answer: "add" } : {});
        recognised.delete(recorded);
        continue;
      }
      const { id, state, form, difference } = found;
      if (difference) changed.push({ ...found, difference, hashed, recorded });
      if (state === "present" || returning.has(id)) continue;
      if (belongs && !belongs(id)) others.add(id);
      else if (state === "deleted" && !restore) deleted.add(id);
      else {
        own.set(recorded, { id, start: form?.start });
        returning.add(id);
      }
    }
  }

  if (changed.length > 0 && !answer) throw await unanswered(changed, parent);
  const restored = changed.filter(({ id }) => returning.has(id));
  await refuseAmbiguous(answer === "update" ? changed : restored, parent);
  const updates = changed.filter(({ state }) => answer === "update" && state === "present");
  const answered = changed.map(({ id, form, difference }) => {
    return [id, { forms: [{ ...difference.form, start: form?.start ?? 0, answer }] }] as const;
  });
  const warnings = sourceWarnings(recordings, repeats.size);
  if (deleted.size > 0) warnings.push(leftOutDeleted(deleted.size));
  const passed = belongs ? await leaveToOtherParts(fresh, belongs) : [];
  for (const [hashed, own] of fresh) await checkRules(parent, hashed, [...own.keys()]);
  const leftOut = others.size + passed.length;
  if (leftOut > 0) warnings.push(leftToOtherParts(leftOut, parent.dataset.name));
  const ignored = changed.length - updates.length - restored.length;
  return {
    fresh,
    updates,
    ignored,
    passedOver: passed.length,
    repeats,
    recognised,
    known: known.with([...answered, ...passed]),
    warnings,
  };
}
