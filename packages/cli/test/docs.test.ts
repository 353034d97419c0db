import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { format } from "node:util";
import { afterAll, describe, expect, it, onTestFinished, vi } from "vitest";
import {
  examplesOf,
  exampleWith,
  linesOf,
  PAGES,
  root,
  textOf,
  wordsOf,
} from "../../../testing/cli/manual.ts";
import { reelhouse } from "../../../testing/cli/run.ts";
import { assumedFiles, enterFolder, runHere, standInForRemotes } from "./example-setup.ts";

// Inside this package, so that the examples' imports resolve.
const extracted = fileURLToPath(new URL("../.examples", import.meta.url));
afterAll(() => rmSync(extracted, { recursive: true, force: true }));
const assumed = assumedFiles();

/**
 * The examples that are not run here, each known by `words` that only it holds on its page. Either
 * the file `runner` runs it, or `notRun` says why nothing does.
 */
const ELSEWHERE: { page: string; words: string; runner?: string; notRun?: string }[] = [
  { page: "README.md", words: "npm run demo", runner: ".ci/run" },
  { page: "README.md", words: "reelhouse train", runner: "interop/test/train.test.ts" },
  { page: "docs/guides/train.md", words: "--output_dir", notRun: "it repeats the README's" },
  { page: "docs/guides/train.md", words: "--resume", runner: "interop/test/train.test.ts" },
  { page: "docs/guides/train.md", words: "--launcher", runner: "interop/test/train.test.ts" },
  {
    page: "docs/guides/train.md",
    words: "lerobot-train",
    runner: "interop/test/datasets/studio.ts",
  },
  { page: "docs/python.md", words: "import reelhouse", runner: "interop/test/python.test.ts" },
  { page: "docs/python.md", words: "ReelhouseError", runner: "interop/test/python.test.ts" },
  { page: "docs/training.md", words: "import reelhouse", runner: "interop/test/in-place.test.ts" },
  { page: "docs/training.md", words: "collate_fn", runner: "interop/test/in-place.test.ts" },
  { page: "docs/training.md", words: "lerobot-train", notRun: "`reelhouse train` runs the same" },
  { page: "docs/appending.md", words: "--watch", runner: "interop/test/recording.test.ts" },
  { page: "docs/guides/record.md", words: "--watch", notRun: "it repeats that of appending.md" },
  { page: "docs/frames.md", words: "reelhouse frame", runner: "interop/test/loader.test.ts" },
  { page: "docs/frames.md", words: "createCollator", runner: "interop/test/loader.test.ts" },
  { page: "docs/frames.md", words: "webCodecsDecoder", runner: "interop/test/frames.test.ts" },
  {
    page: "docs/frames.md",
    words: "node examples/loader/main.mjs",
    runner: "interop/test/loader.test.ts",
  },
  {
    page: "docs/install.md",
    words: "pack --pack-destination",
    runner: "interop/test/packages/libraries.test.ts",
  },
  { page: "docs/spark.md", words: "spark-submit", runner: "interop/test/spark.test.ts" },
  { page: "docs/spark.md", words: "DECLARE", runner: "interop/test/spark.test.ts" },
  { page: "docs/spark.md", words: "spark-sql", notRun: "it downloads a jar, and waits for input" },
  { page: "docs/storage.md", words: "export AWS_", notRun: "it needs your keys" },
  { page: "docs/performance.md", words: "npm run bench", notRun: "it takes too long" },
  {
    page: "docs/guarantees.md",
    words: "REELHOUSE_SIMULATION_SEEDS",
    notRun: "these are CI's own tests, made far longer",
  },
  {
    page: "docs/guarantees.md",
    words: "REELHOUSE_DAMAGE",
    notRun: "this is CI's own test, made far longer",
  },
  {
    page: "docs/formats/mosaic.md",
    words: "REELHOUSE_FUZZ_SECONDS",
    notRun: "this is CI's own test, made far longer",
  },
  {
    page: "CONTRIBUTING.md",
    words: "npm test -- mosaic",
    notRun: "it waits for changes, and edits the checkout",
  },
  { page: "CONTRIBUTING.md", words: "npm run changeset", notRun: "it edits the checkout" },
];

const DIAGRAMS = ["", "text", "mermaid"];

const squeeze = (text: string) => text.replace(/\s+/g, " ").trim();

/** Times, ids and sizes differ from run to run. */
const steady = (text: string) =>
  squeeze(text)
    .replace(/\d{4}-\d\d-\d\d \d\d:\d\d/g, "<time>")
    .replace(/v[0-9a-z]{9}-[0-9a-z]{12}/g, "<id>")
    .replace(/[\d.]+ [kM]?B\b/g, "<size>");

/** Matches the whole of an output as it is shown, where `…` stands for any text. */
function patternOf(shown: string): RegExp {
  const parts = steady(shown)
    .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
    .split(/ ?… ?/);
  return new RegExp(`^${parts.join(".+")}$`);
}

/** Runs a line of a `console` example. Only a real process reports a failure as users see it. */
async function runStep(line: string, fails: boolean): Promise<string> {
  const [program, ...args] = wordsOf(line);
  if (program !== "reelhouse") return execFileSync("bash", ["-c", line], { encoding: "utf8" });
  if (!fails) return runHere(args);
  const { status, stdout, stderr } = await reelhouse(args);
  expect(status, line).toBe(1);
  return stdout + stderr;
}

/** A command with this test's bucket, folder and plan, and any free port. */
const localised = (line: string, plan: string) =>
  line
    .replace(/s3:\/\/\w+/g, "s3://bucket")
    .replace("/data/warehouse", "./warehouse")
    .replace("$PLAN", plan)
    .replace(/--port \d+/, "--port 0");

describe.each(PAGES)("%s", (page) => {
  const here = examplesOf(page).filter(
    ({ code }) => !ELSEWHERE.some((one) => one.page === page && code.includes(one.words)),
  );
  const blocksOf = (language: string) =>
    here.filter((example) => example.language === language).map(({ code }) => code);

  it("links only to files that exist", () => {
    const prose = textOf(page)
      .replace(/^```[\s\S]*?^```/gm, "")
      .replace(/`[^`\n]*`/g, "");
    const links = [...prose.matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map((match) => match[1]);
    const broken = links.filter((link) => !existsSync(join(root, page, "..", link)));
    expect(broken).toEqual([]);
  });

  const commands = blocksOf("sh").flatMap(linesOf);
  it("has no example that is neither run here nor listed in ELSEWHERE", () => {
    const known = ["sh", "console", "ts", ...DIAGRAMS];
    expect(here.filter(({ language }) => !known.includes(language))).toEqual([]);
    expect(commands.filter((line) => !line.startsWith("reelhouse "))).toEqual([]);
  });

  if (commands.length > 0) {
    it("gives commands that succeed, run in order", async () => {
      const folder = enterFolder();
      cpSync(await assumed(), folder, { recursive: true });
      // A plan leaves out what the dataset has.
      if (page === "docs/spark.md") rmSync("warehouse", { recursive: true });
      await standInForRemotes();
      let plan = "";
      for (const line of commands) {
        const printed = await runHere(wordsOf(localised(line, plan)).slice(1));
        expect(printed, line).not.toBe("");
        plan = /^planned \S+@([^\s:]+)/.exec(printed)?.[1] ?? plan;
      }
    });
  }

  const steps = blocksOf("console").flatMap((block) => block.split(/^\$ /m).slice(1));
  if (steps.length > 0) {
    it("shows what its commands print, run in order", async () => {
      const cwd = enterFolder();
      for (const step of steps) {
        const [line, ...shown] = step.split("\n");
        const expected = shown.join("\n");
        const printed = await runStep(line, /^error\b/m.test(expected));
        expect(steady(printed.replaceAll(`${cwd}/`, "")), line).toMatch(patternOf(expected));
      }
    });
  }

  blocksOf("ts").forEach((code, number) => {
    it(`example ${number + 1} runs and prints what its comments say`, async () => {
      const file = join(extracted, `${page.replace(/\W/g, "-")}-${number}.ts`);
      mkdirSync(extracted, { recursive: true });
      writeFileSync(file, code);

      enterFolder();
      const log = vi.spyOn(console, "log").mockImplementation(() => {});
      onTestFinished(() => log.mockRestore());
      await import(file);

      const printed = log.mock.calls.map((args) => squeeze(format(...args)));
      const promised = [...code.matchAll(/console\.log\(.*\); \/\/ (.*)$/gm)];
      expect(printed).toEqual(expect.arrayContaining(promised.map((match) => squeeze(match[1]))));
    });
  });
});

describe.each(ELSEWHERE)("the example with $words in $page", ({ page, words, runner }) => {
  if (runner) {
    it(`is run by ${runner}`, () => {
      const code = exampleWith(page, words);
      const wanted = runner.endsWith(".ts")
        ? [`"${page}", "${words}`]
        : linesOf(code).map((line) => `step ${wordsOf(line).join(" ")}\n`);
      // A step may set variables for its command.
      const script = textOf(runner).replace(/^step env (\w+=\S+ )+/gm, "step ");
      expect(wanted.filter((text) => !script.includes(text))).toEqual([]);
    });
    return;
  }
  it("is valid shell, and names only scripts and settings that exist", () => {
    const code = exampleWith(page, words);
    execFileSync("bash", ["-n"], { input: code });
    const { scripts } = JSON.parse(textOf("package.json"));
    for (const [, name] of code.matchAll(/npm run (\S+)/g)) expect(scripts).toHaveProperty([name]);
    const settings = /\b(?:AWS|REELHOUSE)_\w+|org\.apache\.[\w.:-]+|(?<=\.)defaultCatalog/g;
    for (const setting of code.match(settings) ?? []) {
      const places = ["packages/*/src", "packages/*/test", "testing", "interop"];
      const skipped = "--exclude-dir=node_modules --exclude=docs.test.ts";
      const search = ["-c", `grep -rqF ${skipped} -- "$0" ${places.join(" ")}`];
      expect(
        () => execFileSync("bash", [...search, setting], { cwd: root }),
        setting,
      ).not.toThrow();
    }
  });
});
