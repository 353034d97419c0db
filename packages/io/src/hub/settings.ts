import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { InvalidInputError } from "../errors.ts";
import type { HttpOptions } from "../http/client.ts";
import { checkStorePath } from "../store.ts";

export interface HubOptions extends Omit<HttpOptions, "headers"> {
  /**
   * Chooses among the names of the branches and tags, when the location has no `@revision`.
   * Without it, or if it returns nothing, the revision is `main`.
   */
  readonly defaultRevision?: ((refs: readonly string[]) => string | undefined) | undefined;
  /** Holds `HF_ENDPOINT`, `HF_TOKEN` and the like. Default: `process.env`. */
  readonly env?: NodeJS.ProcessEnv | undefined;
}

export interface HubLocation {
  /** `owner/name`. */
  readonly repo: string;
  readonly revision: string | undefined;
  /** Empty for the whole repository. */
  readonly folder: string;
}

export interface HubSettings extends HubLocation {
  /** Without a slash at the end. */
  readonly endpoint: string;
  readonly token: string | undefined;
}

// The Hub's own refs are the only revisions whose slashes need no escaping.
const LOCATION =
  /^hf:\/\/datasets\/(\w[\w.-]*\/\w[\w.-]*)(?:@(refs\/(?:pr|convert)\/[\w.-]+|[^/]+))?(?:\/(.*))?$/is;

export async function resolveSettings(location: string, options: HubOptions): Promise<HubSettings> {
  const env = options.env ?? process.env;
  return {
    ...parseLocation(location),
    endpoint: parseEndpoint(env.HF_ENDPOINT || "https://huggingface.co"),
    token: await findToken(env),
  };
}

function parseLocation(location: string): HubLocation {
  const [, repo, escaped, folder = ""] = LOCATION.exec(location) ?? [];
  const revision = escaped?.replace(/%2f/gi, "/");
  // Git allows none of these in a name, and a URL would take some of them for steps in its path.
  if (repo && !/^\.|\.\.|[\p{Cc}\p{Surrogate} ]/u.test(revision ?? "")) {
    return { repo, revision, folder: checkStorePath(folder.replace(/\/+$/, "")) };
  }
  throw new InvalidInputError("LOCATION_INVALID", "the Hub location names no dataset", {
    hint: "use hf://datasets/owner/name, or hf://datasets/owner/name@revision",
  });
}

function parseEndpoint(endpoint: string): string {
  const url = URL.canParse(endpoint) ? new URL(endpoint) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password && !url.search) {
    return url.origin + url.pathname.replace(/\/+$/, "");
  }
  // The value is left out, since it may hold a password.
  throw new InvalidInputError("STORE_OPTION_INVALID", "HF_ENDPOINT is not a plain HTTP URL", {
    hint: "set it to a URL such as https://hub.example.com, and put any token in HF_TOKEN",
  });
}

/** `HF_TOKEN`, or else what `hf auth login` saved. */
async function findToken(env: NodeJS.ProcessEnv): Promise<string | undefined> {
  const cache = env.XDG_CACHE_HOME || join(env.HOME || homedir(), ".cache");
  const saved = env.HF_TOKEN_PATH || join(env.HF_HOME || join(cache, "huggingface"), "token");
  const token = env.HF_TOKEN?.trim() || (await readFile(saved, "utf8").catch(() => "")).trim();
  if (/^[\x21-\x7e]*$/.test(token)) return token || undefined;
  throw new InvalidInputError("HUB_TOKEN_INVALID", "the Hub token is malformed", {
    hint: "look for a space or another stray character in HF_TOKEN, or run `hf auth login`",
  });
}
