// Gives the root package the version of the command that it holds. Changesets does not see the root.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { manifestOf, root } from "./packages.mjs";

const version = manifestOf(join(root, "packages", "cli"))?.version;
const text = JSON.stringify({ ...manifestOf(root), version }, null, 2);
writeFileSync(join(root, "package.json"), `${text}\n`);
