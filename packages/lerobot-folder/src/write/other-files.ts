import { forEachConcurrently } from "@reelhouse/io";
import { followedModality } from "../model/gr00t.ts";
import type { Recording } from "../model/recording.ts";
import { formatPath } from "../model/templates.ts";
import { cardWithInfo } from "./card.ts";
import { infoText } from "./info.ts";
import type { Output } from "./output.ts";

export const ORIGIN_FILE = "meta/reelhouse.json";
/** LeRobot reads whatever it finds in these. */
export const OWN_FOLDERS = /^(data|videos|meta)\//;
/** LeRobot would read any such file as rows of the dataset: 0.3.3 takes all of `data/` for Parquet. */
const READ_AS_ROWS = { v3: /^(data|meta\/episodes)\/.*\.parquet$/, v2: /^data\// };
const FILES_AT_ONCE = 8;

/** Copies the files that are none of LeRobot's own. Call it once those are written. */
export async function writeOtherFiles(recording: Recording, output: Output): Promise<void> {
  const readAsRows = READ_AS_ROWS[output.info.codebaseVersion === "v3.0" ? "v3" : "v2"];
  // In lower case, since some file systems take `Info.json` for `info.json`.
  const taken = new Set([...output.paths].map((path) => path.toLowerCase()));
  const files = recording.files.filter((file) => {
    const path = formatPath("{path}", { path: file.path });
    if (!taken.has(path.toLowerCase()) && !readAsRows.test(path)) return true;
    if (path === ORIGIN_FILE) return false;
    const message = `left out ${path}, which would replace or add to the dataset's own files`;
    output.warn("FILE_LEFT_OUT", message, "it stays in the stored version", path);
    return false;
  });
  const features = new Map([...output.info.features.keys()].map((name) => [name, name]));
  const updated = [
    await followedModality(files, features, true),
    await cardWithInfo(files, infoText(recording, output.info)),
  ];
  await forEachConcurrently(files, FILES_AT_ONCE, (file) =>
    output.copy(file.path, updated.find((one) => one?.path === file.path) ?? file),
  );
}
