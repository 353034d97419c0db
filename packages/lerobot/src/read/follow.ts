import {
  followedModality,
  RELATIVE_STATS_PATH,
  type Selections,
} from "@reelhouse/lerobot-folder/model";
import type { FilesChange } from "@reelhouse/table-core/versions";
import { formerNames } from "../layout/rules.ts";
import type { Content } from "../version/content.ts";
import type { Renames } from "../version/features.ts";
import type { OpenedVersion } from "../version/opened.ts";
import { rulesOf } from "../version/rules.ts";
import { followActionStats } from "./action-stats.ts";
import { sidecarsOf } from "./sidecars.ts";

/** Whether `content` has the episodes of `version`, with the same values of every float feature. */
async function keepsMotion(version: OpenedVersion, content: Content, renames: Renames) {
  const [before, { info, episodes }] = [(await version.content()).episodes, content];
  const floats = [...version.info.features]
    .filter(([name, { dtype }]) => /^(float|double)/.test(dtype) || name === "action")
    .map(([name]) => renames.get(name) ?? name);
  return (
    before.length === episodes.length &&
    floats.every((name) => info.features.has(name)) &&
    episodes.every(({ resized, patches }) => !resized && !floats.some((name) => patches?.has(name)))
  );
}

/** The present name of each feature that `version` has or has renamed; none for one that is gone. */
function namesNow(version: OpenedVersion, content: Content, renames: Renames) {
  const own = [...version.info.features.keys()].map((name) => [name, name] as const);
  return new Map(
    [...formerNames(rulesOf(version)), ...own].map(([before, then]) => {
      const now = renames.get(then) ?? then;
      return [before, content.info.features.has(now) ? now : undefined];
    }),
  );
}

/** All that refers to the rows of `version`, as it is for `content`: the version after an edit. */
export async function followEdit(
  version: OpenedVersion,
  content: Content,
  renames: Renames = new Map(),
  selections?: Selections,
) {
  const sidecars = await sidecarsOf(version);
  const modality = await followedModality(
    sidecars.files,
    namesNow(version, content, renames),
    false,
    selections,
  );
  const stale = (await keepsMotion(version, content, renames)) ? [] : [RELATIVE_STATS_PATH];
  const kept = sidecars.files.filter(({ path }) => !stale.includes(path));
  const filesChange: FilesChange = {
    from: version.stored,
    without: [...sidecars.hidden, ...stale],
    files: modality && [modality],
  };
  return {
    files: kept.map((file) => (file.path === modality?.path ? modality : file)),
    filesChange,
    scores: sidecars.scores,
    warnings: sidecars.warnings,
  };
}

/** As `followEdit`, for an edit whose statistics are computed afresh. */
export async function followWithStats(
  version: OpenedVersion,
  content: Content,
  renames: Renames = new Map(),
  selections?: Selections,
) {
  const { relative, warnings } = await followActionStats(version, content, renames, selections);
  const followed = await followEdit(version, content, renames, selections);
  return { ...followed, relative, warnings: [...followed.warnings, ...warnings] };
}
