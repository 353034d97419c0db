import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { format } from "node:util";
import { afterAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { reelhouse, scratchFolder } from "./run.ts";
import { checkUsage, wordsOf } from "./usage.ts";

const root = fileURLToPath(new URL("../../..", import.meta.url));
// Inside this package, so that the examples' imports resolve.
const extracted = fileURLToPath(new URL("../.examples", import.meta.url));

const pages = [
  "README.md",
  ...readdirSync(join(root, "packages")).map((name) => `packages/${name}/README.md`),
  ...readdirSync(join(root, "docs"), { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

const squeeze = (text: string) => text.replace(/\s+/g, " ").trim();

/** Times, ids and sizes differ from run to run. */
const steady = (text: string) =>
  squeeze(text)
    .replace(/\d{4}-\d\d-\d\d \d\d:\d\d/g, "<time>")
    .replace(/v[0-9a-z]{9}-[0-9a-z]{12}/g, "<id>")
    .replace(/[\d.]+ [kM]?B\b/g, "<size>");

function folderWithRecordings(): string {
  const folder = scratchFolder();
  cpSync(join(root, "examples/recordings"), join(folder, "examples/recordings"), {
    recursive: true,
  });
  return folder;
}

const blocksOf = (text: string, language: string) =>
  [...text.matchAll(new RegExp(`^\`\`\`${language}\\n([\\s\\S]*?)^\`\`\``, "gm"))].map(
    (match) => match[1],
  );

afterAll(() => rmSync(extracted, { recursive: true, force: true }));

describe.each(pages)("%s", (page) => {
  const text = readFileSync(join(root, page), "utf8");

  it("links only to files that exist", () => {
    const prose = text.replace(/^```[\s\S]*?^```/gm, "").replace(/`[^`\n]*`/g, "");
    const links = [...prose.matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map((match) => match[1]);
    const broken = links.filter((link) => !existsSync(join(root, page, "..", link)));
    expect(broken).toEqual([]);
  });

  const mentioned = blocksOf(text, "sh").flatMap(
    (block) => block.replace(/\\\n/g, "").match(/^reelhouse (?:"[^"]*"|'[^']*'|.)*/gm) ?? [],
  );
  if (mentioned.length > 0) {
    it("names only commands and options that exist", () => {
      for (const line of mentioned)
        expect(() => checkUsage(wordsOf(line).slice(1)), line).not.toThrow();
    });
  }

  const steps = blocksOf(text, "console").flatMap((block) => block.split(/^\$ /m).slice(1));
  if (steps.length > 0) {
    it("shows what its commands print, run in order", async () => {
      const cwd = folderWithRecordings();
      for (const step of steps) {
        const [line, ...shown] = step.split("\n");
        const { stdout, stderr } = await reelhouse(wordsOf(line).slice(1), {
          cwd,
          env: { REELHOUSE_WAREHOUSE: "" },
        });
        const printed = (stderr + stdout).replaceAll(`${cwd}/`, "");
        expect(steady(printed), line).toBe(steady(shown.join("\n")));
      }
    });
  }

  blocksOf(text, "ts").forEach((code, number) => {
    it(`example ${number + 1} runs and prints what its comments say`, async () => {
      const file = join(extracted, `${page.replace(/\W/g, "-")}-${number}.ts`);
      mkdirSync(extracted, { recursive: true });
      writeFileSync(file, code);

      const [before, folder] = [process.cwd(), folderWithRecordings()];
      process.chdir(folder);
      const log = vi.spyOn(console, "log").mockImplementation(() => {});
      onTestFinished(() => {
        process.chdir(before);
        log.mockRestore();
      });
      await import(file);

      const printed = log.mock.calls.map((args) => squeeze(format(...args)));
      const promised = [...code.matchAll(/console\.log\(.*\); \/\/ (.*)$/gm)];
      expect(printed).toEqual(expect.arrayContaining(promised.map((match) => squeeze(match[1]))));
    });
  });
});
