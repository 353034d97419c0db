import { expect, it } from "vitest";
import { condense, formatNotice } from "../src/terminal/notice.ts";

const many = (severity, code) =>
  [0, 1, 2, 3, 4].map((n) => ({ severity, code, message: `episode ${n}`, file: `${n}.mp4` }));

it("joins warnings of one kind, and lists every episode that was dropped", () => {
  const single = { code: "C", message: "alone", hint: "act" };
  const notices = condense([...many("dropped", "A"), ...many("repaired", "A"), single]);
  expect(notices.map((notice) => formatNotice("warning", notice, false)).join("")).toBe(
    `dropped: 5 of one kind
  - episode 0 (0.mp4)
  - episode 1 (1.mp4)
  - episode 2 (2.mp4)
  - episode 3 (3.mp4)
  - episode 4 (4.mp4)
  code: A
repaired: 5 of one kind
  - episode 0 (0.mp4)
  - episode 1 (1.mp4)
  - episode 2 (2.mp4)
  - and 2 more; --json lists all
  code: A
warning: alone
  hint: act
  code: C
`,
  );
});
