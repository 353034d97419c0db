import { formatJson } from "@reelhouse/lerobot-folder/model";
import type { OpenedVersion } from "../version/opened.ts";

/** A key of a feature's entry in `info.json`, with null where a version lacks it. */
export interface PropertyChange {
  /** Such as `dtype`, `shape`, `names` or `info.video.codec`. */
  readonly key: string;
  readonly before: unknown;
  readonly after: unknown;
}

/** What differs in a feature that both versions have. */
export interface FeatureChange {
  /** Its name in the later version. */
  readonly name: string;
  readonly properties: readonly PropertyChange[];
  /** The episodes in which it has other values or video, by their numbers in the later version. */
  readonly episodes: readonly number[];
}

/** The entry's keys and those of its `info`, each with its value as JSON. */
function propertiesOf({ info }: OpenedVersion, name: string): Map<string, string> {
  const entries = [...(info.features.get(name)?.json ?? [])].flatMap(([key, value]) =>
    value instanceof Map && key !== "names"
      ? [...value].map(([inner, held]) => [`${key}.${inner}`, held] as const)
      : [[key, value] as const],
  );
  // LeRobot writes a rate as 30 or as 30.0.
  const plain = (json: string) => json.replace(/^(\d+)\.0$/, "$1");
  return new Map(entries.map(([key, value]) => [key, plain(formatJson(value))]));
}

/** JSON has no NaN, which Python writes. */
const parsed = (json: string): unknown =>
  /^-?(NaN|Infinity)$/.test(json) ? json : JSON.parse(json);

export function changedProperties(
  from: OpenedVersion,
  to: OpenedVersion,
  name: string,
  formerName = name,
): PropertyChange[] {
  const [before, after] = [propertiesOf(from, formerName), propertiesOf(to, name)];
  return [...new Set([...before.keys(), ...after.keys()])].flatMap((key) => {
    const [was, is] = [before.get(key) ?? "null", after.get(key) ?? "null"];
    return was === is ? [] : [{ key, before: parsed(was), after: parsed(is) }];
  });
}
