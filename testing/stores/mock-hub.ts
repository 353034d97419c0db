import { readdirSync, readFileSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import { devNull } from "node:os";
import { join, relative } from "node:path";
import { buffer } from "node:stream/consumers";
import { serve } from "./loopback.ts";
import { blobId, HubWrites, hash, LFS } from "./mock-hub-writes.ts";

type Files = Map<string, Uint8Array>;

export interface Repo {
  private?: boolean;
  gated?: boolean;
  disabled?: boolean;
  /** The name that it was renamed to. */
  movedTo?: string;
  /** The tokens that may read it, if it is private or gated. */
  readers: string[];
  branches: Map<string, string>;
  tags: Map<string, string>;
  commits: Map<string, Files>;
}

export interface Seen {
  /** `storage` is the second server, to which the Hub redirects large files. */
  server: "hub" | "storage";
  method: string;
  /** Decoded, and without the query. On `storage` it ends with the file's path. */
  path: string;
  authorization: string | undefined;
  range: string | undefined;
}

/** `drop` ignores a request, and `lose` carries out a write and sends no reply. */
export type Fault =
  "drop" | "lose" | { status: number; headers?: Record<string, string>; body?: string };

const API =
  /^\/api\/datasets\/([^/]+\/[^/]+)\/(refs|auth-check|revision|tree)(?:\/([^/]+))?\/?(.*)$/;
const RESOLVE = /^\/datasets\/([^/]+\/[^/]+)\/(resolve)\/([^/]+)\/(.+)$/;
const CACHE = /^\/api\/resolve-cache\/datasets\/([^/]+\/[^/]+)()\/([^/]+)\/(.+)$/;

/** The account and the role of each valid token. */
const ACCOUNTS = new Map([
  ["hf_reader", ["lab", "read"]],
  ["hf_writer", ["lab", "write"]],
  ["hf_narrow", ["lab", "fineGrained"]],
  ["hf_stranger", ["stranger", "write"]],
]);

/** The files of a local folder, to `push`. */
export function filesOf(folder: string): Files {
  const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  return new Map(paths.map((path) => [relative(folder, path), readFileSync(path)]));
}

/**
 * The Hub's HTTP API for datasets, on loopback. docs/storage.md names the page of
 * the Hub's documentation behind each part, and the parts that only its clients' source shows.
 */
export class MockHub {
  /** For `openHub`, a child process or `vi.stubEnv`. It hides any token of the real user. */
  env = { HF_ENDPOINT: "", HF_TOKEN: "", HF_TOKEN_PATH: devNull };
  storageUrl = "";
  requests: Seen[] = [];
  pageSize = 1000;
  /** False leaves out the headers and the route that the documentation does not have. */
  undocumented = true;
  /** For a private or missing dataset, without a token. The documentation gives both 401 and 404. */
  anonymousStatus = 401;
  /** Refuses a gated dataset's description too, as the documentation of `GatedRepoError` shows. */
  gatesInfo = false;
  /** The requests left, and the seconds until there are more. */
  quota = { left: Number.MAX_SAFE_INTEGER, seconds: 300 };
  /** The host in links to the next page. Default: the Hub's own. */
  linkOrigin = "";
  /** Raise it to expire every signed address. */
  signature = 1;
  /** Makes each signed address valid for one range only. */
  signRanges = false;
  fault: (request: Seen) => Fault | undefined = () => undefined;
  readonly writes = new HubWrites(this);
  #repos = new Map<string, Repo>();
  #stops: (() => void)[] = [];

  static async start(): Promise<MockHub> {
    const mock = new MockHub();
    const hub = await serve((request, response) => mock.#handle("hub", request, response));
    const storage = await serve((request, response) => mock.#handle("storage", request, response));
    mock.env.HF_ENDPOINT = hub.url;
    mock.storageUrl = storage.url;
    mock.#stops = [hub.stop, storage.stop];
    return mock;
  }

  stop(): void {
    for (const stop of this.#stops) stop();
  }

  has(name: string): boolean {
    return this.#repos.has(name);
  }

  /** The files at a tag or branch. */
  files(name: string, ref = "main"): Files {
    const { commits, tags, branches } = this.repo(name);
    return new Map(commits.get(tags.get(ref) ?? branches.get(ref) ?? ""));
  }

  /** The repository `owner/name`, made at first use. */
  repo(name: string): Repo {
    const repo = this.#repos.get(name) ?? {
      readers: ["hf_reader", "hf_writer"],
      branches: new Map(),
      tags: new Map(),
      commits: new Map(),
    };
    this.#repos.set(name, repo);
    return repo;
  }

  /** Makes `files` the whole content of a branch, and returns the commit. */
  push(name: string, files: Files, { branch = "main", tag = "" } = {}): string {
    const repo = this.repo(name);
    const commit = hash("sha1", `${name} ${repo.commits.size}`);
    repo.commits.set(commit, files);
    repo.branches.set(branch, commit);
    if (tag) repo.tags.set(tag, commit);
    return commit;
  }

  #handle(server: Seen["server"], request: IncomingMessage, response: ServerResponse): void {
    const url = new URL(request.url ?? "", this.env.HF_ENDPOINT);
    const { authorization, range } = request.headers;
    const { method = "GET" } = request;
    const seen = { server, method, path: decodeURIComponent(url.pathname), authorization, range };
    this.requests.push(seen);
    const fault = this.fault(seen);
    if (fault === "drop") request.socket.destroy();
    else if (typeof fault === "object")
      response.writeHead(fault.status, fault.headers).end(fault.body);
    else if (method !== "GET" && method !== "HEAD") {
      this.#write(url, seen, request, fault ? undefined : response).catch(() => response.destroy());
    } else if (server === "hub") {
      if (this.#admit(url, response)) this.#answer(url, seen, response);
      else response.writeHead(429).end();
    } else if (url.searchParams.get("signature") !== this.#sign(range))
      response.writeHead(403).end();
    else {
      const [, owner, name, commit, ...path] = seen.path.split("/");
      const bytes = this.repo(`${owner}/${name}`).commits.get(commit)?.get(path.join("/"));
      sendBytes(response, bytes ?? new Uint8Array(0), range, `"storage-${this.signature}"`);
    }
  }

  async #write(url: URL, seen: Seen, request: IncomingMessage, response?: ServerResponse) {
    const body = await buffer(request);
    const account = ACCOUNTS.get(seen.authorization?.replace("Bearer ", "") ?? "") ?? [];
    const [status, value, headers] =
      seen.server === "hub"
        ? this.writes.answer(seen.method, url, account, body)
        : this.writes.put(url, request.headers, body);
    if (!response) throw new Error("the reply is lost");
    response.writeHead(status, { "content-type": "application/json", ...headers });
    response.end(JSON.stringify(status < 300 ? value : { error: value }));
  }

  #admit(url: URL, response: ServerResponse): boolean {
    const bucket = url.pathname.includes("/resolve") ? "resolvers" : "api";
    const admitted = this.quota.left > 0;
    if (admitted) this.quota.left--;
    response.setHeader("ratelimit", `"${bucket}";r=${this.quota.left};t=${this.quota.seconds}`);
    return admitted;
  }

  #sign(range: string | undefined): string {
    return hash("sha1", `${this.signature} ${this.signRanges && range}`);
  }

  #answer(url: URL, { authorization, range }: Seen, response: ServerResponse): unknown {
    const json = (value: unknown, headers = {}, status = 200) =>
      response
        .writeHead(status, { "content-type": "application/json", ...headers })
        .end(JSON.stringify(value));
    const refuse = (status: number, code: string, error: string) => {
      const headers = { ...(code && { "x-error-code": code }), "x-error-message": error };
      return json({ error }, this.undocumented ? headers : {}, status);
    };
    const redirect = (status: number, location: string, headers = {}) =>
      response.writeHead(status, { location, ...headers }).end();

    const token = authorization?.replace("Bearer ", "") ?? "";
    const [account, role] = ACCOUNTS.get(token) ?? [];
    if (token && !account) return refuse(401, "", "Invalid credentials in Authorization header");
    if (url.pathname === "/api/whoami-v2") {
      if (!account) return refuse(401, "", "Invalid username or password.");
      const auth = { type: "access_token", accessToken: { role } };
      return json({ type: "user", name: account, orgs: [], auth });
    }
    const match = API.exec(url.pathname) ?? RESOLVE.exec(url.pathname) ?? CACHE.exec(url.pathname);
    if (!match || (match[2] === "auth-check" && !this.undocumented)) {
      return refuse(404, "", "No such route");
    }
    const [, name, route, ref, path] = match.map((part) => decodeURIComponent(part ?? ""));
    const repo = this.#repos.get(name);
    if (repo?.movedTo) return redirect(307, url.pathname.replace(name, repo.movedTo) + url.search);
    const allowed = repo?.readers.includes(token);
    if (!repo || (repo.private && !allowed)) {
      return token || this.anonymousStatus === 404
        ? refuse(404, "RepoNotFound", "Repo not found")
        : refuse(401, "RepoNotFound", "Invalid username or password.");
    }
    if (repo.disabled) return refuse(403, "", "Access to this resource is disabled.");
    const open = !this.gatesInfo && ["refs", "revision", "tree"].includes(route);
    if (repo.gated && !allowed && !open) {
      const error = `Access to dataset ${name} is restricted and you are not in the authorized list.`;
      return refuse(token ? 403 : 401, "GatedRepo", error);
    }
    if (route === "auth-check") return response.end("OK");
    if (route === "refs") {
      const refs = (kind: string, commits: Map<string, string>) =>
        [...commits]
          // Pull requests are listed apart, and only on request.
          .filter(([name]) => !name.startsWith("refs/"))
          .map(([name, targetCommit]) => ({ name, ref: `refs/${kind}/${name}`, targetCommit }));
      const [branches, tags] = [refs("heads", repo.branches), refs("tags", repo.tags)];
      return json({ branches, tags, converts: [] });
    }

    const commit = repo.tags.get(ref) ?? repo.branches.get(ref) ?? ref;
    const files = repo.commits.get(commit);
    if (!files) return refuse(404, "RevisionNotFound", "Revision not found");
    if (route === "revision") {
      const gated = repo.gated ? "manual" : false;
      const lastModified = "2025-03-04T05:06:07.000Z";
      const all = Object.entries({
        sha: commit,
        private: Boolean(repo.private),
        gated,
        lastModified,
        siblings: [...files.keys()].map((rfilename) => ({ rfilename })),
      });
      const asked = url.searchParams.getAll("expand");
      const given = all.filter(([key]) => asked.length === 0 || asked.includes(key));
      return json({ id: name, ...Object.fromEntries(given) });
    }
    if (route === "tree") {
      const entries = treeOf(files, path, url.searchParams.get("recursive")?.toLowerCase());
      if (path && entries.length === 0) return refuse(404, "EntryNotFound", "Entry not found");
      const start = Number(atob(url.searchParams.get("cursor") ?? ""));
      const end = start + Math.min(this.pageSize, Number(url.searchParams.get("limit") ?? 1000));
      url.searchParams.set("cursor", btoa(String(end)));
      const link = `<${this.linkOrigin || url.origin}${url.pathname}${url.search}>; rel="next"`;
      return json(entries.slice(start, end), end < entries.length ? { link } : {});
    }

    const bytes = files.get(path);
    if (!bytes) return refuse(404, "EntryNotFound", "Entry not found");
    response.setHeader("x-repo-commit", commit);
    if (!LFS.test(path)) {
      return route === "resolve"
        ? redirect(307, `/api/resolve-cache/datasets/${name}/${commit}/${match[4]}`)
        : sendBytes(response, bytes, range, `"${blobId(bytes)}"`);
    }
    const place = `${this.storageUrl}/${name}/${commit}/${match[4]}`;
    return redirect(302, `${place}?signature=${this.#sign(range)}`, {
      "x-xet-hash": hash("sha256", path),
      "x-linked-etag": `"${hash("sha256", bytes)}"`,
      "x-linked-size": bytes.length,
    });
  }
}

/** The order is not promised, so here it is the reverse of the usual one. */
function treeOf(files: Files, folder: string, recursive: string | undefined) {
  const prefix = folder && `${folder}/`;
  const entries = new Map<string, object>();
  for (const [path, bytes] of files) {
    if (!path.startsWith(prefix)) continue;
    for (let at = path.indexOf("/", prefix.length); at >= 0; at = path.indexOf("/", at + 1)) {
      const parent = path.slice(0, at);
      entries.set(parent, { type: "directory", oid: hash("sha1", parent), size: 0, path: parent });
    }
    const size = bytes.length;
    const lfs = LFS.test(path) ? { oid: hash("sha256", bytes), size, pointerSize: 130 } : undefined;
    entries.set(path, { type: "file", oid: blobId(bytes), size, path, lfs });
  }
  return [...entries]
    .filter(([path]) => recursive === "true" || !path.includes("/", prefix.length))
    .map(([, entry]) => entry)
    .reverse();
}

function sendBytes(response: ServerResponse, bytes: Uint8Array, range = "", etag = ""): void {
  const [, first, last] = /^bytes=(\d+)-(\d*)$/.exec(range) ?? [];
  const start = Number(first ?? 0);
  const part = bytes.subarray(start, last ? Number(last) + 1 : undefined);
  const place = `bytes ${start}-${start + part.length - 1}/${bytes.length}`;
  const headers = { etag, "content-length": part.length, ...(first && { "content-range": place }) };
  response.writeHead(first ? 206 : 200, headers).end(part);
}
