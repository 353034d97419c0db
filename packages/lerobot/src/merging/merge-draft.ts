import { InvalidInputError } from "@reelhouse/io";
import { counted } from "@reelhouse/io/words";
import { formatJson, type Warning } from "@reelhouse/lerobot-folder/model";
import { copyOf } from "../edits/edit.ts";
import type { KnownEpisodes } from "../layout/identity/known.ts";
import { labelFields } from "../layout/labels.ts";
import type { Draft } from "../publish/draft.ts";
import type { FramesWriter } from "../publish/frames-writer.ts";
import { conflictLines, MergeConflictError } from "../version/merge-conflict.ts";
import type { OpenedVersion } from "../version/opened.ts";
import type { TouchedEpisode } from "../version/outcome.ts";
import { Conflicts } from "./conflicts.ts";
import { type Merged, mergeStates } from "./merge-states.ts";
import type { MergeBranchOptions, Preference } from "./options.ts";
import { type DatasetState, stateOf } from "./state.ts";
import { draftOfState } from "./state-draft.ts";
import type { Pair, Side } from "./three-way.ts";

export interface MergeRequest extends Pair<OpenedVersion> {
  readonly base: DatasetState | undefined;
  /** Whether `ours` is the base itself. */
  readonly fastForward: boolean;
  readonly undoing: boolean;
  /** What messages call the sides. */
  readonly names: Pair<string>;
  /** What the log will say. */
  readonly change: string;
  /** What a conflict's message says cannot be done, and the command that would do it. */
  readonly attempt: { readonly text: string; readonly command: string };
}

export interface MergeDraft extends Draft {
  readonly theirs: OpenedVersion;
}

const PREFERRED: Readonly<Record<Preference, Side>> = {
  current: "ours",
  ours: "ours",
  incoming: "theirs",
  theirs: "theirs",
};

export function checkPreference(prefer: Preference | undefined): void {
  if (prefer === undefined || Object.hasOwn(PREFERRED, prefer)) return;
  throw new InvalidInputError(
    "OPTION_INVALID",
    `there is no side ${JSON.stringify(prefer)} to prefer`,
    {
      hint: "give current (or ours), or incoming (or theirs)",
    },
  );
}

const answersIn = ({ byId }: KnownEpisodes) =>
  [...byId.values()].flatMap(({ forms }) => forms.filter(({ answer }) => answer)).length;

function isUnchanged({ state, changed }: Merged, ours: DatasetState): boolean {
  const described = ({ content, files, rules, relative, known }: DatasetState) =>
    JSON.stringify([
      content.episodes.map(({ id }) => id),
      [...content.info.json]
        .filter(([key]) => !/^(splits|total_\w+)$/.test(key))
        .map(([key, value]) => [key, formatJson(value)]),
      labelFields(content.episodeSchema)
        .map(({ name }) => name)
        .sort(),
      [...files].map(([path, { sha256 }]) => [path, sha256]).sort(),
      rules.standing.map(({ id }) => id),
      relative,
      answersIn(known),
    ]);
  const sameScores =
    state.scores.length === ours.scores.length &&
    state.scores.every((score) => ours.scores.includes(score));
  return changed.size === 0 && sameScores && described(state) === described(ours);
}

function touchedBy({ state, changed }: Merged, ours: DatasetState): TouchedEpisode[] {
  const [before, after] = [ours, state].map(
    ({ content }) => new Map(content.episodes.map(({ id }, at) => [id, at])),
  ) as [Map<string, number>, Map<string, number>];
  return [...new Map([...before, ...after, ...before])].flatMap(([episodeId, episodeIndex]) => {
    const action = !after.has(episodeId) ? "removed" : !before.has(episodeId) ? "added" : "changed";
    return action !== "changed" || changed.has(episodeId)
      ? [{ episodeIndex, episodeId, action } as const]
      : [];
  });
}

/** Refuses conflicts that no preference settles. */
function settledWarnings(
  { list, names, winner }: Conflicts,
  { attempt }: MergeRequest,
  prefer: Preference | undefined,
): Warning[] {
  if (list.length === 0) return [];
  const found = counted(list.length, "conflict");
  if (prefer) {
    const message = `settled ${found} for ${names[winner]}: ${conflictLines(list, 3).join("; ")}`;
    return [{ code: "CONFLICTS_SETTLED", message }];
  }
  const hint = `nothing was published; \`reelhouse ${attempt.command} --prefer current\` settles each for ${names.ours}, and \`--prefer incoming\` for ${names.theirs}`;
  throw new MergeConflictError(`cannot ${attempt.text}: ${found}`, list, hint);
}

/** The draft of a merge, and whether it differs from `ours` at all. */
export async function mergeDraft(
  request: MergeRequest,
  options: Pick<MergeBranchOptions, "prefer" | "signal">,
) {
  const { base, fastForward, undoing, change } = request;
  const { prefer, signal } = options;
  const [ours, theirs] = await Promise.all([stateOf(request.ours), stateOf(request.theirs)]);
  const conflicts = new Conflicts(request.names, prefer && PREFERRED[prefer]);
  const merged = await mergeStates({ base, ours, theirs }, undoing, conflicts, { signal });
  const { state } = merged;
  const warnings = [...settledWarnings(conflicts, request, prefer), ...merged.warnings];
  if (state.content.episodes.length === 0) {
    throw new InvalidInputError(
      "RESULT_EMPTY",
      `cannot ${request.attempt.text}: no episode would be left`,
      {
        hint: "nothing was published; `reelhouse revert` goes back to a whole version",
      },
    );
  }
  const statsOf = (side: Side) => request[side].stored.columns.stats_json;
  const unchanged =
    isUnchanged(merged, ours) && (!fastForward || statsOf("ours") === statsOf("theirs"));
  // A copy keeps the very files and texts, and reads no row.
  const draft: Draft = fastForward
    ? { ...(await copyOf(request.theirs, change)), known: state.known }
    : await draftOfState(request, state, ours, change);
  const touched = () => touchedBy(merged, ours);
  return {
    draft: { ...draft, theirs: request.theirs, warnings, touched } satisfies MergeDraft,
    unchanged,
  };
}

/** Lets the frames hold the packs that an episode takes from the side that does not carry it. */
export async function reusingTheirs(draft: MergeDraft, { pending }: FramesWriter): Promise<Draft> {
  pending.reuse(draft.theirs.stored);
  return draft;
}
