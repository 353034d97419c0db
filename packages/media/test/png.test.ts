import { expect, it } from "vitest";
import { encodePng } from "../src/index.ts";

// FFmpeg checks the pixels, in interop/test/frames.test.ts.
it("states a PNG's size, depth and colour type, and refuses samples that do not fill it", async () => {
  const png = Buffer.from(
    await encodePng({ data: new Uint16Array(6), width: 3, height: 2, channels: 1 }),
  );
  expect(png.toString("hex", 12, 26)).toBe("4948445200000003000000021000");
  for (const [width, height, channels] of [
    [3, 2, 3],
    [0, 0, 1],
    [3, 1, 2],
    [1.5, 4, 1],
  ] as const) {
    const picture = { data: new Uint8Array(6), width, height, channels };
    await expect(encodePng(picture)).rejects.toMatchObject({ code: "PICTURE_INVALID" });
  }
});
