import type { Content } from "../draft/content.ts";
import { removeFeatures } from "../draft/features.ts";
import { subset } from "../draft/subset.ts";
import { selectEpisodes } from "../edits/selection.ts";
import { defaultCacheFolder } from "../export/link-cache.ts";
import type { ExportReport } from "../export/options.ts";
import { writeFolder } from "../export/write-folder.ts";
import { episodesNamed } from "../folder/findings.ts";
import type { OpenedVersion } from "../history/opened.ts";
import { cameraKeys } from "../layout/slots.ts";
import type { ExportOptions, Warning } from "../options.ts";
import { recordingOf } from "./recording.ts";
import { isLocal, locateVideos } from "./video-files.ts";

/** LeRobot needs a picture from every camera for every row. */
function incompleteCameras({ info, episodes }: Content, numbers: readonly number[]) {
  return cameraKeys(info).flatMap((camera) => {
    const lacking = numbers.filter((_, at) => !episodes[at]?.pictures.has(camera));
    const warning: Warning = {
      code: "CAMERA_LEFT_OUT",
      message: `left out ${camera}, which has no pictures of ${episodesNamed(lacking)}`,
      hint: "to keep it, export the other episodes with --episodes, or use `reelhouse replace-video`",
    };
    return lacking.length > 0 ? [{ camera, warning }] : [];
  });
}

export async function exportVersion(
  version: OpenedVersion,
  folder: string,
  options: ExportOptions,
): Promise<ExportReport> {
  const { dataset, stored, info } = version;
  const numbers = await selectEpisodes(version, options);
  const whole = numbers.length === info.totalEpisodes;
  const selected = whole ? await version.content() : await subset(await version.content(), numbers);
  const incomplete = incompleteCameras(selected, numbers);
  const content = removeFeatures(
    selected,
    incomplete.map(({ camera }) => camera),
  );

  const { recording, videos } = await recordingOf(version, content);
  await locateVideos(dataset, videos, options.link === true);
  const cache = isLocal(dataset) ? undefined : defaultCacheFolder();
  const renames = version.extra.renamed_features;
  const origin = {
    dataset: dataset.name,
    version_id: stored.id,
    version_sequence: stored.sequence,
    ...(!whole && { episodes: numbers }),
    ...(renames.length > 0 && { renamed_features: Object.fromEntries(renames) }),
  };
  const report = await writeFolder(recording, folder, { ...options, origin, cache });
  return { ...report, warnings: [...incomplete.map(({ warning }) => warning), ...report.warnings] };
}
