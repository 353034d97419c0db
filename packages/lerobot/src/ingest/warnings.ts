import { counted, some } from "@reelhouse/io/words";
import type { Info, Recording, RelativeAction, Warning } from "@reelhouse/lerobot-folder/model";
import { featuresOnlyIn } from "../layout/compatibility.ts";
import { kindReplaced, unexplainedReplaced } from "../read/action-stats.ts";
import type { HashedRecording } from "./hashed-recording.ts";

/** The sources' findings, which name their source if there are several, and a word on repeats. */
export function sourceWarnings(recordings: readonly HashedRecording[], repeats: number): Warning[] {
  const findings = recordings.flatMap(({ source: { findings, recording } }) =>
    findings.map((found) =>
      recordings.length > 1 ? { ...found, message: `${recording.name}: ${found.message}` } : found,
    ),
  );
  const message = `left out ${counted(repeats, "episode")} that an earlier folder has too`;
  return repeats > 0 ? [...findings, { code: "REPEATS_LEFT_OUT", message }] : findings;
}

/** What the user should know of the recordings' statistics, when those of this kind replace them. */
export function statsWarnings(
  recordings: Iterable<HashedRecording>,
  relative: RelativeAction | undefined,
): Warning[] {
  return [...recordings].flatMap(({ actionStats, recording }) => {
    const differs =
      actionStats.relative && kindReplaced(actionStats.relative, relative, recording.name);
    return [...unexplainedReplaced(actionStats, recording.name), ...(differs ?? [])];
  });
}

/** How `theirs` differs from the dataset or folder `name`, whose episodes it may still follow. */
export function featureWarnings(info: Info, name: string, theirs: Recording): Warning[] {
  const [added, lacking] = [featuresOnlyIn(theirs.info, info), featuresOnlyIn(info, theirs.info)];
  const hint =
    "LeRobot cannot train on nulls: run `reelhouse feature add --replace` with values for every episode, or `feature remove`, or export --without the feature";
  const { robotType } = theirs.info;
  const found = [
    added.length > 0 && {
      code: "FEATURE_ADDED",
      message: `${theirs.name} adds ${some(added)}, which the earlier episodes have as null`,
      hint,
    },
    lacking.length > 0 && {
      code: "FEATURE_LACKING",
      message: `${theirs.name} lacks ${some(lacking)}, which its episodes get as null`,
      hint,
    },
    robotType !== null &&
      robotType !== info.robotType && {
        code: "ROBOT_TYPE_DIFFERS",
        message: `${theirs.name} is of the robot ${robotType}, and ${name} of ${info.robotType}`,
        hint: "if that is a mistake, `reelhouse revert` the version before",
      },
  ];
  return found.filter((warning) => warning !== false);
}
