import { InvalidInputError } from "@reelhouse/io";
import { splitRanges } from "@reelhouse/lerobot-folder";
import {
  deriveInfo,
  type Feature,
  formatJson,
  type Info,
  type Json,
} from "@reelhouse/lerobot-folder/model";
import { Schema } from "apache-arrow";
import type { Features } from "../layout/slots.ts";
import type { Content } from "../version/content.ts";
import { uniteFeatures } from "../version/features.ts";
import type { Conflicts } from "./conflicts.ts";
import { type MergedFeature, ofFeature } from "./feature-names.ts";
import type { RuleMerge } from "./rule-lists.ts";
import {
  changedSide,
  keysOf,
  mapTrio,
  mergeOrder,
  type Pair,
  SIDES,
  type Side,
  type Trio,
} from "./three-way.ts";

export interface InfoMerge {
  /** The sides have only features that stay. */
  readonly contents: Trio<Content>;
  readonly features: readonly MergedFeature[];
  readonly authorities: ReadonlyMap<string, Side>;
  /** The sides that have episodes in the result which the other lacks. */
  readonly bringers: ReadonlySet<Side>;
  readonly undoing: boolean;
  readonly rules: RuleMerge;
  readonly conflicts: Conflicts;
}

const DERIVED_KEYS = /^(features|splits|total_\w+)$/;
/** These describe a folder's files, and an append ignores them too. */
const FOLDER_KEYS = /^(codebase_version|chunks_size|\w+_path|\w+_size_in_mb)$/;

const textOf = (json: Json | undefined) => (json === undefined ? undefined : formatJson(json));

function mergeFeature(
  { contents, authorities, rules, conflicts }: InfoMerge,
  feature: MergedFeature,
): Feature | undefined {
  const { name } = feature;
  const found = mapTrio(contents, ({ info }) => info.features.get(name));
  const authority = authorities.get(name);
  if (authority || !found.ours || !found.theirs) return found[authority ?? "ours"] ?? found.theirs;
  const joints = mapTrio(found, (one) => textOf(one?.names ?? undefined));
  let namer = changedSide(joints);
  if (!namer) {
    namer = conflicts.add({ kind: "feature", name }, `name the dimensions of ${name} differently`);
    rules.overrule(namer, ofFeature(feature, "names"));
  }
  const rest = mapTrio(found, (one) => one && formatJson(new Map(one.json).set("names", null)));
  const chosen = found[changedSide(rest) ?? "ours"] ?? found.ours;
  const names = found[namer]?.names ?? null;
  return textOf(names) === textOf(chosen.names)
    ? chosen
    : { ...chosen, names, json: new Map(chosen.json).set("names", names) };
}

function mergeKeys({ contents, rules, conflicts }: InfoMerge) {
  const json = mapTrio(contents, ({ info }) => info.json);
  return keysOf(json)
    .filter((key) => !DERIVED_KEYS.test(key))
    .map((key) => {
      const texts = mapTrio(json, (all) => textOf(all.get(key)));
      let side = changedSide(texts) ?? (FOLDER_KEYS.test(key) ? "ours" : undefined);
      if (!side) {
        const does = (one: Side) =>
          texts[one] === undefined ? `removes ${key}` : `sets ${key} to ${texts[one]}`;
        side = conflicts.add(
          { kind: "info", name: key },
          { ours: does("ours"), theirs: does("theirs") },
        );
        rules.overrule(side, ({ standing }) =>
          standing.filter(({ kind }) => kind === "robot_type" && kind === key),
        );
      }
      return [key, json[side].get(key)] as const;
    });
}

function checkRate({ contents, bringers, conflicts }: InfoMerge, { fps }: Info): void {
  const odd = [...bringers].find((side) => contents[side].info.fps !== fps);
  if (!odd) return;
  const message = `the episodes of ${conflicts.names[odd]} have ${contents[odd].info.fps} frames a second, and the others ${fps}`;
  throw new InvalidInputError("FEATURES_INCOMPATIBLE", message, {
    hint: "nothing was published; frames are never resampled, so `reelhouse revert` to one side",
  });
}

/** The features and the other keys of `info.json`. The totals and splits are still ours. */
export function mergeInfo(merge: InfoMerge): Features {
  const { contents, authorities, bringers } = merge;
  const ordered = (names: (content: Content) => string[]) =>
    mergeOrder(mapTrio(contents, names), () => merge.undoing);
  const merged = new Map(
    merge.features.map((feature) => [feature.name, mergeFeature(merge, feature)]),
  );
  const features = ordered(({ info }) => [...info.features.keys()]).flatMap((name) => {
    const feature = merged.get(name);
    return feature ? [[name, feature] as const] : [];
  });
  const info = deriveInfo(contents.ours.info, {
    features: new Map(features),
    keys: mergeKeys(merge),
  });
  checkRate(merge, info);

  const fieldIn = ({ schema }: Features, name: string) =>
    schema.fields.find((field) => field.name === name);
  const united = uniteFeatures(contents.ours, contents.theirs);
  const fields = ordered(({ schema }) => schema.names.map(String)).flatMap((name) => {
    const [holder = "ours", second] = SIDES.filter((side) => fieldIn(contents[side], name));
    const complete = !second && [...bringers].every((side) => side === holder);
    const side = authorities.get(name) ?? (complete ? holder : undefined);
    return fieldIn(side ? contents[side] : united, name) ?? [];
  });
  return { info, schema: new Schema(fields, contents.ours.schema.metadata) };
}

/** The `splits` of `info.json`, in which each of these episodes stays. None unless they are ranges. */
export function mergeSplits(
  contents: Trio<Content>,
  ids: readonly string[],
): Map<string, string> | undefined {
  const ranges = mapTrio(contents, ({ info }) => splitRanges(info));
  const names = mapTrio(ranges, (all) => all?.map(([name]) => name).join());
  const leader = changedSide(names) ?? "ours";
  const members = (side: Side, split: string) =>
    ranges[side]?.flatMap(([name, from, to]) =>
      name === split ? contents[side].episodes.slice(from, to) : [],
    ) ?? [];
  const held: Pair<Set<string>> = mapTrio(
    contents,
    ({ episodes }) => new Set(episodes.map(({ id }) => id)),
  );
  let next = 0;
  const splits = ranges[leader]?.map(([name]) => {
    const own = SIDES.flatMap((side) =>
      members(side, name).filter(({ id }) => side === leader || !held[leader].has(id)),
    );
    const inSplit = new Set(own.map(({ id }) => id));
    const from = ids.findIndex((id) => inSplit.has(id));
    const range = from < 0 ? [next, next] : [from, ids.findLastIndex((id) => inSplit.has(id)) + 1];
    next = range[1] ?? next;
    return [name, range.join(":")] as const;
  });
  return splits && new Map(splits);
}
