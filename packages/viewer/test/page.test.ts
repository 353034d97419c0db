import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { deleteCommand } from "../src/page/commands.ts";
import { plotted, tickLabels } from "../src/page/episode/axis.ts";
import { chartGroups } from "../src/page/episode/charts.ts";
import { typedCount, typedNumber } from "../src/page/format.ts";
import { fieldsOf } from "../src/page/list/fields.ts";
import { selectEpisodes } from "../src/page/list/selection.ts";
import { notesOf } from "../src/page/views/diff-words.ts";

describe("the delete command", () => {
  const version = { dataset: "arm", sequence: 3 };

  it("lists the episodes in ranges", () => {
    expect(deleteCommand({ version, location: "/data" }, [10, 4, 1, 3, 5])).toBe(
      "reelhouse delete arm@3 --episodes 1,3-5,10 --warehouse /data",
    );
  });

  it
    .skipIf(process.platform === "win32")
    .each(["/a b", "/it's", '/$(echo no) `echo no` "', "/a\nb;*", "/a\\"])(
    "hands a shell the folder %j unchanged",
    (location) => {
      const script = `reelhouse() { printf '%s\\0' "$@"; }; ${deleteCommand({ version, location }, [0])}`;
      const words = execFileSync("sh", ["-c", script], { encoding: "utf8" }).split("\0");
      expect(words).toEqual(["delete", "arm@3", "--episodes", "0", "--warehouse", location, ""]);
    },
  );
});

it.each([
  ["", [0, 1, 2, 3]],
  ["sort=-episode", [3, 2, 1, 0]],
  ["sort=length", [1, 3, 0, 2]],
  ["sort=task", [1, 3, 0, 2]],
  ["task=WIPE&sort=-length", [2, 0, 3]],
  ["min=20&max=30", [0, 3]],
  ["min=x&sort=y", [0, 1, 2, 3]],
  ["marked=1", [2]],
  ["sort=-marked", [2, 0, 1, 3]],
  ["max=1,000", [0, 1, 2, 3]],
  ['task="Wip"', []],
  ['task="Stack"', [1, 3]],
  ["flag=any&sort=-flags", [3, 1]],
  ["flag=none", [0, 2]],
  ["flag=DUPLICATE", [3]],
  ["label.ok=is:TRUE", [0, 3]],
  ["label.ok=not:true", [1, 2]],
  ["label.ok=unset:", [2]],
  ["label.serial=is:9007199254740993", [1]],
  ["sort=label.serial", [3, 2, 1, 0]],
  ["label.note=has:SLIP", [2]],
  ["label.gone=set:", []],
  ["score.p mean=min:0,5", [0, 3]],
  ["sort=score.p mean", [2, 0, 3, 1]],
  ["sort=-score.p mean", [3, 0, 2, 1]],
])("lists the episodes of ?%s", (query, expected) => {
  const list = {
    texts: ["Wipe", "Stack"],
    lengths: [30, 10, 40, 20],
    tasks: [[0], [1], [0], [1, 0]],
    ids: ["a", "b", "c", "d"],
    labels: [
      { name: "ok", type: "boolean", values: ["true", "false", "true", null] },
      {
        name: "serial",
        type: "integer",
        values: [null, "9007199254740993", "9007199254740992", "5"],
      },
    ],
  };
  const changes = [
    { kind: "label", episodeId: "c", name: "ok", value: null },
    { kind: "label", episodeId: "d", name: "ok", value: "true" },
    { kind: "label", episodeId: "c", name: "note", value: "slipped" },
  ];
  const scores = [{ name: "p mean", values: [0.5, null, -1, 0.75] }];
  const notes = {
    marked: new Set([2]),
    flags: { 1: [{ code: "IDLE" }], 3: [{ code: "IDLE" }, { code: "DUPLICATE" }] },
    fields: fieldsOf(list, scores, changes, (id) => list.ids.indexOf(id)),
  };
  expect(selectEpisodes(list, new URLSearchParams(query), notes)).toEqual(expected);
});

it("plots state and action together by name, never by position", () => {
  const charted = (stateNames, actionNames) =>
    chartGroups([
      { feature: "observation.state", names: stateNames, values: [[1], [2]] },
      { feature: "action", names: actionNames, values: [[3], [4]] },
    ]).flatMap(({ charts }) =>
      charts.map(({ title, lines }) => [title, ...lines.flatMap(({ values }) => values)].join()),
    );
  expect(charted(["hip", "knee"], ["knee", "grip"])).toEqual(["hip,1", "knee,2,3", "grip,4"]);
  expect(charted(["x", "x"], ["x", "y"])).toEqual(["x,1", "x,2", "x,3", "y,4"]);
  expect(charted()).toEqual([
    "observation.state[0],1",
    "observation.state[1],2",
    "action[0],3",
    "action[1],4",
  ]);
});

it("reads a number however its digits are grouped, and no part of another text", () => {
  const locale = fc.constantFrom("en", "de", "fr", "de-CH");
  const property = fc.property(fc.nat(), locale, (count, language) => {
    expect(typedCount(count.toLocaleString(language))).toBe(count);
  });
  fc.assert(property, { seed: 3 });
  expect(["1e3", " 12 ", "1_000"].map(typedCount)).toEqual([1000, 12, 1000]);
  for (const text of ["", "12abc", "1,5", "-3", "1,00,0", "0x10", "1 2"]) {
    expect(typedCount(text)).toBeNaN();
  }
  expect(["0,125", "1,000.5", "-.5", "1.000"].map(typedNumber)).toEqual([0.125, 1000.5, -0.5, 1]);
});

it("gives each tick of an axis a label of its own", () => {
  expect(tickLabels([1.18, 1.185, 1.19, 1.195, 1.2]).join(" ")).toBe("1.18 1.185 1.19 1.195 1.2");
  expect(tickLabels([-2000, 0, 2000])).toEqual(["-2K", "0", "2K"]);
  const [first, power] = [fc.integer({ min: -1e7, max: 1e7 }), fc.integer({ min: -12, max: 18 })];
  const property = fc.property(first, power, fc.constantFrom(1, 2, 2.5, 5), (from, to, step) => {
    const ticks = [0, 1, 2, 3, 4].map((at) => (from + at) * step * 10 ** to);
    expect(new Set(tickLabels(ticks)).size).toBe(5);
  });
  fc.assert(property, { seed: 4 });
});

it("plots integers of 64 bits apart that a number cannot tell apart", () => {
  const exact = [null, "9223372036854775805", "9223372036854775807"];
  expect(plotted([{ exact, values: exact.map((text) => text && Number(text)) }])).toEqual({
    origin: 9223372036854775805n,
    series: [[null, 0, 2]],
  });
});

it("gives each cell of a tensor its position", () => {
  const titles = (shape, names?) => {
    const values = Array.from({ length: shape.reduce((a, b) => a * b) }, () => [0]);
    return chartGroups([{ feature: "m", shape, names, values }])[0].charts.map(
      ({ title }) => title,
    );
  };
  expect(titles([2, 3]).slice(2, 4)).toEqual(["m[0, 2]", "m[1, 0]"]);
  expect(titles([2, 1, 2]).at(2)).toBe("m[1, 0, 0]");
  expect(titles([2, 1], ["a", "b"])).toEqual(["a [0, 0]", "b [1, 0]"]);
});

it.each([
  [2, 8, "trimmed to frames 2–7 of 10"],
  [-3, 12, "trimmed frames are back: it had 10"],
  [-2, 3, "trimmed differently: it had 10, lost 7 frames and gained 2"],
  [8, 20, "trimmed differently: it had 10, lost 8 frames and gained 10"],
  [12, 15, "trimmed differently: it had 10, lost 10 frames and gained 3"],
])("says what became of ten frames that are now %i:%i", (start, end, note) => {
  const [before, after] = [{ length: 10 }, { length: end - start }];
  const change = {
    before,
    after,
    trimmed: { start, end },
    labels: [],
    newVideo: [],
    newValues: [],
  };
  expect(notesOf(change).filter(Boolean)).toEqual([note]);
});
