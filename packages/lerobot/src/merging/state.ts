import {
  followedModality,
  type RecordedFile,
  type RelativeAction,
} from "@reelhouse/lerobot-folder/model";
import type { KnownEpisodes } from "../layout/identity/known.ts";
import type { Labels } from "../layout/labels.ts";
import { formerNames, type Rule, type RuleList } from "../layout/rules.ts";
import { fileDigest } from "../query/files.ts";
import { actionStatsOf, renameRelative, withSelectedJoints } from "../read/action-stats.ts";
import { applyRules } from "../read/apply-rules.ts";
import { knownOf } from "../read/known.ts";
import { readLabels } from "../read/labels.ts";
import { sidecarsOf } from "../read/sidecars.ts";
import type { Content } from "../version/content.ts";
import { renameStats } from "../version/feature-names.ts";
import type { OpenedVersion } from "../version/opened.ts";
import { rulesOf } from "../version/rules.ts";
import type { Score } from "../version/scores.ts";

export interface HashedFile {
  readonly file: RecordedFile;
  readonly sha256: string;
}

/** All that a merge takes of a version, and all that it gives. */
export interface DatasetState {
  readonly content: Content;
  /** By episode id. */
  readonly labels: ReadonlyMap<string, Labels>;
  /** By path. */
  readonly files: ReadonlyMap<string, HashedFile>;
  readonly scores: readonly Score[];
  readonly rules: RuleList;
  readonly known: KnownEpisodes;
  readonly relative: RelativeAction | undefined;
  /** See `Draft.formerStats`. */
  readonly formerStats: readonly (string | undefined)[];
}

async function hashed(file: RecordedFile): Promise<[string, HashedFile]> {
  const sha256 = "sha256" in file ? String(file.sha256) : await fileDigest(file);
  return [file.path, { file, sha256 }];
}

export async function stateOf(version: OpenedVersion): Promise<DatasetState> {
  const [content, labels, { files, scores }, known, { relative }] = await Promise.all([
    version.content(),
    readLabels(version),
    sidecarsOf(version),
    knownOf(version),
    actionStatsOf(version),
  ]);
  return {
    content,
    labels,
    files: new Map(await Promise.all(files.map(hashed))),
    scores,
    rules: rulesOf(version),
    known,
    relative,
    formerStats: [version.stored.columns.stats_json],
  };
}

/** The state as these edits leave it. Its own list of rules stays. */
export async function converted(
  state: DatasetState,
  rules: readonly Rule[],
): Promise<DatasetState> {
  if (rules.length === 0) return state;
  const { content, conversion } = await applyRules(state.content, rules);
  const { renames, selections } = conversion;
  const own = [...state.content.info.features.keys()].map((name) => [name, name] as const);
  const namesNow = new Map(
    [...formerNames(state.rules), ...own].map(([before, then]) => {
      const now = renames.get(then) ?? then;
      return [before, conversion.removed.includes(then) ? undefined : now];
    }),
  );
  const modality = await followedModality(
    [...state.files.values()].map(({ file }) => file),
    namesNow,
    false,
    selections,
  );
  const relative = renameRelative(state.relative, renames);
  return {
    ...state,
    content,
    files: modality ? new Map([...state.files, await hashed(modality)]) : state.files,
    relative: relative && withSelectedJoints(relative, selections),
    formerStats: state.formerStats.map((text) => renameStats(text, renames)),
  };
}
