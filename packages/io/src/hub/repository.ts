import { createHash } from "node:crypto";
import { pathToFileURL } from "node:url";
import { hasCode, InvalidInputError, ReelhouseError, StorageError } from "../errors.ts";
import { HttpClient } from "../http/client.ts";
import { proxiedFetch } from "../remote/proxy.ts";
import { encodePath } from "../remote/url-path.ts";
import { HubApi, loadClient, MAX_REPLY_BYTES } from "./api.ts";
import {
  explainRefusal,
  explainWriteRefusal,
  hubChanged,
  isBareNotFound,
  malformedReply,
  tokenMissing,
} from "./failure.ts";
import { type HubSettings, resolveSettings } from "./settings.ts";

/** A file whose bytes the Hub has, or that a commit will carry. */
export interface Addition {
  readonly path: string;
  /** What a listing will call its content: the SHA-256 in Git LFS, else the id of its Git blob. */
  readonly id: string;
  /** Its line of a commit. */
  readonly line: string;
}

export const gitBlobId = (bytes: Uint8Array) =>
  createHash("sha1").update(`blob ${bytes.length}\0`).update(bytes).digest("hex");

function additionOf(line: string): Addition {
  const { path, oid, content }: Record<string, string> = JSON.parse(line).value;
  return { path: String(path), id: oid ?? gitBlobId(Buffer.from(content ?? "", "base64")), line };
}

/** The branch `main` of a dataset on the Hub, for one writer. */
export class HubRepository {
  readonly name: string;
  /** Its page. */
  readonly url: string;
  readonly api: HubApi;
  /** The commit that was last read or made, and its files by path. */
  head = "";
  files: ReadonlyMap<string, { readonly id: string; readonly size: number }> = new Map();
  isPrivate = true;
  readonly #settings: HubSettings;
  readonly #reader: HttpClient;
  readonly #writer: HttpClient;
  readonly #anonymous: HttpClient;
  readonly #route: string;

  private constructor(settings: HubSettings) {
    const { endpoint, repo, token } = settings;
    const fetch = proxiedFetch();
    const withToken = { fetch, headers: { authorization: `Bearer ${token}` } };
    this.name = repo;
    this.url = `${endpoint}/datasets/${repo}`;
    this.#route = `${endpoint}/api/datasets/${repo}`;
    this.#settings = settings;
    this.#reader = new HttpClient(withToken, (reply) => explainRefusal(reply, settings));
    this.#writer = new HttpClient(withToken, (reply) => explainWriteRefusal(reply, settings));
    this.#anonymous = new HttpClient({ fetch }, (reply) => explainWriteRefusal(reply, settings));
    this.api = new HubApi(settings, this.#reader);
  }

  /** Makes the repository if there is none. Only then does `visibility` count. */
  static async open(location: string, visibility: "public" | "private"): Promise<HubRepository> {
    const settings = await resolveSettings(location, {});
    if (settings.revision !== undefined || settings.folder !== "") {
      throw new InvalidInputError("LOCATION_INVALID", "only a whole repository can be written", {
        hint: `use hf://datasets/${settings.repo}, without a revision or folder`,
      });
    }
    if (!settings.token) throw tokenMissing(settings);
    const repository = new HubRepository(settings);
    await repository.#readHead().catch(async (error: unknown) => {
      if (!hasCode(error, "HUB_DATASET_NOT_FOUND")) throw error;
      await repository.#create(visibility);
    });
    return repository;
  }

  async #readHead(): Promise<void> {
    const pin = await this.api.pin(undefined);
    await this.#moveTo(pin.commit);
    this.isPrivate = pin.isPrivate;
  }

  async #moveTo(commit: string): Promise<void> {
    this.files = await this.api.contents(commit);
    this.head = commit;
  }

  async #create(visibility: "public" | "private"): Promise<void> {
    const { createRepo } = await loadClient();
    const parameters = { ...this.#parameters(), visibility, accessToken: "" };
    await this.#calling(() => createRepo(parameters)).catch((error: unknown) => {
      // Another process has made it, or a request of ours whose reply was lost.
      if (!hasCode(error, "HUB_CHANGED")) throw error;
    });
    await this.#readHead();
    if (visibility === "public" || this.isPrivate) return;
    throw new StorageError("HUB_REFUSED", `${this.name} was to be made private, and is public`, {
      file: `hf://datasets/${this.name}`,
      hint: `nothing was uploaded; make it private at ${this.url}/settings, and run again`,
    });
  }

  #parameters() {
    return {
      repo: { type: "dataset", name: this.name } as const,
      hubUrl: this.#settings.endpoint,
      fetch: (url: string | URL | Request, init: RequestInit = {}) => this.#send(String(url), init),
    };
  }

  /** The token is added here, and only for the Hub itself: an upload's address is signed. */
  async #send(address: string, init: RequestInit): Promise<Response> {
    const headers = new Headers(init.headers);
    headers.delete("authorization");
    const toHub = init.method !== "PUT" && address.startsWith(`${this.#settings.endpoint}/`);
    const client = toHub ? this.#writer : this.#anonymous;
    const reply = await client.send(new URL(address), { ...init, headers }, MAX_REPLY_BYTES);
    const etag = reply.header("etag") ?? "";
    return new Response(new TextDecoder().decode(reply.body), { headers: { etag } });
  }

  /** The client has errors of its own, and trusts a reply's shape. */
  async #calling<T>(call: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    try {
      return await call();
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof ReelhouseError) throw error;
      if (!(error instanceof (await loadClient()).HubApiError)) {
        throw malformedReply("answer to a write", this.name);
      }
      throw new StorageError("HUB_REFUSED", `the Hub refused a file: ${error.message}`, {
        file: `hf://datasets/${this.name}`,
        hint: "check the account's storage quota, and the Hub's limits on files",
      });
    }
  }

  /** A small file at `head`. */
  async read(path: string): Promise<Uint8Array | undefined> {
    const file = this.files.get(path);
    if (!file) return undefined;
    const url = new URL(`${this.url}/resolve/${this.head}/${encodePath(path)}`);
    const { body } = await this.#reader.request(url, "GET", MAX_REPLY_BYTES);
    if (body?.length === file.size) return body;
    throw malformedReply(path, this.name);
  }

  /**
   * Uploads local files, and commits nothing. The client knows only whole commits, for which all
   * files would have to be on disk at once. So its last request is kept for `commit`.
   */
  async upload(files: ReadonlyMap<string, string | Blob>, signal: AbortSignal) {
    const { commit } = await loadClient();
    const parameters = this.#parameters();
    let lines: string[] = [];
    const fetch: typeof parameters.fetch = async (url, init) => {
      if (url !== `${this.#route}/commit/main`) return parameters.fetch(url, init);
      lines = String(init?.body).split("\n").slice(1);
      return Response.json({});
    };
    const operations = [...files].map(([path, file]) => ({
      operation: "addOrUpdate" as const,
      path,
      content: file instanceof Blob ? file : pathToFileURL(file),
    }));
    // The client never takes its listener off a signal.
    const settings = { title: "upload", useXet: false, abortSignal: AbortSignal.any([signal]) };
    signal.throwIfAborted();
    await this.#calling(() => commit({ ...parameters, ...settings, operations, fetch }), signal);
    return lines.map(additionOf);
  }

  /** Commits on `head`, and checks the listing. Rejects with `HUB_CHANGED` if `main` has moved. */
  async commit(summary: string, additions: readonly Addition[], deletions: readonly string[]) {
    const body = [
      JSON.stringify({ key: "header", value: { summary, parentCommit: this.head } }),
      ...additions.map(({ line }) => line),
      ...deletions.map((path) => JSON.stringify({ key: "deletedFile", value: { path } })),
    ].join("\n");
    const expected = new Map([...this.files].map(([path, { id }]) => [path, id]));
    for (const { path, id } of additions) expected.set(path, id);
    for (const path of deletions) expected.delete(path);
    const request = { method: "POST", headers: { "content-type": "application/x-ndjson" }, body };
    try {
      const reply = await this.#send(`${this.#route}/commit/main`, request);
      await this.#calling(async () =>
        this.#moveTo(JSON.parse(await reply.text()).commitOid.trim()),
      );
    } catch (error) {
      // So it answers too when a request is repeated because its reply was lost.
      if (!hasCode(error, "HUB_CHANGED")) throw error;
      await this.#readHead();
    }
    // The Hub lists in `.gitattributes` each file that it puts into Git LFS for its size.
    const differing = [...new Set([...expected.keys(), ...this.files.keys()])].filter(
      (path) => path !== ".gitattributes" && expected.get(path) !== this.files.get(path)?.id,
    );
    if (differing.length > 0) throw hubChanged(this.#settings, differing);
  }

  async deleteRef(kind: "tag" | "branch", name: string): Promise<void> {
    await this.#send(`${this.#route}/${kind}/${name}`, { method: "DELETE" }).catch((error) => {
      if (!isBareNotFound(error)) throw error;
    });
  }

  /** Points a tag at `head`. The Hub moves none, so for a moment there is no such tag. */
  async moveTag(tag: string): Promise<void> {
    const target = async () => (await this.api.refs()).tags.get(tag);
    const before = await target();
    if (before === this.head) return;
    if (before !== undefined) await this.deleteRef("tag", tag);
    const [headers, body] = [{ "content-type": "application/json" }, JSON.stringify({ tag })];
    await this.#send(`${this.#route}/tag/${this.head}`, { method: "POST", headers, body }).catch(
      async (error: unknown) => {
        if (!hasCode(error, "HUB_CHANGED") || (await target()) !== this.head) throw error;
      },
    );
  }
}
