import { addTo } from "@reelhouse/io";
import { counted, some } from "@reelhouse/io/words";
import type { RecordedFile } from "../model/recording.ts";
import { staysInside } from "../model/templates.ts";
import type { Folder } from "./folder.ts";
import { DATASET_FILE } from "./listing.ts";
import { isUnfinishedScore } from "./scores.ts";

const LITTER =
  /(^|\/)(\._[^/]*|\.DS_Store|Thumbs\.db|ehthumbs\.db|desktop\.ini|Icon\r|[^/]*:Zone\.Identifier|\.nfs[0-9a-f]{8,})$|(^|\/)(__MACOSX|\.Spotlight-V100|\.Trashes|\.Trash-\d+|\.fseventsd|\.AppleDouble|@eaDir|\$RECYCLE\.BIN)\//i;
const TOOL_STATE = /(^|\/)\.(git|cache)(\/|$)/;
const STAGING =
  /^images\/.+\/episode[-_]\d+\/frame[-_]\d+\.\w+$|^tmp\w{8}\/|^tmp[^/]*\/[^/]*\.mp4$/;

/** What operating systems and file servers leave in folders. */
export function isLitter(path: string): boolean {
  return LITTER.test(path);
}

function reasonToLeaveOut(folder: Folder, path: string): string | undefined {
  if (TOOL_STATE.test(path)) return "in .git or .cache";
  if (isLitter(path)) return "of operating-system litter";
  if (isUnfinishedScore(path)) return "of an unfinished scoring run";
  if (STAGING.test(path)) return "staged by the recorder";
  if (folder.outside.has(path)) return "behind a symbolic link out of the folder";
  return staysInside(path) ? undefined : "with a name that could lead out of a folder";
}

/** What an export writes itself in either format, and the folders that hold it. */
const OWN =
  /^meta$|^(data|videos|meta\/(episodes|(info|stats|reelhouse)\.json|(episodes|episodes_stats|tasks)\.jsonl|(sub)?tasks\.parquet))(\/|$)/i;

/** Why a file at this path would not last through an export and an import, if it would not. */
export function whyNoOtherFile(path: string): string | undefined {
  const parts = path.split("/");
  if (!staysInside(path) || /[\\\p{Cc}\p{Cs}]/u.test(path)) {
    return "give a path inside the dataset's folder, with / between its parts";
  }
  if (parts.some((part) => new TextEncoder().encode(part).length > 255)) {
    return "a name may have 255 bytes";
  }
  if (OWN.test(path)) {
    return "an export writes that itself; `reelhouse set`, `feature`, `task` and `stats` edit what it holds";
  }
  const isLeftOut = [TOOL_STATE, LITTER, STAGING].some((pattern) => pattern.test(path));
  return isLeftOut || isUnfinishedScore(path)
    ? "an import takes that for a temporary file, and leaves it out; choose another name"
    : undefined;
}

/** The files that the recording does not hold in another form, but for those not worth keeping. */
export function otherFiles(folder: Folder): RecordedFile[] {
  const kept: RecordedFile[] = [];
  const leftOut = new Map<string, string[]>();
  for (const [path, size] of folder.files) {
    if (folder.used.has(path)) continue;
    const reason = reasonToLeaveOut(folder, path);
    if (reason) addTo(leftOut, reason, path);
    else if (DATASET_FILE.test(path)) {
      const harm = path.endsWith(".parquet") ? "; LeRobot would read its rows" : "";
      const message = `no episode uses ${path}, so it is left out${harm}`;
      folder.findings.warn("FILE_UNUSED", message, { file: path });
    } else kept.push({ path, size, open: () => folder.open(path) });
  }
  for (const [reason, paths] of leftOut) {
    const message = `left out ${counted(paths.length, "file")} ${reason}: ${some(paths, 3)}`;
    folder.findings.warn("FILE_LEFT_OUT", message);
  }
  return kept;
}
