import type { RowRange } from "@reelhouse/arrow";
import { runsOf } from "@reelhouse/io";
import { type Info, isDepth, type Warning } from "@reelhouse/lerobot-folder/model";
import { cameraKeys } from "../layout/slots.ts";
import { type CameraMeasures, LEAST_STILL, spanOf } from "./camera-probes.ts";
import { movingFrames, overlapOf } from "./idle.ts";
import { type Case, secondsText } from "./population.ts";
import { extremes, FEWEST_PEERS, framesIn, median, quantile, sorted } from "./robust.ts";

/** A frame is dark below this share of its camera's usual brightness, unless it is still this bright. */
const DARK_SHARE = 0.3;
const BRIGHT_ENOUGH = 0.16;
/** And always below this. */
const BLACK = 0.03;
/** A camera that stands still in most episodes is frozen in one where it does so many times as long. */
const STILL_FACTOR = 3;
const THROUGHOUT = 0.9;
/** A camera that works in this share of the episodes is judged by those. */
const WORKING_SHARE = 0.15;

interface Filmed {
  readonly one: Case;
  readonly seen: CameraMeasures;
}

const percent = (share: number) => `${Math.round(100 * share)}%`;

function judgeDarkness(filmed: readonly Filmed[], feature: string, fps: number): Warning[] {
  const lit = filmed.filter(({ seen }) => seen.brightness.length > 0);
  const brightest = lit.map(({ seen }) => extremes(seen.brightness.map(([, level]) => level)).high);
  const usual = quantile(brightest, 1 - WORKING_SHARE);
  for (const { one, seen } of lit) {
    const levels = seen.brightness.map(([, level]) => level);
    one.measures.brightness = Math.min(one.measures.brightness ?? 1, ...levels);
  }
  if (lit.length >= FEWEST_PEERS && extremes(brightest).high < BLACK) {
    const message = `${feature} is black in every episode, so none is flagged for it`;
    return [{ code: "CAMERA_ALWAYS_DARK", message, hint: "`reelhouse feature remove` drops it" }];
  }
  const limit = Math.max(BLACK, Math.min(BRIGHT_ENOUGH, DARK_SHARE * usual));
  for (const { one, seen } of lit) {
    for (const run of runsOf(seen.brightness, ([, a], [, b]) => a < limit === b < limit)) {
      const [frames, level] = [spanOf(run.map(([row]) => row)), run[0][1]];
      // A hand may cover a camera for a moment.
      const least = Math.min(one.length, framesIn(0.5, fps, 2));
      if (level >= limit || frames.end - frames.start < least) continue;
      const usually = usual < limit ? "" : `, where ${percent(usual)} is usual`;
      const reason = `${feature} is dark: its brightness is ${percent(level)}${usually}`;
      one.findings.push({ code: "CAMERA_DARK", reason, feature, ...frames });
    }
  }
  return [];
}

function judgeFreezing(filmed: readonly Filmed[], feature: string, fps: number): Warning[] {
  // A still scene with a still robot is not frozen.
  const missed = ({ motion }: Case, run: RowRange) => movingFrames(motion.still, run);
  const shareOf = (one: Case, run: RowRange) =>
    missed(one, run) / Math.max(1, missed(one, { start: 0, end: one.length }));
  const lit = filmed.map(({ one, seen }) => {
    const dark = one.findings.filter((found) => found.feature === feature);
    const isLit = (run: RowRange) =>
      dark.every((found) => overlapOf(found, run) <= (run.end - run.start) / 2);
    return { one, runs: seen.still.filter(isLit) };
  });
  const shares = sorted(
    lit.map(({ one, runs }) => Math.max(0, ...runs.map((run) => shareOf(one, run)))),
  );
  // A camera may well see nothing move in many episodes, but it then still shows its noise.
  const [usual, working] =
    filmed.length < FEWEST_PEERS
      ? [0, 0]
      : [median(shares), shares[Math.floor(WORKING_SHARE * shares.length)] ?? 0];
  let flagged = 0;
  for (const { one, runs } of lit) {
    for (const { isExact, ...run } of runs) {
      const standard = isExact ? working : usual;
      if (standard > THROUGHOUT || missed(one, run) < framesIn(LEAST_STILL, fps, 4)) continue;
      if (shareOf(one, run) < Math.min(THROUGHOUT, STILL_FACTOR * standard)) continue;
      const reason = `${feature} shows one picture for ${secondsText(run.end - run.start, fps)} while the robot moves`;
      one.findings.push({ code: "CAMERA_FROZEN", reason, feature, ...run });
      flagged++;
    }
  }
  if (flagged > 0 || usual <= THROUGHOUT) return [];
  const message = `${feature} shows one picture throughout most episodes, so none is flagged for it`;
  return [{ code: "CAMERA_ALWAYS_STILL", message, hint: "see whether it faces the robot" }];
}

/** Returns what is wrong with a camera throughout the dataset, and so marks no episode. */
export function judgeCameras(cases: readonly Case[], info: Info): Warning[] {
  return cameraKeys(info).flatMap((feature) => {
    const filmed = cases.flatMap((one) => {
      const seen = one.cameras.get(feature);
      if (seen?.fault === undefined) return seen ? [{ one, seen }] : [];
      const reason = `${feature} is damaged: ${seen.fault}`;
      one.findings.push({ code: "CAMERA_UNDECODABLE", reason, feature, start: 0, end: one.length });
      return [];
    });
    // In a depth map, dark is near.
    const dark = isDepth(info.features.get(feature))
      ? []
      : judgeDarkness(filmed, feature, info.fps);
    return dark.length > 0 ? dark : judgeFreezing(filmed, feature, info.fps);
  });
}
