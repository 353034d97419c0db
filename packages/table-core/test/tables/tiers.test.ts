import { expect, test } from "vitest";
import { mergeStart } from "../../src/spec/tiers.ts";

test.each([
  ["equal items", () => [1]],
  ["items of two sizes in turn", () => [1030, 1010]],
  ["a small item after each large one", () => [100, 1]],
  ["ever smaller items", (step: number) => [5000 - step]],
])("a list that grows by %s stays short, and is rewritten few times", (_, next) => {
  const sizes: number[] = [];
  let [added, rewritten, longest] = [0, 0, 0];
  for (let step = 0; step < 4096; step++) {
    for (const size of next(step)) {
      sizes.push(size);
      added += size;
    }
    const tail = sizes.splice(mergeStart(sizes, { fanIn: 8 }));
    const merged = tail.reduce((sum, size) => sum + size, 0);
    if (merged > 0) sizes.push(merged);
    rewritten += merged;
    longest = Math.max(longest, sizes.length);
  }
  expect(longest).toBeLessThan(32);
  expect(rewritten / added).toBeLessThanOrEqual(6);
});

test("an item of half the limit is left alone, and so is all before it", () => {
  expect(mergeStart([1, 1, 50, 9, 9, 9, 9], { fanIn: 4, limit: 100 })).toBe(3);
  expect(mergeStart([1, 1, 1, 1, 50], { fanIn: 4, limit: 100 })).toBe(5);
});

test("a strict merge takes no more than the limit", () => {
  const sizes = [40, 40, 40, 1];
  expect(mergeStart(sizes, { fanIn: 4, limit: 100 })).toBe(0);
  expect(mergeStart(sizes, { fanIn: 4, limit: 100, strict: true })).toBe(1);
});
