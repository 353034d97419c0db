import { addTo } from "@reelhouse/io";
import type { Feature } from "./info.ts";
import { isJsonArray, isJsonObject, type Json, jsonNumber } from "./json.ts";

function flatNames(names: Json): string[] {
  if (isJsonObject(names)) {
    const numbered = [...names].every(([, value]) => jsonNumber(value) !== undefined);
    return numbered ? [...names.keys()] : [...names.values()].flatMap(flatNames);
  }
  if (isJsonArray(names)) return names.flatMap(flatNames);
  return typeof names === "string" ? [names] : [];
}

/** A feature's `names` as one list, in whichever way `info.json` nests them. */
export function dimensionNames(feature: Feature | undefined): string[] {
  return flatNames(feature?.names ?? null);
}

/** The name of each of a vector's values. None if it has no names, or if they are of its axis. */
export function jointNames(feature: Feature): string[] {
  const [names, [size = 1, ...more]] = [dimensionNames(feature), feature.shape];
  return more.length === 0 && names.length === size ? names : [];
}

/**
 * `names` in the form of `before`, if that can hold them. `positions` says where each stood there,
 * and so to which group, such as `motors`, it belongs.
 */
function nestedLike(before: Json, names: readonly string[], positions: readonly number[]): Json {
  if (!isJsonObject(before)) return names;
  if ([...before.values()].every((value) => jsonNumber(value) !== undefined)) {
    return new Map(names.map((name, at) => [name, BigInt(at)]));
  }
  const groupAt = [...before].flatMap(([group, members]) => flatNames(members).map(() => group));
  const groups = new Map<string, string[]>();
  for (const [at, name] of names.entries()) addTo(groups, groupAt[positions[at] ?? 0] ?? "", name);
  return flatNames(groups).every((name, at) => name === names[at]) ? groups : names;
}

function described(feature: Feature, shape: readonly number[], names: Json): Feature {
  const json = new Map(feature.json).set("shape", shape.map(BigInt)).set("names", names);
  return { ...feature, shape, names, json };
}

/** A vector feature with these names for its values. */
export function withJointNames(feature: Feature, names: readonly string[]): Feature {
  const before = jointNames(feature).length > 0 ? feature.names : null;
  return described(feature, feature.shape, nestedLike(before, names, [...names.keys()]));
}

/** A vector feature with only the dimensions at these positions, in this order. */
export function withDimensions(feature: Feature, positions: readonly number[]): Feature {
  const before = jointNames(feature);
  const kept = positions.flatMap((at) => before[at] ?? []);
  // Names of another count would pass for those of the dimensions, if that is now theirs.
  const other = dimensionNames(feature).length === positions.length ? null : feature.names;
  const names = before.length > 0 ? nestedLike(feature.names, kept, positions) : other;
  // Such as units or limits.
  const json = new Map(feature.json);
  for (const [key, value] of json) {
    if (!isJsonArray(value) || value.length !== feature.shape[0]) continue;
    json.set(
      key,
      positions.map((at) => value[at] ?? null),
    );
  }
  return described({ ...feature, json }, [positions.length], names);
}
