import { InvalidInputError, ReelhouseError, StorageError } from "../errors.ts";
import type { Keys } from "../option-keys.ts";
import {
  askedDelayMs,
  type RetryOptions,
  RetryPolicy,
  TRANSIENT_STATUSES,
} from "../remote/retry.ts";
import { concatBytes } from "../sink.ts";
import { fileNotFound } from "../store.ts";

/** A refusal may explain itself in more bytes than the file has. */
const MAX_REFUSAL_BYTES = 64 << 10;
/** `fetch` tells nothing of an upload's progress, so it gets the time that this speed needs. */
const SLOWEST_BYTES_PER_MS = 8;

export interface HttpOptions extends RetryOptions {
  /** Sent with every request, such as `authorization`. */
  readonly headers?: Readonly<Record<string, string>> | undefined;
  /** How long the server may stay silent before an attempt is given up. Default: 60,000. */
  readonly timeoutMs?: number | undefined;
  /** Default: the global one, which in Node knows no proxy. `openStore` passes one that does. */
  readonly fetch?: ((url: URL, init: RequestInit) => Promise<Response>) | undefined;
}

export const HTTP_KEYS: Keys<HttpOptions> = {
  maxAttempts: true,
  retryDelayMs: true,
  timeoutMs: true,
  fetch: true,
  headers: true,
};

export interface HttpReply {
  /** Where the reply came from, after redirects. */
  readonly url: URL;
  readonly status: number;
  readonly header: (name: string) => string | undefined;
  /** Undefined if it is longer than the request's limit. */
  readonly body: Uint8Array | undefined;
}

/** Gives a refusal the error that a service's own conventions call for, if there is one. */
export type Explain = (reply: HttpReply) => ReelhouseError | undefined;

/** A page may name a URL relative to itself. */
export function parseUrl(location: string | URL): URL {
  const base: string | undefined = globalThis.location?.href;
  const url = URL.canParse(location, base) ? new URL(location, base) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url;
  // The location is left out, since it may hold a password.
  throw new InvalidInputError("LOCATION_INVALID", "the location is not a plain HTTP URL", {
    hint: "use https://host/path, and pass any credentials as a header",
  });
}

/** The URL without its query, which may be a signature. */
export function publicName(url: URL): string {
  return url.origin + url.pathname;
}

export class HttpClient {
  readonly #retry: RetryPolicy;
  readonly #headers: Headers;
  readonly #timeoutMs: number;
  readonly #explain: Explain | undefined;
  readonly #fetch: HttpOptions["fetch"];

  constructor(options: HttpOptions, explain?: Explain) {
    this.#explain = explain;
    this.#fetch = options.fetch;
    this.#retry = new RetryPolicy(options);
    this.#timeoutMs = options.timeoutMs ?? 60_000;
    try {
      this.#headers = new Headers(options.headers);
    } catch {
      // The platform's error quotes the value, which may be a token.
      throw new InvalidInputError("STORE_OPTION_INVALID", "a header cannot be sent over HTTP", {
        hint: "look for a line break or a character outside ASCII in it",
      });
    }
  }

  /** Resolves to a success or a 416, and reads at most `limit` bytes of it. */
  request(url: URL, method: string, limit: number, range?: string): Promise<HttpReply> {
    return this.send(url, { method, headers: range ? { range } : {} }, limit);
  }

  /** As `request`. A body is a text or a `Blob`, which can be sent again. */
  async send(url: URL, init: RequestInit, limit: number): Promise<HttpReply> {
    const file = publicName(url);
    for (let attempt = 1; ; attempt++) {
      const last = attempt === this.#retry.maxAttempts;
      let askedMs = 0;
      try {
        const reply = await this.#attempt(url, init, limit);
        if (reply.status < 300 || reply.status === 416) return reply;
        if (last || !TRANSIENT_STATUSES.includes(reply.status)) {
          throw this.#explain?.(reply) ?? refused(reply.status, file);
        }
        askedMs = askedDelayMs(reply.header);
      } catch (cause) {
        init.signal?.throwIfAborted();
        if (cause instanceof ReelhouseError) throw cause;
        if (last) {
          throw new StorageError("NETWORK_FAILED", `no whole reply came in ${attempt} attempts`, {
            file,
            hint: "check the address, the network and any proxy; in a browser, also the server's CORS rules",
            cause,
          });
        }
      }
      await this.#retry.pause(attempt, askedMs);
    }
  }

  async #attempt(url: URL, init: RequestInit, limit: number): Promise<HttpReply> {
    const { method = "GET", body, signal } = init;
    const headers = new Headers(this.#headers);
    new Headers(init.headers).forEach((value, name) => void headers.set(name, value));
    const sent = body instanceof Blob ? body.size : String(body ?? "").length;
    const control = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    const restartTimer = (extraMs = 0): void => {
      clearTimeout(timer);
      timer = setTimeout(() => control.abort(), Math.min(2 ** 31 - 1, this.#timeoutMs + extraMs));
    };
    try {
      restartTimer(sent / SLOWEST_BYTES_PER_MS);
      // Pointers such as a table's latest snapshot change, so a cached copy must be revalidated.
      const response = await (this.#fetch ?? fetch)(url, {
        method,
        headers,
        signal: signal ? AbortSignal.any([signal, control.signal]) : control.signal,
        cache: "no-cache",
        ...(body && { body }),
        // To be able to follow a redirect, Node would keep the whole body in memory.
        ...(body instanceof Blob && { redirect: "error", window: null }),
      });
      const header = (name: string) => response.headers.get(name) ?? undefined;
      const head = { url: new URL(response.url || url), status: response.status, header };
      const reader = response.body?.getReader();
      const parts: Uint8Array[] = [];
      let size = 0;
      for (let next = await reader?.read(); next?.value; next = await reader?.read()) {
        restartTimer();
        size += next.value.length;
        if (size > (response.ok ? limit : MAX_REFUSAL_BYTES)) {
          control.abort();
          return { ...head, body: undefined };
        }
        parts.push(next.value);
      }
      return { ...head, body: concatBytes(parts) };
    } finally {
      clearTimeout(timer);
    }
  }
}

function refused(status: number, file: string): ReelhouseError {
  if (status === 404 || status === 410) return fileNotFound(file);
  if (status === 401 || status === 403) {
    return new StorageError("PERMISSION_DENIED", `the server refused access (${status})`, {
      file,
      hint: "check the credentials, and that the file exists",
    });
  }
  return new StorageError("HTTP_FAILED", `the server answered ${status}`, {
    file,
    hint: "check the address, or try again later",
  });
}
