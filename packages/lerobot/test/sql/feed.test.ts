import { setImmediate } from "node:timers/promises";
import { Binary, makeData } from "apache-arrow";
import { expect, it } from "vitest";
import { Feed } from "../../src/sql/feed.ts";

const megabyte = makeData({
  type: new Binary(),
  length: 1,
  valueOffsets: Int32Array.of(0, 1 << 20),
  data: new Uint8Array(1 << 20),
});

it.each([
  ["rows", { length: 1024, columns: [] }],
  ["bytes", { length: 1, columns: [megabyte] }],
])("reads a bounded number of %s ahead, and stops when it is closed", async (_, piece) => {
  const source = { given: 0, closed: false };
  const feed = new Feed(
    (async function* () {
      try {
        for (; source.given < 1000; source.given++) yield piece;
      } finally {
        source.closed = true;
      }
    })(),
  );
  expect(feed.take(2048)).toBe("waiting");
  for (let taken = 1; taken <= 50; taken++) {
    await setImmediate();
    expect(feed.take(2048)).toMatchObject({ length: piece.length });
    expect(source.given - taken).toBeLessThanOrEqual(16);
  }
  await feed.close();
  expect(source.closed).toBe(true);
});
