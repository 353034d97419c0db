// What the page posts, checked for its shape. The warehouse judges what it means.
import type { IncomingMessage } from "node:http";
import { InvalidInputError } from "@reelhouse/io";
import type { Change, Update } from "../changes.ts";

const MAX_BODY_BYTES = 8 << 20;

export type Fields = Readonly<Record<string, unknown>>;

const HINT = "load the page again";

const invalid = (what: string) =>
  new InvalidInputError("REQUEST_INVALID", `${what} is not what the page sends`, { hint: HINT });

export function fieldsOf(value: unknown, what: string): Fields {
  if (typeof value === "object" && value !== null && !Array.isArray(value)) return value as Fields;
  throw invalid(what);
}

export async function readJson(request: IncomingMessage): Promise<Fields> {
  const chunks: Buffer[] = [];
  let size = 0;
  // A body that is too large is read on, and not kept: a client that is cut off sees no answer.
  for await (const chunk of request as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  if (size > MAX_BODY_BYTES) {
    const message = `the request has more than ${MAX_BODY_BYTES >> 20} MB`;
    throw new InvalidInputError("REQUEST_TOO_LARGE", message, { hint: "send fewer changes" });
  }
  try {
    return fieldsOf(JSON.parse(Buffer.concat(chunks).toString()), "the body");
  } catch {
    throw invalid("the body");
  }
}

export function textIn(fields: Fields, key: string): string {
  const value = fields[key];
  if (typeof value === "string") return value;
  throw invalid(key);
}

function countIn(fields: Fields, key: string): number {
  const value = fields[key];
  if (typeof value === "number" && Number.isSafeInteger(value) && value >= 0) return value;
  throw invalid(key);
}

export function listIn(fields: Fields, key: string): unknown[] {
  const value = fields[key];
  if (Array.isArray(value)) return value;
  throw invalid(key);
}

export function changeOf(value: unknown): Change {
  const fields = fieldsOf(value, "a change");
  const [text, count] = [textIn.bind(null, fields), countIn.bind(null, fields)];
  const place = { episodeId: text("episodeId"), madeOn: text("madeOn"), episode: count("episode") };
  const { kind } = fields;
  switch (kind) {
    case "delete":
      return { ...place, kind };
    case "trim":
      return { ...place, kind, start: count("start"), end: count("end"), length: count("length") };
    case "task":
      return { ...place, kind, task: text("task") };
    case "label": {
      const value = fields.value === null ? null : text("value");
      return { ...place, kind, name: text("name"), value };
    }
    default:
      throw invalid("a change's kind");
  }
}

export const updateOf = (value: unknown): Update =>
  typeof value === "string" ? value : changeOf(value);
