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
import { scratchFolder } from "./run.ts";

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

afterAll(() => rmSync(extracted, { recursive: true, force: true }));

describe.each(pages)("%s", (page) => {
  const text = readFileSync(join(root, page), "utf8");

  it("links only to files that exist", () => {
    const prose = text.replace(/^```[\s\S]*?^```/gm, "").replace(/`[^`\n]*`/g, "");
    const links = [...prose.matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map((match) => match[1]);
    const broken = links.filter((link) => !existsSync(join(root, page, "..", link)));
    expect(broken).toEqual([]);
  });

  [...text.matchAll(/^```ts\n([\s\S]*?)^```/gm)].forEach(([, code], number) => {
    it(`example ${number + 1} runs and prints what its comments say`, async () => {
      const file = join(extracted, `${page.replace(/\W/g, "-")}-${number}.ts`);
      mkdirSync(extracted, { recursive: true });
      writeFileSync(file, code);

      const [before, folder] = [process.cwd(), scratchFolder()];
      cpSync(join(root, "examples"), join(folder, "examples"), { recursive: true });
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
