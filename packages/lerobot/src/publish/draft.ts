import type { Warning } from "@reelhouse/lerobot-folder/model";
import type { ActionStats } from "@reelhouse/lerobot-folder/stats";
import type { FilesChange, Segment } from "@reelhouse/table-core/versions";
import type { ColumnMap } from "../layout/column-map.ts";
import type { ExtraMetadata } from "../layout/extra-metadata.ts";
import type { KnownEpisodes } from "../layout/identity/known.ts";
import type { LabelPatch } from "../layout/labels.ts";
import { type RuleBody, type RuleList, withRules } from "../layout/rules.ts";
import type { LateDetails } from "../read/late-details.ts";
import type { Content, Episode } from "../version/content.ts";
import type { OpenedVersion } from "../version/opened.ts";
import type { TouchedEpisode } from "../version/outcome.ts";
import { rulesOf } from "../version/rules.ts";
import type { Score } from "../version/scores.ts";

/** What a version hands down to the next, beside its content. */
export interface Lineage {
  readonly columns: Readonly<Record<keyof ExtraMetadata["columns"], ColumnMap>>;
  /** Columns of the frames table whose values are hidden, and which no feature may take. */
  readonly retired: readonly string[];
  /** The edits that also hold for what is appended. */
  readonly rules: RuleList;
}

export function lineageOf(version: OpenedVersion | undefined): Lineage {
  const columns = (table: keyof Lineage["columns"]) => version?.columns(table) ?? new Map();
  return {
    columns: {
      frames: columns("frames"),
      episodes: columns("episodes"),
      tasks: columns("tasks"),
      subtasks: columns("subtasks"),
      scores: columns("scores"),
    },
    retired: version?.extra.retired_columns ?? [],
    rules: rulesOf(version),
  };
}

/** What a version will hold, as data. It has passed its checks, and nothing of it is written yet. */
export interface Draft extends Content {
  /** What the log says of it. */
  readonly change: string;
  /**
   * A version of the same dataset whose episodes all come first, unchanged and unread. Its frames
   * are the parent's, unless `segments` says otherwise.
   */
  readonly base?: {
    readonly version: OpenedVersion;
    readonly segments?: readonly Segment[];
    /** By episode number. Only the files of the episodes table that have these are written again. */
    readonly labels?: ReadonlyMap<number, LabelPatch>;
    /** The same for what episodes lacked when they were appended. */
    readonly lateDetails?: ReadonlyMap<number, LateDetails>;
  };
  /** The episodes after those of `base`. */
  readonly episodes: readonly Episode[];
  readonly lineage: Lineage;
  readonly files: FilesChange;
  readonly scores: readonly Score[];
  /** Of the statistics that the version will have. */
  readonly actionStats: ActionStats;
  /** As it was before. Writing adds the episodes, and counts those that have gone as deleted. */
  readonly known: KnownEpisodes;
  /** Texts to keep exactly. Without them, the JSON is made from `info` and the rows. */
  readonly infoText?: string | undefined;
  readonly statsText?: string | undefined;
  /** Earlier `stats.json` texts, for the cameras of which no episode has statistics. */
  readonly formerStats?: readonly (string | undefined)[];
  readonly sourceRevision?: string | undefined;
  readonly findings?: ExtraMetadata["findings"];
  readonly warnings?: readonly Warning[];
  /** What a dry run lists, where comparing the episodes with the parent's would not tell. */
  readonly touched?: () => TouchedEpisode[] | Promise<TouchedEpisode[]>;
  /** Of what could not follow the rows from the version before. */
  readonly followWarnings?: readonly Warning[];
}

/** The draft, with these rules after its own. */
export function adopting<D extends Pick<Draft, "lineage">>(draft: D, ...rules: RuleBody[]): D {
  return {
    ...draft,
    lineage: { ...draft.lineage, rules: withRules(draft.lineage.rules, ...rules) },
  };
}
