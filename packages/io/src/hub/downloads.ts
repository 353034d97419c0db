import { ReelhouseError } from "../errors.ts";
import type { HttpClient, HttpReply } from "../http/client.ts";
import type { Requester } from "../http/source.ts";

/**
 * The Hub counts each request for a file against a limit, and redirects a large file's to a signed
 * address on another server. Further ranges go straight there, without the token.
 */
export class Downloads {
  readonly #hub: HttpClient;
  readonly #anonymous: HttpClient;
  #reusable = true;

  constructor(hub: HttpClient, anonymous: HttpClient) {
    this.#hub = hub;
    this.#anonymous = anonymous;
  }

  /** A client for the ranges of one file. */
  forFile(): Requester {
    let signed: { readonly url: URL; served: boolean } | undefined;
    return {
      request: async (url, ...rest) => {
        const known = this.#reusable ? signed : undefined;
        if (known) {
          try {
            const reply = await this.#anonymous.request(known.url, ...rest);
            known.served = true;
            return withoutEtag(reply);
          } catch (error) {
            if (!(error instanceof ReelhouseError)) throw error;
            // Addresses expire. If one never worked, they are signed for a single range.
            if (error.code === "PERMISSION_DENIED") this.#reusable &&= known.served;
            signed = undefined;
          }
        }
        const reply = await this.#hub.request(url, ...rest);
        if (reply.url.origin !== url.origin) signed = { url: reply.url, served: false };
        return withoutEtag(reply);
      },
    };
  }
}

/** A file of a commit never changes, but two servers of it may tag it differently. */
function withoutEtag(reply: HttpReply): HttpReply {
  return { ...reply, header: (name) => (name === "etag" ? undefined : reply.header(name)) };
}
