import { createHash } from "node:crypto";
import { AwsV4Signer } from "aws4fetch";
import { encodeComponent, encodePath } from "../remote/url-path.ts";
import type { S3Credentials } from "./credentials.ts";
import {
  isTransient,
  isTransientNetworkError,
  networkError,
  parseRefusal,
  type Refusal,
  refusalError,
} from "./failure.ts";
import { bucketUrl, isRegion, type Settings } from "./settings.ts";
import { type Exchange, type Reply, Transport } from "./transport.ts";

/** TLS already protects a body, so a large one is not hashed a second time. */
const MAX_HASHED_OVER_TLS = 1 << 20;

export interface S3Request {
  readonly method: "GET" | "HEAD" | "PUT" | "POST" | "DELETE";
  /** Empty for the bucket itself. */
  readonly key: string;
  readonly query?: Readonly<Record<string, string>>;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: readonly Uint8Array[];
  readonly into?: Uint8Array;
  /** The root element of a success. S3 can start a 200, and then end it with an error. */
  readonly result?: string;
  /** Refusals that the caller handles. */
  readonly accept?: (refusal: Refusal) => boolean;
  /** The name in errors, if not the key's. */
  readonly file?: string;
}

export interface S3Reply extends Reply {
  /** The body, if a `result` was asked for. */
  readonly xml: string;
  readonly refusal: Refusal | undefined;
  /** Whether an earlier attempt was sent, which may have taken effect. */
  readonly repeated: boolean;
}

/** Signs requests to one bucket, and repeats those that may yet succeed. */
export class S3Client {
  readonly settings: Settings;
  readonly #transport: Transport;
  readonly #signingKeys = new Map<string, ArrayBuffer>();
  #region: string;

  constructor(settings: Settings) {
    this.settings = settings;
    this.#transport = new Transport(settings.timeoutMs);
    this.#region = settings.region;
  }

  uri(key: string): string {
    return `s3://${this.settings.bucket}${key && `/${key}`}`;
  }

  async send(request: S3Request): Promise<S3Reply> {
    const { retry } = this.settings;
    const file = request.file ?? this.uri(request.key);
    let redirected = false;
    for (let attempt = 1; ; attempt++) {
      const last = attempt >= retry.maxAttempts;
      const region = this.#region;
      const credentials = await this.settings.credentials();
      const exchange = await this.#prepare(request, region, credentials);
      const reply = await this.#transport.send(exchange).catch((error: unknown) => {
        if (!last && isTransientNetworkError(error)) return undefined;
        throw networkError(error, exchange.url.origin, file);
      });
      if (reply) {
        const { xml, refusal } = interpret(reply, request, credentials);
        if (!refusal || request.accept?.(refusal)) {
          return { ...reply, xml, refusal, repeated: attempt > 1 };
        }
        const actual = String(reply.headers["x-amz-bucket-region"] ?? region);
        if (!redirected && actual !== region && isRegion(actual)) {
          redirected = true;
          this.#region = actual;
          continue;
        }
        if (last || !isTransient(refusal)) throw refusalError(refusal, file);
      }
      await retry.pause(attempt);
    }
  }

  async #prepare(
    { method, key, query = {}, headers: given, body = [], into }: S3Request,
    region: string,
    credentials: S3Credentials | undefined,
  ): Promise<Exchange> {
    const url = new URL(`${bucketUrl(this.settings, region)}/${encodePath(key)}`);
    url.search = Object.entries(query)
      .map(([name, value]) => `${name}=${encodeComponent(value)}`)
      .join("&");
    const size = body.reduce((sum, part) => sum + part.length, 0);
    let headers = { ...given };
    if (credentials) {
      const hashed = url.protocol === "http:" || size <= MAX_HASHED_OVER_TLS;
      headers["x-amz-content-sha256"] = hashed ? sha256(body) : "UNSIGNED-PAYLOAD";
      const { accessKeyId, secretAccessKey, sessionToken } = credentials;
      const signer = new AwsV4Signer({
        method,
        url: url.href,
        headers,
        accessKeyId,
        secretAccessKey,
        sessionToken,
        region,
        service: "s3",
        cache: this.#signingKeys,
      });
      headers = Object.fromEntries((await signer.sign()).headers);
    }
    if (method === "PUT" || method === "POST") headers["content-length"] = String(size);
    return { method, url, headers, body, into };
  }
}

function interpret(
  { status, body }: Reply,
  { result }: S3Request,
  credentials: S3Credentials | undefined,
): Pick<S3Reply, "xml" | "refusal"> {
  if (status < 300 && !result) return { xml: "", refusal: undefined };
  const xml = new TextDecoder().decode(body);
  const succeeded = status < 300 && xml.includes(`</${result}>`);
  return { xml, refusal: succeeded ? undefined : parseRefusal(status, xml, credentials) };
}

function sha256(parts: readonly Uint8Array[]): string {
  const hash = createHash("sha256");
  for (const part of parts) hash.update(part);
  return hash.digest("hex");
}
