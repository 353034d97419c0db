import { expect, it } from "vitest";
import { signalOf } from "../src/server/signals.ts";

it.each([
  [
    [2, 3],
    [
      ["l", "r"],
      ["x", "y", "z"],
    ],
    "l, x|l, y|l, z|r, x|r, y|r, z",
  ],
  [[2, 2], { arm: ["l", "r"], axis: ["x", "y"] }, "l, x|l, y|r, x|r, y"],
  [
    [2, 2],
    [
      ["a", "b"],
      ["c", "d"],
    ],
    "a|b|c|d",
  ],
  [[2, 3], ["rows", "columns"], undefined],
  [[2], { motors: ["hip", "knee"] }, "hip|knee"],
])("names the cells of shape %j from %j", (shape, names, expected) => {
  expect(signalOf({ name: "m", dtype: "float32", shape, names }, []).names?.join("|")).toBe(
    expected,
  );
});

it("adds the digits of integers only where a number would round them", () => {
  const exactOf = (...cells) => signalOf({ name: "n", dtype: "uint64", shape: [1] }, cells).exact;
  expect(exactOf(1n, 2n ** 53n - 1n)).toBeUndefined();
  expect(exactOf(2n ** 64n - 1n, null)).toEqual([["18446744073709551615", null]]);
});
