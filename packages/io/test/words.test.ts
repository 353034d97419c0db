import { execFileSync } from "node:child_process";
import { expect, it } from "vitest";
import { firstLines, shellWord } from "../src/words.ts";

it("gives a shell each word as it is", () => {
  const words = [
    "",
    "a b",
    "it's $(x) `y`",
    "~",
    "*",
    "a\n",
    "a;b",
    "\\",
    "=ls",
    "é",
    "#",
    "{a,b}",
  ];
  const script = `printf '%s\\0' ${words.map(shellWord).join(" ")}`;
  const printed = execFileSync("sh", ["-c", script], { encoding: "utf8" });
  expect(printed.split("\0").slice(0, -1)).toEqual(words);
});

it("quotes only the words that need it", () => {
  const plain = ["s3://robots/lab", "--policy.type=act", "pick-place@2"];
  expect(plain.map(shellWord)).toEqual(plain);
  expect(shellWord("=ls")).toBe("'=ls'");
});

it("counts the lines that it leaves out", () => {
  expect(firstLines(["a", "b"], 2)).toEqual(["a", "b"]);
  expect(firstLines(["a", "b", "c"], 2)).toEqual(["a", "b", "and 1 more"]);
});
