import { ReelhouseError, StorageError } from "@reelhouse/io";
import { counted, some } from "@reelhouse/io/words";

const RESTORE = "restore the file from a copy, or download it again";
const HARMLESS = "nothing to do: an export is written without this fault";

/** Every finding's code, with the way out. `docs/diagnosis.md` explains each. */
export const HINTS = {
  ANNOTATION_UNKNOWN: "add the missing tasks, or rename the column if it does not name tasks",
  CAMERA_WITHOUT_FILES:
    "download or encode the camera's videos, or remove its feature from meta/info.json",
  CAMERA_FILES_AMBIGUOUS:
    "make video_path and the camera's name in meta/info.json fit its videos; if it has none, remove its feature",
  COLUMN_IGNORED: "to keep the column, rename it and declare it in meta/info.json",
  COLUMN_MISSING: "add the column, or remove its feature from meta/info.json",
  COLUMN_SHAPE_MISMATCH: "correct the rows, or the feature's shape in meta/info.json",
  COLUMN_TYPE_MISMATCH: "rewrite the column, or correct the feature's dtype in meta/info.json",
  COLUMN_UNDECLARED: "declare the column in meta/info.json and give it to every file, or remove it",
  COLUMN_ADAPTED: HARMLESS,
  EPISODES_MISSING: "restore the missing files, or correct the totals in meta/info.json",
  EPISODES_TABLE_MISSING: RESTORE,
  EPISODE_EMPTY: HARMLESS,
  EPISODE_ENTRY_INVALID: "correct or remove that entry of the episodes table",
  EPISODE_LENGTH_MISMATCH: "restore the lost rows, or correct the length in the episodes table",
  EPISODE_NOT_LISTED: "restore the episodes table, or remove the episode and correct the totals",
  FILE_DAMAGED: RESTORE,
  FILE_ELSEWHERE: HARMLESS,
  FILE_IS_LFS_POINTER: "run `git lfs pull` in the folder, or download it with `hf download`",
  FILE_LEFT_OUT: "to keep such a file, copy it into the folder under another name",
  FILE_MISSING: RESTORE,
  FILE_UNUSED:
    "if it belongs to the dataset, correct the episodes table or meta/info.json to name it",
  IMAGE_NOT_EMBEDDED: "write the rows again with the images' bytes in them",
  NUMBERING_CHANGED: "use the new numbers with every command; `reelhouse show` lists the episodes",
  PARQUET_NO_FOOTER: "if the recorder is still running, let it finish; else restore the file",
  PATH_OUTSIDE_FOLDER: "make data_path and video_path in meta/info.json relative, without .. parts",
  PATH_TEMPLATE_INVALID: "correct data_path or video_path in meta/info.json",
  RECORDING_UNFINISHED: "append it again when the recorder has finished, or follow it with --watch",
  ROWS_AMBIGUOUS: "remove the rows or the files that do not belong to this recording",
  ROWS_MISSING: RESTORE,
  ROWS_UNUSED: "to keep them, add their episodes to the episodes table and correct the totals",
  SCORES_LEFT_OUT: "score the dataset again, or append the folder that the scores were made for",
  STATS_CONTRADICTED: "compute the statistics again: policies normalise their inputs with them",
  STATS_MISSING: "restore them: an import computes all but the cameras' statistics from the rows",
  TASKS_DISAGREE: "if the episodes table is right, correct the tasks after the import",
  TASKS_TABLE_MISSING: RESTORE,
  TASK_ENTRY_INVALID: "correct or remove that entry of the tasks table",
  TASK_UNKNOWN: "add the task to the tasks table",
  TIMESTAMPS_OFF_FRAMES: "import and export the dataset: the export avoids this where it can",
  TOTALS_WRONG: "if episodes are missing, complete the download; else there is nothing to do",
  VALUES_NOT_FINITE: "delete or correct these episodes before training",
  VALUES_NULL: "delete or correct these episodes before training",
  VIDEO_FRAMES_MISSING: "restore the video, or record the episode again",
  VIDEO_FRAMES_SURPLUS: "look at such an episode to see that it shows the right take",
  VIDEO_SIZE_DIFFERS: "correct the feature's shape in meta/info.json, or replace the video",
  VIDEO_TRUNCATED: RESTORE,
  VIDEO_WINDOW_WRONG: "correct the episode's video columns in the episodes table",
} as const;

export type FindingCode = keyof typeof HINTS;

/** One thing that is wrong with a folder, or worth knowing about it. Plain JSON. */
export interface Finding {
  /** Never changes. */
  readonly code: FindingCode;
  /** An `error` stops an import. Salvage turns each into `repaired` or `dropped`. */
  readonly severity: "error" | "warning" | "repaired" | "dropped";
  readonly message: string;
  /** Relative to the folder. */
  readonly file?: string;
  /** The folder's own number for it. */
  readonly episode?: number;
  readonly hint: string;
  /** What salvage would do about an error. */
  readonly salvage?: string;
}

export interface FindingLocation {
  readonly file?: string | undefined;
  readonly episode?: number | undefined;
}

/** Why a file cannot be read. `cause` completes a sentence that starts with the file. */
export interface Damage {
  readonly code: FindingCode;
  readonly cause: string;
}

/** The damage that a reader's error stands for. A failing disk or network is not damage. */
export function damageOf(error: unknown): Damage {
  if (!(error instanceof ReelhouseError) || error instanceof StorageError) throw error;
  if (error.code === "FILE_IS_LFS_POINTER") {
    return { code: "FILE_IS_LFS_POINTER", cause: "is a Git LFS pointer, not the file itself" };
  }
  if (error.code === "PARQUET_NO_FOOTER") {
    return {
      code: "PARQUET_NO_FOOTER",
      cause: "has no footer: its writing or copying was cut off",
    };
  }
  if (error.code === "LIMIT_EXCEEDED") throw error;
  return { code: "FILE_DAMAGED", cause: `cannot be read: ${error.message}` };
}

/** `episode 3`, `episodes 3, 4`. */
export function episodesNamed(numbers: readonly number[]): string {
  return `episode${numbers.length === 1 ? "" : "s"} ${some(numbers)}`;
}

const LEFT_OUT = "the episode is left out";
const WARNINGS_PER_CODE = 20;

/**
 * Collects findings. A folder is always read as salvage would read it; whether that is then
 * accepted or refused is the caller's choice, so a diagnosis and a salvage cannot disagree.
 */
export class Findings {
  #found: Finding[] = [];
  readonly #warnings = new Map<FindingCode, number>();
  readonly #dropped = new Set<number>();
  readonly #faulty = new Set<number>();

  warn(code: FindingCode, message: string, place: FindingLocation = {}): void {
    const count = (this.#warnings.get(code) ?? 0) + 1;
    this.#warnings.set(code, count);
    if (count <= WARNINGS_PER_CODE) this.#add(code, "warning", message, place);
  }

  /** An error that salvage gets past by doing what `remedy` says. */
  repair(code: FindingCode, message: string, remedy: string, place: FindingLocation = {}): void {
    if (place.episode !== undefined) this.#faulty.add(place.episode);
    this.#add(code, "repaired", message, place, remedy);
  }

  /** An error that costs its episode, or else what `remedy` says. */
  drop(code: FindingCode, message: string, place: FindingLocation, remedy = LEFT_OUT): void {
    if (place.episode !== undefined) this.#dropped.add(place.episode);
    this.#add(code, "dropped", message, place, remedy);
  }

  /** Drops episodes for an error that has been reported once for them all. */
  leaveOut(episodes: readonly number[]): void {
    for (const episode of episodes) this.#dropped.add(episode);
  }

  remove(matches: (finding: Finding) => boolean): void {
    this.#found = this.#found.filter((finding) => !matches(finding));
  }

  /** Gives the matching errors another way out than their code's. */
  advise(matches: (finding: Finding) => boolean, hint: string): void {
    this.#found = this.#found.map((finding) =>
      finding.salvage !== undefined && matches(finding) ? { ...finding, hint } : finding,
    );
  }

  isDropped(episode: number): boolean {
    return this.#dropped.has(episode);
  }

  isSound(episode: number): boolean {
    return !this.#dropped.has(episode) && !this.#faulty.has(episode);
  }

  get hasErrors(): boolean {
    return this.#found.some(({ salvage }) => salvage !== undefined);
  }

  get droppedEpisodes(): number {
    return this.#dropped.size;
  }

  /** Errors first; each kind by episode. With `salvaged`, errors say what was done about them. */
  list(salvaged: boolean): Finding[] {
    const found = this.#found.flatMap((finding): Finding[] => {
      const { salvage, ...rest } = finding;
      if (salvage === undefined) return [finding];
      const lost = finding.episode !== undefined && this.isDropped(finding.episode);
      if (!salvaged) return [{ ...rest, severity: "error", salvage: lost ? LEFT_OUT : salvage }];
      if (lost && finding.severity === "repaired") return [];
      return [{ ...rest, message: `${finding.message}; ${salvage}` }];
    });
    const rank = ({ severity }: Finding) => (severity === "warning" ? 1 : 0);
    found.sort((a, b) => rank(a) - rank(b) || (a.episode ?? -1) - (b.episode ?? -1));
    for (const [code, count] of this.#warnings) {
      if (count <= WARNINGS_PER_CODE) continue;
      const message = `${counted(count - WARNINGS_PER_CODE, "more warning")} of this kind`;
      found.push({ code, severity: "warning", message, hint: HINTS[code] });
    }
    return found;
  }

  #add(
    code: FindingCode,
    severity: Finding["severity"],
    message: string,
    { file, episode }: FindingLocation,
    salvage?: string,
  ): void {
    this.#found.push({
      code,
      severity,
      message,
      ...(file !== undefined && { file }),
      ...(episode !== undefined && { episode }),
      hint: HINTS[code],
      ...(salvage !== undefined && { salvage }),
    });
  }
}
