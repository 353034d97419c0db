import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import {
  type ByteSource,
  bytesSource,
  ConflictError,
  InvalidInputError,
  NotFoundError,
  ReelhouseError,
  readChunks,
  sliceSource,
} from "@reelhouse/io";
import type { Failure } from "../messages.ts";

export interface Reply {
  /** Default: 200, or 206 for a range. */
  readonly status?: number;
  readonly type: string;
  /** Closed once it is sent. */
  readonly body: ByteSource;
  readonly headers?: OutgoingHttpHeaders;
}

const OWN_ONLY = ["script", "style", "font", "img", "media", "connect"];

const HEADERS: OutgoingHttpHeaders = {
  "content-security-policy": [
    ...["default-src", "base-uri", "form-action", "frame-ancestors"].map((key) => `${key} 'none'`),
    ...OWN_ONLY.map((kind) => `${kind}-src 'self'`),
  ].join("; "),
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
  "accept-ranges": "bytes",
};

/**
 * A browser asks for the rest of a video, and holds the connection while it has enough. It has only
 * six, so a range without an end gets this much, and the browser asks again.
 */
const CHUNK_BYTES = 2 << 20;

export function json(value: unknown, replacer?: (key: string, value: unknown) => unknown): Reply {
  const body = bytesSource(Buffer.from(JSON.stringify(value, replacer)));
  return { type: "application/json; charset=utf-8", body };
}

export function refusal(status: number, code: string, message: string, hint?: string): Reply {
  return { ...json({ code, message, hint } satisfies Failure), status };
}

export function failure(error: unknown): Reply {
  if (!(error instanceof ReelhouseError)) {
    const message = error instanceof Error ? error.message : String(error);
    return refusal(500, "INTERNAL", message, "this is a fault in Reelhouse; please report it");
  }
  const absent = error instanceof NotFoundError || error.code.endsWith("_NOT_FOUND");
  const invalid = error instanceof InvalidInputError;
  const status = absent ? 404 : invalid ? 400 : error instanceof ConflictError ? 409 : 500;
  const message = error.file ? `${error.message} (${error.file})` : error.message;
  const { code, hint, details } = error;
  return { ...json({ code, message, hint, details } satisfies Failure), status };
}

/** One range of bytes, which is empty if it lies outside. Any other request gets the whole. */
function rangeOf(header: string | undefined, size: number) {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/.exec(header ?? "") ?? [];
  if (!first) return last ? { start: Math.max(size - Number(last), 0), end: size } : undefined;
  if (last && Number(last) < Number(first)) return undefined;
  const start = Number(first);
  return { start, end: Math.min(last ? Number(last) + 1 : start + CHUNK_BYTES, size) };
}

async function write(request: IncomingMessage, response: ServerResponse, reply: Reply) {
  const { size } = reply.body;
  const range = reply.status ? undefined : rangeOf(request.headers.range, size);
  const { start, end } = range ?? { start: 0, end: size };
  if (range && start >= end) {
    response.writeHead(416, { ...HEADERS, "content-range": `bytes */${size}` }).end();
    return;
  }
  const part = sliceSource(reply.body, start, end - start);
  const chunks = readChunks(part, CHUNK_BYTES);
  // The first read comes before the status, so that a lost file is still reported as such.
  const first = request.method === "HEAD" ? undefined : await chunks.next();
  response.writeHead(reply.status ?? (range ? 206 : 200), {
    ...HEADERS,
    ...reply.headers,
    ...(range && { "content-range": `bytes ${start}-${end - 1}/${size}` }),
    "content-type": reply.type,
    "content-length": part.size,
  });
  if (!first || first.done) {
    response.end();
    return;
  }
  response.write(first.value);
  await pipeline(chunks, response);
}

/** Never rejects. A failure after the status has gone out breaks the connection. */
export async function send(
  request: IncomingMessage,
  response: ServerResponse,
  reply: Reply,
): Promise<void> {
  try {
    await write(request, response, reply);
  } catch (error) {
    if (response.headersSent) response.destroy();
    else await send(request, response, failure(error));
  } finally {
    await reply.body.close().catch(() => {});
  }
}
