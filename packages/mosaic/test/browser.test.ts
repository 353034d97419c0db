import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { runInNewContext } from "node:vm";
import { build } from "tsup";
import { expect, it, onTestFinished } from "vitest";

const packageFolder = fileURLToPath(new URL("..", import.meta.url));

it("runs the README's example, bundled for a browser, without Node's globals", async () => {
  const readme = readFileSync(join(packageFolder, "README.md"), "utf8");
  const [, example = ""] = /^```ts\n([\s\S]*?)^```/m.exec(readme) ?? [];
  const folder = mkdtempSync(join(tmpdir(), "reelhouse-mosaic-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "example.ts"), example);
  await build({
    config: false,
    silent: true,
    entry: { example: join(folder, "example.ts") },
    outDir: folder,
    outExtension: () => ({ js: ".js" }),
    platform: "browser",
    format: "esm",
    target: "es2023",
    splitting: false,
    noExternal: [/./],
    define: { "import.meta.url": '"file:///example.js"' },
    esbuildOptions(options) {
      options.conditions = ["@reelhouse/source"];
      options.nodePaths = [join(packageFolder, "node_modules")];
      options.alias = { "@reelhouse/mosaic": join(packageFolder, "src/index.ts") };
    },
  });

  const printed: string[] = [];
  const globals = {
    TextEncoder,
    TextDecoder,
    console: { log: (text: string) => printed.push(text) },
  };
  const bundle = readFileSync(join(folder, "example.js"), "utf8");
  await runInNewContext(`(async () => { "use strict"; ${bundle} })()`, globals);
  expect(printed).toEqual([/console\.log\(.*\); \/\/ (.*)$/m.exec(example)?.[1]]);
});
