import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { extname } from "node:path";
import { bytesSource, ConflictError, InvalidInputError } from "@reelhouse/io";
import type { Warehouse } from "@reelhouse/lerobot";
import { pageFiles } from "../page-files.ts";
import { Api, noSuchAddress } from "./api.ts";
import { failure, type Reply, refusal, send } from "./reply.ts";

export interface ViewerOptions {
  /** Default: 0, which takes any free port. */
  readonly port?: number | undefined;
}

/** A running viewer. */
export interface Viewer {
  /** Such as `http://127.0.0.1:7335/`. A ref after it opens that dataset or version. */
  readonly url: string;
  /** Stops serving, and drops the open connections. */
  close(): Promise<void>;
}

/** With any port, so that the page also works through `ssh -L`. */
const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?$/i;

const PAGE_TYPES: Readonly<Record<string, string>> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".txt": "text/plain; charset=utf-8",
  ".svg": "image/svg+xml",
  ".woff2": "font/woff2",
};

function refuse({ method, headers }: IncomingMessage): Reply | undefined {
  // Another site can point its own name at 127.0.0.1, but cannot make a browser send ours.
  if (!LOOPBACK.test(headers.host ?? "")) {
    return refusal(403, "HOST_REFUSED", "the viewer answers only to localhost and 127.0.0.1");
  }
  const foreign = ["cross-site", "same-site"].includes(String(headers["sec-fetch-site"]));
  if (foreign && headers["sec-fetch-dest"] !== "document") {
    return refusal(403, "SITE_REFUSED", "other sites may link to the viewer, but not load from it");
  }
  if (method === "GET" || method === "HEAD") return undefined;
  const readOnly = refusal(405, "READ_ONLY", "the viewer changes nothing");
  return { ...readOnly, headers: { allow: "GET, HEAD" } };
}

function partsOf(url: string): string[] {
  try {
    return (url.split("?")[0] ?? "").split("/").slice(1).map(decodeURIComponent);
  } catch {
    throw noSuchAddress();
  }
}

async function loadPage(): Promise<Map<string, Reply>> {
  const files = Object.entries(await pageFiles()).map(([name, base64]): [string, Reply] => [
    name,
    { type: PAGE_TYPES[extname(name)] ?? "", body: bytesSource(Buffer.from(base64, "base64")) },
  ]);
  return new Map(files);
}

function cannotListen(port: number, cause: unknown): Error {
  const context = { hint: "choose another with --port, or 0 for any that is free", cause };
  return (cause as NodeJS.ErrnoException).code === "EADDRINUSE"
    ? new ConflictError("PORT_IN_USE", `port ${port} is in use`, context)
    : new InvalidInputError("PORT_UNAVAILABLE", `port ${port} cannot be listened on`, context);
}

/**
 * Serves the viewer for a warehouse, on 127.0.0.1 only. It never writes. Rejects with
 * `PORT_IN_USE` or `PORT_UNAVAILABLE`.
 */
export async function startViewer(
  warehouse: Warehouse,
  { port = 0 }: ViewerOptions = {},
): Promise<Viewer> {
  const [page, api] = [await loadPage(), new Api(warehouse)];

  // No part of an address is ever a file's path: it names a dataset, version, episode or camera.
  async function answer(request: IncomingMessage): Promise<Reply> {
    // No dataset's name starts with a dash.
    const [first, second = "", ...rest] = partsOf(request.url ?? "");
    if (first === "-" && second === "api") return api.answer(rest);
    const file = page.get(first === "-" ? [second, ...rest].join("/") : "index.html");
    if (!file) throw noSuchAddress();
    return file;
  }

  const server = createServer(async (request, response) => {
    await send(request, response, refuse(request) ?? (await answer(request).catch(failure)));
  });
  try {
    await once(server.listen(port, "127.0.0.1"), "listening");
  } catch (cause) {
    throw cannotListen(port, cause);
  }
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}
