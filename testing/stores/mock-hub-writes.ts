import { createHash } from "node:crypto";
import type { MockHub } from "./mock-hub.ts";

/** A status, and the JSON of a success or the words of a refusal. */
export type Answer = [status: number, body: unknown, headers?: Record<string, string>];

export const LFS = /\.(parquet|mp4|png|jpg|bin)$/;
const ROUTE = /^\/api\/datasets\/([^/]+\/[^/]+)\/(preupload|commit|tag|branch)\/([^/]+)$/;
const BATCH = /^\/datasets\/([^/]+\/[^/]+)\.git\/info\/lfs\/objects\/(batch)$/;

export const hash = (name: string, bytes: Uint8Array | string) =>
  createHash(name).update(bytes).digest("hex");

export const blobId = (bytes: Uint8Array) =>
  hash("sha1", Buffer.concat([Buffer.from(`blob ${bytes.length}\0`), bytes]));

/** The write side of the mock: Git LFS with basic and multipart transfers, and no Xet. */
export class HubWrites {
  /** A larger file goes in parts of this size. */
  partSize = 1 << 30;
  /** The large files of one commit. */
  maxLfsFiles = 25_000;
  /** The SHA-256 of each large file that has arrived. */
  readonly uploaded: string[] = [];
  readonly #hub: MockHub;
  readonly #objects = new Map<string, Uint8Array>();
  readonly #parts = new Map<string, Uint8Array>();

  constructor(hub: MockHub) {
    this.#hub = hub;
  }

  #store(oid: string, bytes: Uint8Array): Answer {
    if (hash("sha256", bytes) !== oid) return [400, "The checksum does not match"];
    this.#objects.set(oid, bytes);
    this.uploaded.push(oid);
    return [200, {}];
  }

  /** At the storage server, which like S3 takes no token and no body of unknown length. */
  put(url: URL, headers: Record<string, unknown>, body: Buffer): Answer {
    if (headers.authorization) return [400, "Only one auth mechanism allowed"];
    if (headers["content-length"] === undefined) return [501, "Not implemented"];
    if (!url.searchParams.has("part")) return this.#store(url.pathname.slice(1), body);
    const etag = `"${hash("md5", body)}"`;
    this.#parts.set(etag, body);
    return [200, {}, { etag }];
  }

  answer(method: string, url: URL, [account, role]: string[], body: Buffer): Answer {
    const json = () => JSON.parse(body.toString());
    if (url.pathname === "/api/complete_multipart") {
      const parts = json().parts.map(({ etag }) => this.#parts.get(etag) ?? Buffer.of());
      return this.#store(json().oid, Buffer.concat(parts));
    }
    if (url.pathname === "/api/validate-yaml") return [200, { errors: [], warnings: [] }];
    if (!account) return [401, "Invalid username or password."];
    const creates = url.pathname === "/api/repos/create";
    const [, named = "", route, escaped = ""] =
      ROUTE.exec(url.pathname) ?? BATCH.exec(url.pathname) ?? [];
    const name = creates ? `${json().organization ?? account}/${json().name}` : named;
    if (!name) return [404, "No such route"];
    if (role !== "write" || !name.startsWith(`${account}/`)) {
      return [403, `You don't have the rights to write under the namespace of ${name}`];
    }
    if (creates) return this.#create(name, json());
    if (!this.#hub.has(name)) return [404, "Repo not found"];
    const ref = decodeURIComponent(escaped);
    if (route === "batch") return [200, this.#batch(json().objects)];
    if (route === "commit") return this.#commit(name, ref, body.toString());
    if (route === "preupload") {
      const modeOf = ({ path, size }) => (LFS.test(path) && size > 0 ? "lfs" : "regular");
      const files = json().files.map((file) => ({
        path: file.path,
        uploadMode: modeOf(file),
        shouldIgnore: false,
      }));
      return [200, { files }];
    }
    const { tags, branches, commits } = this.#hub.repo(name);
    if (method === "DELETE") {
      return (route === "tag" ? tags : branches).delete(ref)
        ? [200, {}]
        : [404, "Revision not found"];
    }
    const commit = branches.get(ref) ?? ref;
    if (route !== "tag" || !commits.has(commit)) return [404, "Revision not found"];
    if (tags.has(json().tag)) return [409, "Tag reference exists already"];
    tags.set(json().tag, commit);
    return [200, {}];
  }

  #create(name: string, settings: { visibility?: string; private?: boolean }): Answer {
    if (this.#hub.has(name)) return [409, "You already created this dataset repo"];
    this.#hub.push(name, new Map([[".gitattributes", Buffer.from("*.mp4 filter=lfs\n")]]));
    this.#hub.repo(name).private = settings.visibility === "private" || settings.private === true;
    return [200, { url: `${this.#hub.env.HF_ENDPOINT}/datasets/${name}`, id: hash("md5", name) }];
  }

  #batch(objects: { oid: string; size: number }[]) {
    const uploadOf = (oid: string, size: number) => {
      const href = `${this.#hub.storageUrl}/${oid}`;
      if (size <= this.partSize) return { href };
      const parts = Array.from({ length: Math.ceil(size / this.partSize) }, (_, at) => [
        String(at + 1).padStart(5, "0"),
        `${href}?part=${at + 1}`,
      ]);
      const header = { chunk_size: String(this.partSize), ...Object.fromEntries(parts) };
      return { href: `${this.#hub.env.HF_ENDPOINT}/api/complete_multipart`, header };
    };
    return {
      transfer: "basic",
      objects: objects.map(({ oid, size }) => ({
        oid,
        size,
        ...(!this.#objects.has(oid) && { actions: { upload: uploadOf(oid, size) } }),
      })),
    };
  }

  #commit(name: string, branch: string, text: string): Answer {
    const [header, ...lines] = text
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    const { branches, commits } = this.#hub.repo(name);
    const head = branches.get(branch) ?? "";
    if ((header.value.parentCommit ?? head) !== head) return [412, "A commit has happened since"];
    if (lines.filter(({ key }) => key === "lfsFile").length > this.maxLfsFiles) {
      return [413, "Too many LFS files in one commit"];
    }
    const files = new Map(commits.get(head));
    for (const { key, value } of lines) {
      const bytes =
        key === "file" ? Buffer.from(value.content, "base64") : this.#objects.get(value.oid);
      if (bytes) files.set(value.path, bytes);
      else if (key !== "deletedFile") return [400, `${value.path} was not uploaded`];
      else if (!files.delete(value.path)) return [404, `${value.path} does not exist`];
    }
    const commitOid = this.#hub.push(name, files, { branch });
    const commitUrl = `${this.#hub.env.HF_ENDPOINT}/datasets/${name}/commit/${commitOid}`;
    return [200, { success: true, commitOid, commitUrl, hookOutput: "" }];
  }
}
