import { expect, it } from "vitest";
import { PageMemory } from "../src/read/page-memory.ts";

it("holds a row group's pages apart, and the next one's in the same memory", () => {
  const memory = new PageMemory();
  const page = new Uint8Array(7 << 20);
  const hold = () => [1, 2, 3, 4, 5, 6, 7].map((value) => memory.keep(page.fill(value)));
  const first = hold();
  expect(first.map((kept) => [kept.length, kept[0], kept.at(-1)])).toEqual(
    first.map((_, at) => [page.length, at + 1, at + 1]),
  );
  memory.reuse();
  expect(hold().every(({ buffer }, at) => buffer === first[at].buffer)).toBe(true);
});
