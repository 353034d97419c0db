import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { extname } from "node:path";
import { bytesSource, ConflictError, checkKeys, InvalidInputError } from "@reelhouse/io";
import type { Warehouse } from "@reelhouse/lerobot";
import { pageFiles } from "../page-files.ts";
import { Access } from "./access.ts";
import { Api, noSuchAddress } from "./api.ts";
import { failure, type Reply, refusal, send } from "./reply.ts";
import { readJson } from "./requests.ts";
import { ReviewFiles } from "./review-files.ts";
import { Reviews } from "./reviews.ts";

export interface ViewerOptions {
  /** Default: 0, which takes any free port. */
  readonly port?: number | undefined;
  /** Lets the page publish. Default: false. */
  readonly edit?: boolean | undefined;
  /** Where changes wait until they are published. Default: `$XDG_STATE_HOME/reelhouse/reviews`. */
  readonly reviewFolder?: string | undefined;
}

/** A running viewer. */
export interface Viewer {
  /** Such as `http://127.0.0.1:7335/?token=…`. Whoever has the token can do all that the page can. */
  readonly url: string;
  /** The address of a view, such as `pick-place@3/episodes/2?frame=40`, with the token. */
  urlOf(view: string): string;
  /** Stops serving, and drops the open connections. A publish that has begun is finished. */
  close(): Promise<void>;
}

const PAGE_TYPES: Readonly<Record<string, string>> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".txt": "text/plain; charset=utf-8",
  ".svg": "image/svg+xml",
  ".woff2": "font/woff2",
};

function refuseMethod({ method = "" }: IncomingMessage, edit: boolean): Reply | undefined {
  const allowed = edit ? ["GET", "HEAD", "POST"] : ["GET", "HEAD"];
  if (allowed.includes(method)) return undefined;
  const refused = edit
    ? refusal(405, "REQUEST_INVALID", `the viewer takes no ${method}`)
    : refusal(405, "READ_ONLY", "the viewer changes nothing", "start it with `--edit`");
  return { ...refused, headers: { allow: allowed.join(", ") } };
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
 * Serves the viewer for a warehouse, on 127.0.0.1 only, to those who have its token. Without
 * `edit` it never writes to the warehouse. Rejects with `PORT_IN_USE` or `PORT_UNAVAILABLE`.
 */
export async function startViewer(
  warehouse: Warehouse,
  options: ViewerOptions = {},
): Promise<Viewer> {
  checkKeys(options, { port: true, edit: true, reviewFolder: true });
  const { port = 0, reviewFolder } = options;
  const edit = options.edit === true;
  const closing = new AbortController();
  const api = new Api(warehouse, edit, closing.signal);
  const reviews = edit ? new Reviews(warehouse, await ReviewFiles.open(reviewFolder)) : undefined;
  const [page, access] = [await loadPage(), new Access()];

  // No part of an address is ever a file's path: it names a dataset, version, episode or camera.
  async function answer(request: IncomingMessage): Promise<Reply> {
    // No dataset's name starts with a dash.
    const [first, second = "", ...rest] = partsOf(request.url ?? "");
    const isApi = first === "-" && second === "api";
    if (request.method === "POST") {
      if (!isApi || !reviews) throw noSuchAddress();
      return access.refuseWrite(request) ?? reviews.write(rest, await readJson(request));
    }
    if (isApi) return reviews && rest[0] === "changes" ? reviews.read(rest) : api.answer(rest);
    const file = page.get(first === "-" ? [second, ...rest].join("/") : "index.html");
    if (!file) throw noSuchAddress();
    return file;
  }

  const server = createServer(async (request, response) => {
    const refused = access.refuse(request) ?? refuseMethod(request, edit);
    if (refused) return send(request, response, refused);
    const reply = await answer(request).catch(failure);
    const headers = { ...reply.headers, ...access.headersFor(request) };
    return send(request, response, { ...reply, headers });
  });
  try {
    await once(server.listen(port, "127.0.0.1"), "listening");
  } catch (cause) {
    throw cannotListen(port, cause);
  }
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const urlOf = (view: string) => {
    const url = new URL(`${origin}/${view.replace(/^\//, "")}`);
    url.searchParams.set("token", access.token);
    return url.href;
  };
  return {
    url: urlOf(""),
    urlOf,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      closing.abort();
      server.closeAllConnections();
      await Promise.all([closed, reviews?.idle()]);
    },
  };
}
