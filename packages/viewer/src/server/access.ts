import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import type { IncomingMessage, OutgoingHttpHeaders } from "node:http";
import { bytesSource } from "@reelhouse/io";
import { type Reply, refusal } from "./reply.ts";

/** With any port, so that the page also works through `ssh -L`. */
const LOOPBACK = /^(?:127\.0\.0\.1|localhost|\[::1\])(?::(\d{1,5}))?$/i;

const NO_TOKEN = "the viewer needs its token";
const WHAT_TO_DO =
  "open the whole address that `reelhouse view` printed, with its ?token=, in this browser; each start prints a new one";

/** Of one length, as `timingSafeEqual` needs. */
const digest = (text: string) => createHash("sha256").update(text).digest();

/** A browser shares cookies among a host's ports, and two viewers must not displace each other. */
const cookieName = ({ headers }: IncomingMessage) =>
  `reelhouse-${LOOPBACK.exec(headers.host ?? "")?.[1] ?? 80}`;

function withoutToken({ url = "" }: IncomingMessage): Reply {
  if (url.startsWith("/-/api/")) return refusal(403, "TOKEN_REQUIRED", NO_TOKEN, WHAT_TO_DO);
  const body = bytesSource(Buffer.from(`Reelhouse: ${NO_TOKEN}.\n\nTo go on, ${WHAT_TO_DO}.\n`));
  return { status: 403, type: "text/plain; charset=utf-8", body };
}

/** Decides who may ask: whoever shows the token, in the address or in the cookie that it sets. */
export class Access {
  readonly token = randomBytes(24).toString("hex");

  /** Undefined for a request that may be answered. */
  refuse(request: IncomingMessage): Reply | undefined {
    const { headers } = request;
    // Another site can point its own name at 127.0.0.1, but cannot make a browser send ours.
    if (!LOOPBACK.test(headers.host ?? "")) {
      return refusal(403, "HOST_REFUSED", "the viewer answers only to localhost and 127.0.0.1");
    }
    const foreign = ["cross-site", "same-site"].includes(String(headers["sec-fetch-site"]));
    if (foreign && headers["sec-fetch-dest"] !== "document") {
      return refusal(
        403,
        "SITE_REFUSED",
        "other sites may link to the viewer, but not load from it",
      );
    }
    return this.#inAddress(request) || this.#inCookie(request) ? undefined : withoutToken(request);
  }

  /**
   * For a write that `refuse` has let pass. A browser sends the cookie from every port of the host,
   * and another site's form may post any text, but neither with our origin, nor as JSON.
   */
  refuseWrite(request: IncomingMessage): Reply | undefined {
    const { origin, host, "content-type": type = "" } = request.headers;
    if (origin === undefined ? !this.#inAddress(request) : origin !== `http://${host}`) {
      return refusal(403, "SITE_REFUSED", "only the viewer's own page may change anything");
    }
    if (/^application\/json\s*(;|$)/i.test(type)) return undefined;
    return refusal(415, "REQUEST_INVALID", "the request must be application/json");
  }

  /** Sets the cookie for a request whose address has the token. */
  headersFor(request: IncomingMessage): OutgoingHttpHeaders {
    if (!this.#inAddress(request)) return {};
    // With Strict, a link in a chat or a ticket would not open.
    return { "set-cookie": `${cookieName(request)}=${this.token}; Path=/; HttpOnly; SameSite=Lax` };
  }

  #inAddress({ url = "" }: IncomingMessage): boolean {
    return this.#matches(new URLSearchParams(/\?.*/s.exec(url)?.[0]).get("token") ?? "");
  }

  #inCookie(request: IncomingMessage): boolean {
    const prefix = `${cookieName(request)}=`;
    return (request.headers.cookie ?? "")
      .split(/; */)
      .some((pair) => pair.startsWith(prefix) && this.#matches(pair.slice(prefix.length)));
  }

  #matches(shown: string): boolean {
    return timingSafeEqual(digest(shown), digest(this.token));
  }
}
