import { ReelhouseError, StorageError } from "@reelhouse/io";
import { isUnfinishedScore, ScoreFile } from "@reelhouse/lerobot-folder";
import type { RecordedFile, Warning } from "@reelhouse/lerobot-folder/model";
import { RELATIVE_STATS_PATH } from "@reelhouse/lerobot-folder/model";
import type { StoredFile } from "@reelhouse/table-core/versions";
import { numbered } from "../version/content.ts";
import { OpenedVersion } from "../version/opened.ts";
import { type Score, sourceOfRecorded } from "../version/scores.ts";
import { storedScores } from "./scores.ts";

/** What a version holds beside its rows. */
export interface Sidecars {
  readonly files: readonly RecordedFile[];
  /** The paths of stored files that are not among `files`: they are scores, or no longer true. */
  readonly hidden: readonly string[];
  readonly scores: readonly Score[];
  readonly warnings: readonly Warning[];
}

async function storedFiles({ stored }: OpenedVersion): Promise<StoredFile[]> {
  const files: StoredFile[] = [];
  for await (const file of stored.files()) files.push(file);
  return files;
}

/** The first version that took this file from a folder, and so had that folder's numbering. */
async function importOf({ dataset }: OpenedVersion, { path, sha256 }: StoredFile) {
  const imports = (await dataset.versions())
    .filter(
      ({ operation, parentId }) => operation === "import" || (operation === "append" && !parentId),
    )
    .reverse();
  for (const version of imports) {
    const opened = await OpenedVersion.open(dataset, version);
    const files = await storedFiles(opened);
    if (files.some((file) => file.path === path && file.sha256 === sha256)) return opened;
  }
  return undefined;
}

/** A score file's rows by the episodes of its import, if it is certain that it numbers those. */
async function scoreOfImport(file: ScoreFile, imported: OpenedVersion): Promise<Score | undefined> {
  const { info } = imported;
  // A file for fewer frames may have come with the second of several folders.
  if ((file.totals?.totalFrames ?? file.rowCount) !== info.totalFrames) return undefined;
  const episodes = numbered(await imported.entries()).map((entry) => {
    return { ...entry, number: entry.episode, firstIndex: entry.firstRow };
  });
  const score = await file.attach(episodes, info).catch((error: unknown) => {
    if (error instanceof ReelhouseError && !(error instanceof StorageError)) return error.message;
    throw error;
  });
  if (typeof score === "string") return undefined;
  const sources = [sourceOfRecorded(score, episodes, (number) => episodes[number])];
  return { path: score.path, schema: score.schema, sources };
}

async function haveSameRows(a: OpenedVersion, b: OpenedVersion | undefined): Promise<boolean> {
  const hashesOf = async (version?: OpenedVersion) => version?.entryTexts(["content_hash"]);
  return `${await hashesOf(a)}` === `${await hashesOf(b)}`;
}

/** Of a version from before the scores table, whose edits left every file as it was imported. */
async function sidecarsAmongFiles(version: OpenedVersion): Promise<Sidecars> {
  const [files, hidden]: [RecordedFile[], string[]] = [[], []];
  const [scores, warnings]: [Score[], Warning[]] = [[], []];
  for (const file of await storedFiles(version)) {
    const { path } = file;
    const scoreFile = await ScoreFile.open(file);
    const isStale =
      path === RELATIVE_STATS_PATH && !(await haveSameRows(version, await importOf(version, file)));
    if (scoreFile || isStale || isUnfinishedScore(path)) hidden.push(path);
    else files.push(file);
    if (!scoreFile) continue;
    const imported = await importOf(version, file);
    const score = imported && (await scoreOfImport(scoreFile, imported));
    if (score) scores.push(score);
    else {
      warnings.push({
        code: "SCORES_LEFT_OUT",
        message: `left out ${path}: nothing in ${version.ref} tells which episodes it is of`,
        file: path,
        hint: "append the folder that the scores were made for",
      });
    }
  }
  return { files, hidden, scores, warnings };
}

export async function sidecarsOf(version: OpenedVersion): Promise<Sidecars> {
  if (!version.extra.scores) return sidecarsAmongFiles(version);
  const [files, scores] = await Promise.all([storedFiles(version), storedScores(version)]);
  return { files, hidden: [], scores, warnings: [] };
}

/** As `sidecarsOf`, but quick for a version that has none. */
export async function scoresOf(version: OpenedVersion): Promise<readonly Score[]> {
  return version.extra.scores ? storedScores(version) : (await sidecarsOf(version)).scores;
}
