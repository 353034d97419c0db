import { NotFoundError, ReelhouseError } from "../errors.ts";
import type { HttpClient } from "../http/client.ts";
import { optional } from "../optional.ts";
import { checkFilePath, folderPrefix, type ObjectInfo } from "../store.ts";
import {
  type Account,
  datasetNotFound,
  isBareNotFound,
  malformedReply,
  revisionNotFound,
} from "./failure.ts";
import type { HubOptions, HubSettings } from "./settings.ts";

export const loadClient = () => optional(import("@huggingface/hub"), "@huggingface/hub", "the Hub");

export const MAX_REPLY_BYTES = 64 << 20;
const COMMIT = /^[0-9a-f]{40}$/;
const SHA256 = /^[0-9a-f]{64}$/;

export interface Pin {
  readonly commit: string;
  /** When the repository last changed, in milliseconds since the epoch. */
  readonly modified: number;
  readonly isPrivate: boolean;
}

/** The official client, over a transport that retries, times out and explains refusals. */
export class HubApi {
  readonly #settings: HubSettings;
  readonly #client: HttpClient;

  constructor(settings: HubSettings, client: HttpClient) {
    this.#settings = settings;
    this.#client = client;
  }

  /** Resolves the revision to a commit, and makes sure that its files may be read. */
  async pin(choose: HubOptions["defaultRevision"]): Promise<Pin> {
    try {
      return await this.#resolve(choose);
    } catch (error) {
      const unseen = error instanceof NotFoundError && error.code === "HUB_DATASET_NOT_FOUND";
      throw unseen ? datasetNotFound(this.#settings, await this.#account()) : error;
    }
  }

  async #resolve(choose: HubOptions["defaultRevision"]): Promise<Pin> {
    const { repo, endpoint } = this.#settings;
    const revision = this.#settings.revision ?? choose?.(await this.#refNames()) ?? "main";
    const { datasetInfo } = await loadClient();
    const { sha, gated, updatedAt, ...info } = await this.#parsing("commit", () =>
      datasetInfo({
        name: repo,
        revision,
        additionalFields: ["sha"],
        hubUrl: endpoint,
        fetch: this.#fetcher(),
      }),
    ).catch(async (error: unknown) => {
      if (!isBareNotFound(error)) throw error;
      // This fails if what is missing is the dataset.
      await this.refs();
      throw revisionNotFound({ ...this.#settings, revision });
    });
    if (typeof sha !== "string" || !COMMIT.test(sha)) throw malformedReply("commit", repo);
    // A gated dataset shows its listing to anyone, and would refuse only the first download.
    if (gated) await this.#get("auth-check");
    return { commit: sha, modified: updatedAt.getTime() || 0, isPrivate: info.private };
  }

  /** Every file below the location's folder, by its path from there. */
  async files({ commit, modified }: Pin): Promise<Map<string, ObjectInfo>> {
    const files = new Map<string, ObjectInfo>();
    for (const [path, { size, id }] of await this.contents(commit)) {
      files.set(path, { path, size, modified, ...(SHA256.test(id) && { sha256: id }) });
    }
    return files;
  }

  /** The same, each with its SHA-256 if it is in Git LFS, and else the id of its Git blob. */
  async contents(commit: string): Promise<Map<string, { size: number; id: string }>> {
    const { repo, folder, endpoint } = this.#settings;
    const { listFiles } = await loadClient();
    const entries = listFiles({
      repo: { type: "dataset", name: repo },
      revision: commit,
      path: folder,
      recursive: true,
      hubUrl: endpoint,
      fetch: this.#fetcher(),
    });
    const prefix = folderPrefix(folder);
    const files = new Map<string, { size: number; id: string }>();
    await this.#parsing("listing", async () => {
      for await (const { type, path: whole, size: listed, lfs, oid } of entries) {
        if (type === "directory") continue;
        const size = lfs?.size ?? listed;
        if (!whole.startsWith(prefix) || !Number.isSafeInteger(size) || size < 0) {
          throw malformedReply("listing", repo);
        }
        const path = checkFilePath(whole.slice(prefix.length));
        files.set(path, { size, id: lfs?.oid ?? oid?.slice(0, 40) ?? "" });
      }
    });
    return files;
  }

  async #refNames(): Promise<string[]> {
    const { branches, tags } = await this.refs();
    return [...branches.keys(), ...tags.keys()];
  }

  /** Each with its commit. The client has no call for this. */
  async refs(): Promise<Record<"branches" | "tags", Map<string, unknown>>> {
    const text = await this.#get("refs");
    if (text === undefined) throw datasetNotFound(this.#settings);
    return this.#parsing("branches and tags", async () => {
      const refs: Record<"branches" | "tags", Record<string, unknown>[]> = JSON.parse(text);
      const byName = (kind: keyof typeof refs) =>
        new Map(refs[kind].map(({ name, targetCommit }) => [String(name), targetCommit]));
      return { branches: byName("branches"), tags: byName("tags") };
    });
  }

  /** Undefined if the Hub does not say: this only sharpens a message. */
  async #account(): Promise<Account | undefined> {
    const { endpoint, token } = this.#settings;
    if (!token) return undefined;
    const { whoAmI } = await loadClient();
    try {
      const { name, auth } = await whoAmI({
        accessToken: token,
        hubUrl: endpoint,
        fetch: this.#fetcher(),
      });
      const unlimited = ["read", "write"].includes(auth.accessToken?.role ?? "");
      return /^[\w.-]+$/.test(name ?? "") ? { name, unlimited } : undefined;
    } catch {
      return undefined;
    }
  }

  /** Undefined after a 404 that gives no reason. */
  async #get(route: string): Promise<string | undefined> {
    const { endpoint, repo } = this.#settings;
    try {
      return await (await this.#fetcher()(`${endpoint}/api/datasets/${repo}/${route}`)).text();
    } catch (error) {
      if (isBareNotFound(error)) return undefined;
      throw error;
    }
  }

  /** A `fetch` for one call and its pages. */
  #fetcher(): (input: string | URL | Request) => Promise<Response> {
    const { endpoint, repo } = this.#settings;
    const asked = new Set<string>();
    return async (input) => {
      // A mirror's link to the next page may name another host, which must not see the token.
      const route = /\/api\/(?:datasets\/.*|whoami-v2$)/s.exec(String(input))?.[0];
      if (!route || asked.has(route)) throw malformedReply("link to the next page", repo);
      asked.add(route);
      const reply = await this.#client.request(new URL(endpoint + route), "GET", MAX_REPLY_BYTES);
      const headers = { link: reply.header("link") ?? "" };
      return new Response(new TextDecoder().decode(reply.body), { headers });
    };
  }

  /** The client trusts a reply's shape, and throws a `TypeError` or `SyntaxError` at a wrong one. */
  async #parsing<T>(what: string, call: () => Promise<T>): Promise<T> {
    try {
      return await call();
    } catch (error) {
      throw error instanceof ReelhouseError ? error : malformedReply(what, this.#settings.repo);
    }
  }
}
