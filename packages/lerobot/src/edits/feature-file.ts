import { InvalidInputError } from "@reelhouse/io";
import { counted, firstLines, some } from "@reelhouse/io/words";
import { isCount, type WorkOptions } from "@reelhouse/lerobot-folder/model";
import type { EpisodeEntry } from "../layout/episode-entry.ts";
import {
  episodesOfRows,
  type KeyedFile,
  keyNumbers,
  readKeyedFile,
  unknownId,
} from "./keyed-file.ts";

/** A file of values for a version's rows. */
export interface FeatureFile extends KeyedFile {
  /** For each episode, the file's row for each of its frames. */
  readonly rowsOf: readonly Int32Array[];
}

function mismatch(file: string, problems: readonly string[]): InvalidInputError {
  return new InvalidInputError("FEATURE_ROWS_MISMATCH", "the file's rows are not the version's", {
    file,
    details: firstLines(problems),
    hint: "give exactly one row for each frame, or without frame_index one for each episode",
  });
}

function matchRows(file: KeyedFile, episodes: readonly EpisodeEntry[]) {
  const { rows, keys } = file;
  const { numbers, strayIds } = episodesOfRows(
    file,
    episodes.map(({ id }) => id),
  );
  const frames = keys.frame === undefined ? undefined : keyNumbers(file, keys.frame);
  const keyNames = [keys.episode ?? keys.id, keys.frame].filter(Boolean).join(" or ");
  const rowsOf = episodes.map(({ length }) => new Int32Array(length).fill(-1));
  const problems: string[] = [];
  for (let row = 0; row < rows.numRows; row++) {
    const [episode, frame, stray] = [numbers[row], frames ? frames[row] : 0, strayIds.get(row)];
    const own = rowsOf[episode ?? -1];
    const key = () => (frames ? `episode ${episode}, frame ${frame}` : `episode ${episode}`);
    if (stray !== undefined) problems.push(`row ${row + 1}: no episode has ${unknownId(stray)}`);
    else if (!isCount(episode) || !isCount(frame))
      problems.push(`row ${row + 1} has no whole number as ${keyNames}`);
    else if (!own || frame >= own.length)
      problems.push(`row ${row + 1} is for ${key()}, which the version lacks`);
    else if (own[frame] !== -1) problems.push(`row ${row + 1} is the second for ${key()}`);
    else if (frames) own[frame] = row;
    else own.fill(row);
  }
  for (const [episode, own] of rowsOf.entries()) {
    const missing = [...own.keys()].filter((frame) => own[frame] === -1);
    if (missing.length === own.length) problems.push(`episode ${episode} has no row`);
    else if (missing.length > 0)
      problems.push(
        `episode ${episode} lacks ${counted(missing.length, "row")}, for frames ${some(missing)}`,
      );
  }
  if (problems.length > 0) throw mismatch(file.name, problems);
  return rowsOf;
}

/** Reads a file keyed by episode and frame, or by episode alone, and proves that it covers `episodes`. */
export async function readFeatureFile(
  path: string,
  episodes: readonly EpisodeEntry[],
  { signal }: WorkOptions,
): Promise<FeatureFile> {
  const file = await readKeyedFile(path, { signal });
  if (file.keys.episode === undefined && file.keys.id === undefined) {
    const columns = some(file.rows.schema.names.map(String), 20);
    throw new InvalidInputError(
      "FEATURE_FILE_INVALID",
      "the file has no column episode_index or episode_id",
      {
        file: path,
        hint: `add one, and frame_index if the values change within an episode; the columns are ${columns}`,
      },
    );
  }
  return { ...file, rowsOf: matchRows(file, episodes) };
}
