import { groupBy } from "@reelhouse/io";
import { dimensionNames, type Info, STANDARD_FEATURES } from "@reelhouse/lerobot-folder/model";
import { numericKeys } from "../layout/episode-schema.ts";
import { isMotion } from "../layout/identity/form.ts";

/** One dimension of a numeric feature. */
export interface Channel {
  readonly feature: string;
  readonly dimension: number;
  /** From `info.json`. */
  readonly name: string | undefined;
  readonly isAction: boolean;
  /** Its name says that it is a speed or a step, which means motion even while it is constant. */
  readonly isRate: boolean;
  /** By its name, or without a telling one by its place: an object may stop it short. */
  readonly grips: boolean;
  /** One of three or more that grip. */
  readonly isFinger: boolean;
  /** Of a state: the position among the channels of the action that may be its command. */
  readonly command: number | undefined;
}

/** More values than this are a point cloud or a picture, not a robot's joints. */
const MOST_DIMENSIONS = 512;
const RATE = /(^|[^a-z])(q?vel(ocity|ocities)?|speed|twist|delta|[dvw][xyz])($|[^a-z])/i;
const GRIPPER = /grip|finger|thumb|pinky|hand|jaw|claw/i;
const NUMBERED = /^[a-z_]*\d+$/i;

const widthOf = (info: Info, feature: string) =>
  (info.features.get(feature)?.shape ?? []).reduce((size, side) => size * side, 1);

/** The numeric features that LeRobot itself does not add. */
export const ownNumericKeys = (info: Info) =>
  numericKeys(info).filter((name) => !STANDARD_FEATURES.has(name));

/** The actions and states. */
export const motionKeys = (info: Info) =>
  ownNumericKeys(info).filter(
    (name) => (isMotion(name) || name === "base_action") && widthOf(info, name) <= MOST_DIMENSIONS,
  );

/** `action.arm` commands `observation.state.arm` and `state.arm`. */
const partOf = (feature: string) => feature.replace(/^(observation\.)?(action|state)s?/, "");

export function channelsOf(info: Info, features: readonly string[]): Channel[] {
  const channels = features.flatMap((feature) => {
    const [width, names] = [widthOf(info, feature), dimensionNames(info.features.get(feature))];
    return Array.from({ length: width }, (_, dimension) => {
      const name = names.length === width ? names[dimension] : undefined;
      const words = `${feature} ${name ?? ""}`;
      const endsAnArm = [width, width / 2].includes(dimension + 1);
      return {
        feature,
        dimension,
        name,
        isAction: /(^|_)actions?(\.|$)/.test(feature),
        isRate: RATE.test(words),
        grips: GRIPPER.test(words) || (endsAnArm && NUMBERED.test(name ?? "0")),
      };
    });
  });
  const actions = [...channels.entries()].filter(([, { isAction }]) => isAction);
  const commandOf = ({ feature, dimension, name }: (typeof channels)[number]) => {
    const own = actions.filter(([, action]) => partOf(action.feature) === partOf(feature));
    const named = own.filter(([, action]) => name !== undefined && action.name === name);
    const [found] = named.length === 1 ? named : own.filter(([, a]) => a.dimension === dimension);
    return found?.[0];
  };
  const grippers = groupBy(
    channels.filter(({ grips }) => grips),
    ({ feature }) => feature,
  );
  return channels.map((one) => ({
    ...one,
    isFinger: one.grips && (grippers.get(one.feature)?.length ?? 0) >= 3,
    command: one.isAction ? undefined : commandOf(one),
  }));
}

/** Such as `action[5] (gripper)`. */
export function channelName({ feature, dimension, name }: Channel): string {
  return `${feature}[${dimension}]${name === undefined ? "" : ` (${name})`}`;
}

/** For each channel, `combine` of the values of its feature's channels. */
export function byFeature(
  channels: readonly Channel[],
  values: readonly number[],
  combine: (values: number[]) => number,
): number[] {
  const combined = new Map<string, number>();
  return channels.map(({ feature }) => {
    const own = () => values.filter((_, at) => channels[at]?.feature === feature);
    const value = combined.get(feature) ?? combine(own());
    combined.set(feature, value);
    return value;
  });
}
