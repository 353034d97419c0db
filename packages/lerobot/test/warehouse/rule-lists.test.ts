import {
  deriveInfo,
  makeFeature,
  parseInfo,
  withDimensions,
} from "@reelhouse/lerobot-folder/model";
import { describe, expect, it } from "vitest";
import { Random } from "../../../../testing/random.ts";
import { namesOf, positionsOf } from "../../src/edits/dimension-list.ts";
import {
  mergeRules,
  NO_RULES,
  type RuleBody,
  renameRules,
  withoutRules,
  withRules,
} from "../../src/layout/rules.ts";
import { conversionOf } from "../../src/version/conversion.ts";
import { rulesOf } from "../../src/version/rules.ts";

const EMPTY = parseInfo('{"codebase_version":"v3.0","fps":30,"features":{}}', "info");
const infoOf = (features: Record<string, string[]>) =>
  deriveInfo(EMPTY, {
    features: new Map(
      Object.entries(features).map(([name, names]) => [
        name,
        makeFeature("float32", [names.length], names),
      ]),
    ),
  });
const removal = (feature: string): RuleBody => ({ kind: "remove", feature });
const features = ({ standing }) => standing.map(({ feature }) => feature).join("");

describe("lists of rules", () => {
  const base = withRules(NO_RULES, ...[..."abc"].map(removal));

  it("merge three ways, with the same edit on both sides once", () => {
    const ours = withRules(base, removal("x"), removal("y"));
    const theirs = withRules(
      withoutRules(base, ({ feature }) => feature === "b"),
      removal("y"),
      removal("z"),
    );
    expect(features(mergeRules(base, ours, theirs))).toBe("acxyz");
  });

  it("put a rule that returns in its place", () => {
    const without = withoutRules(base, ({ feature }) => feature === "b");
    expect(features(mergeRules(without, withRules(without, removal("x")), base))).toBe("abcx");
  });

  it("give a repeated reordering a new id, also after the first has ended", () => {
    const swap = { kind: "select", feature: "a", size: 2, before: [], positions: [1, 0] } as const;
    const once = withRules(NO_RULES, swap);
    expect(
      withRules(
        withoutRules(once, () => true),
        swap,
      ).standing[0].id,
    ).not.toBe(once.standing[0].id);
  });

  it("are learnt from a version of layout 1", () => {
    const extra = {
      renamed_features: [["y", "x"]],
      retired_columns: ["x", "cam", "cam/path", "gone__2", "action"],
    };
    const { standing } = rulesOf({ extra, info: infoOf({ x: ["a"], action: ["a"] }) });
    expect(standing).toMatchObject([...["x", "cam", "gone"].map(removal), { pairs: [["y", "x"]] }]);
  });
});

describe("a conversion", () => {
  it("never gives two features one name", () => {
    const { standing } = withRules(
      NO_RULES,
      ...renameRules([
        ["c", "a"],
        ["a", "b"],
      ]),
    );
    const renames = (info) =>
      Object.fromEntries(conversionOf({ info, tasks: [] }, standing).renames);
    expect(renames(infoOf({ a: ["x"], b: ["x"], c: ["x"] }))).toEqual({});
    expect(renames(infoOf({ a: ["x"], c: ["x"] }))).toEqual({ c: "a", a: "b" });
  });

  it("selects from a feature's other lists too", () => {
    const feature = makeFeature("float32", [2], null, [["units", ["rad", "mm"]]]);
    expect(withDimensions(feature, [1]).json.get("units")).toEqual(["mm"]);
  });

  it("brings a folder from any stage of random rules to the same joints", () => {
    for (let seed = 0; seed < 80; seed++) {
      const random = new Random(seed);
      // Each joint's name begins with what it is, whatever it is called afterwards.
      const stages = [
        Object.fromEntries([..."abc"].map((name) => [name, [..."0123"].map((at) => name + at)])),
      ];
      const bodies = random.times(6, (step): RuleBody => {
        const next = { ...stages[step] };
        stages.push(next);
        const feature = random.pick(Object.keys(next));
        const [before, kind] = [next[feature], random.below(Object.keys(next).length > 1 ? 4 : 3)];
        if (kind === 0) {
          const order = [...before.keys()].map((at) => [random.next(), at]).sort();
          const positions = order
            .slice(0, Math.max(2, before.length - random.below(2)))
            .map(([, at]) => at);
          next[feature] = positions.map((at) => before[at]);
          return { kind: "select", feature, size: before.length, before, positions };
        }
        if (kind === 1) {
          next[feature] = before.map((name) => (random.chance(0.5) ? name + step : name));
          return { kind: "names", feature, before, names: next[feature] };
        }
        const to = random.pick([..."abcd"].filter((name) => !next[name]));
        delete next[feature];
        if (kind === 3) return removal(feature);
        next[to] = before;
        return { kind: "rename", pairs: [[feature, to]] };
      });
      const [rules, last] = [withRules(NO_RULES, ...bodies).standing, stages[6]];
      const joints = (names: string[]) => names.map((name) => name.slice(0, 2));
      for (const [at, stage] of stages.entries()) {
        const { renames, removed, selections } = conversionOf(
          { info: infoOf(stage), tasks: [] },
          rules,
          infoOf(last),
        );
        const result = Object.entries(stage).flatMap(([own, names]) => {
          const name = renames.get(own) ?? own;
          return removed.includes(own)
            ? []
            : [[name, joints(selections.get(name)?.map((from) => names[from]) ?? names)]];
        });
        const expected = Object.entries(last).map(([name, names]) => [name, joints(names)]);
        expect(result.sort(), `seed ${seed}, stage ${at}`).toEqual(expected.sort());
      }
    }
  });
});

describe("a list of dimensions", () => {
  const vector = { feature: "a", size: 5, names: ["x, y", "1", "0", "9", "a-b"] };

  it.each([
    ["2-4", [2, 3, 4]],
    [" 4-3 , x\\, y", [4, 3, 0]],
    ["9,1,a-b", [3, 1, 4]],
    ['[0,"0"]', [0, 2]],
  ])("reads %s", (text, positions) => expect(positionsOf(vector, text)).toEqual(positions));

  it.each(["0", "", "5", "3-99999999999", "1,1", "[]", "[1.5]", "[-1]", "[[1]]", "z"])(
    "refuses %j",
    (text) => {
      expect(() => positionsOf(vector, text)).toThrow(
        expect.objectContaining({ code: expect.stringMatching(/^DIMENSION/) }),
      );
    },
  );

  it("gives back any names, and distinct positions or an error for any text", () => {
    const random = new Random(1);
    const text = () =>
      random.times(1 + random.below(6), () => random.pick([...'013-,\\[]" xé'])).join("");
    for (let round = 0; round < 2000; round++) {
      const names = random.times(3, text);
      expect(namesOf(JSON.stringify(names))).toEqual(names);
      let positions: number[];
      try {
        positions = positionsOf(vector, text());
      } catch (error) {
        expect(error.code).toMatch(/^DIMENSION/);
        continue;
      }
      expect(positions).toEqual([...new Set(positions)].filter((at) => vector.names[at]));
    }
  });
});
