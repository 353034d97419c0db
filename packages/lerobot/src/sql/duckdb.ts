import { createRequire } from "node:module";
import type * as Api from "@duckdb/node-api";
import type * as Bindings from "@duckdb/node-bindings";
import { NotFoundError } from "@reelhouse/io";
import { installHint } from "@reelhouse/io/node";

/** DuckDB's classes, and the C functions below them, which move a column's bytes at once. */
export interface DuckDb {
  readonly api: typeof Api;
  readonly c: typeof Bindings;
}

const PACKAGE = "@duckdb/node-api";
const VERSION = "2.0.0-r.1";

/** DuckDB is an optional peer, so no bundler may see an import of it. */
export function loadDuckDb(): DuckDb {
  try {
    const path = createRequire(import.meta.url).resolve(PACKAGE);
    const load = createRequire(path);
    return { api: load(path), c: load("@duckdb/node-bindings") };
  } catch (cause) {
    const absent = cause instanceof Error && cause.message.includes(`module '${PACKAGE}'`);
    const state = absent ? "is not installed" : "does not load on this system";
    throw new NotFoundError("DUCKDB_MISSING", `SQL needs DuckDB, which ${state}`, {
      hint: installHint(
        `${PACKAGE}@${VERSION}`,
        "where Reelhouse is installed, with --global if it was installed so",
      ),
      cause,
    });
  }
}
