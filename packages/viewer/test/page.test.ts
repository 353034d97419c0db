import { execFileSync } from "node:child_process";
import { describe, expect, it } from "vitest";
import { deleteCommand } from "../src/page/commands.ts";
import { chartGroups } from "../src/page/episode/charts.ts";
import { selectEpisodes } from "../src/page/selection.ts";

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
])("lists the episodes of ?%s", (query, expected) => {
  const list = {
    texts: ["Wipe", "Stack"],
    lengths: [30, 10, 40, 20],
    tasks: [[0], [1], [0], [1, 0]],
  };
  expect(selectEpisodes(list, new URLSearchParams(query), new Set([2]))).toEqual(expected);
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
