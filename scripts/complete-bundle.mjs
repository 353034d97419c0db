// Makes a folder that holds the command's `dist` run with Node alone, for the Python package: adds
// the packages that stay outside the bundle, and the licences of those inside it.
import { cpSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { manifestOf, root } from "./packages.mjs";

const folder = resolve(process.argv[2] ?? "");
const cli = join(root, "packages", "cli");
const { version, dependencies = {} } = manifestOf(cli) ?? {};
/** parquet-wasm has the same binary three times. */
const FOR_BROWSERS = ["esm", "bundler"];

for (const name of Object.keys(dependencies)) {
  const source = realpathSync(join(cli, "node_modules", name));
  cpSync(source, join(folder, "node_modules", name), {
    recursive: true,
    filter: (path) => !FOR_BROWSERS.includes(relative(source, path)),
  });
}

const metafile = join(folder, "dist", "metafile-esm.json");
const inputs = Object.keys(JSON.parse(readFileSync(metafile, "utf8")).inputs);
rmSync(metafile);
const bundled = inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []);
const homes = [...bundled, ...Object.keys(dependencies).map((name) => `node_modules/${name}`)];
const notices = [...new Set(homes)].sort().map((path) => {
  const home = resolve(cli, path);
  const manifest = JSON.parse(readFileSync(join(home, "package.json"), "utf8"));
  const files = readdirSync(home).filter((name) => /^(licen[sc]e|notice|copying)/i.test(name));
  const texts = files.map((name) => readFileSync(join(home, name), "utf8").trim());
  return [`== ${manifest.name} ${manifest.version} (${manifest.license})`, ...texts].join("\n\n");
});
const page = "The viewer serves the licences of its page as licences.txt.";
writeFileSync(join(folder, "THIRD-PARTY-LICENSES"), `${[page, ...notices].join("\n\n")}\n`);
cpSync(join(root, "LICENSE"), join(folder, "LICENSE"));
writeFileSync(join(folder, "package.json"), `${JSON.stringify({ type: "module", version })}\n`);
