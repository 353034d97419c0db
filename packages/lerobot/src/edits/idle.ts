import type { RowRange } from "@reelhouse/arrow";
import { InvalidInputError } from "@reelhouse/io";
import { some } from "@reelhouse/io/words";
import { channelsOf, motionKeys, ownNumericKeys } from "../audit/channels.ts";
import { motionOf } from "../audit/idle.ts";
import { signalsOf } from "../audit/signals.ts";
import type { IdleOptions } from "../options.ts";
import { readValues } from "../read/rows.ts";
import { type Content, type Episode, numbered } from "../version/content.ts";

const USUAL_FEATURES = ["observation.state", "action"];

function watchedFeatures(
  { info }: Content,
  named: readonly string[] | undefined,
): readonly string[] {
  const numeric = ownNumericKeys(info);
  const features = named ? [...new Set(named)] : motionKeys(info);
  const unknown = features.filter((name) => !numeric.includes(name));
  if (features.length > 0 && unknown.length === 0) return features;
  const message = `there is no numeric feature ${some(unknown.length > 0 ? unknown : USUAL_FEATURES)} to find motion in`;
  throw new InvalidInputError("FEATURE_NOT_FOUND", message, {
    hint: `name one with --feature: ${some(numeric, 20) || "this version has none"}`,
  });
}

/** Each episode's rows from just before its first motion to just after its last; none if it is still. */
export async function motionRanges(
  content: Content,
  episodes: readonly Episode[],
  { features, threshold, margin = 0 }: IdleOptions,
): Promise<(RowRange | undefined)[]> {
  const isShare = threshold === undefined || (threshold >= 0 && threshold < 1);
  if (!isShare || !Number.isInteger(margin) || margin < 0) {
    throw new InvalidInputError("OPTION_INVALID", "the threshold or the margin is out of range", {
      hint: "the threshold is a share from 0 to below 1, and the margin a count of frames",
    });
  }
  const watched = watchedFeatures(content, features);
  const channels = channelsOf(content.info, watched);
  const found: (RowRange | undefined)[] = [];
  for await (const [{ length }, values] of readValues(content, numbered(episodes), watched)) {
    const signals = signalsOf(channels, values, length);
    const motion = motionOf(channels, signals, content.info.fps, threshold);
    found.push(
      motion && {
        start: Math.max(0, motion.start - margin),
        end: Math.min(length, motion.end + margin),
      },
    );
  }
  return found;
}
