import { ConflictError } from "@reelhouse/io";
import type { HubRepository } from "@reelhouse/io/hub";
import { some } from "@reelhouse/io/words";
import { CARD_PATH } from "../../model/card.ts";
import { isJsonArray, isJsonObject, type Json, parseJson, toJson } from "../../model/json.ts";
import { ORIGIN_FILE, OWN_FOLDERS } from "../other-files.ts";
import type { CardDigests } from "./hub-card.ts";

// On the Hub, `meta/reelhouse.json` also says what the publish put into the repository.

export const PUBLISHED_KEY = "published";
/** What a repository may have before its first publish, beside a card. */
const HARMLESS = /^(\.git\w+|LICEN[CS]E[.\w]*)$/;

export interface Published {
  /** By path, the start of the content's id. Between the commits of one publish there may be two. */
  readonly files: ReadonlyMap<string, string>;
  readonly card: CardDigests;
}

export const shortId = (id: string) => id.slice(0, 16);

export function encodePublished({ files, card }: Published): Json {
  const sorted = [...files].sort(([a], [b]) => (a < b ? -1 : 1));
  return new Map([
    ["card", toJson(card)],
    ["files", new Map(sorted)],
  ]);
}

const member = (json: Json | undefined, key: string) =>
  isJsonObject(json) ? json.get(key) : undefined;
const texts = (json: Json | undefined) =>
  new Map(isJsonObject(json) ? [...json].map(([key, value]) => [key, String(value)]) : []);

/** The last publish. A file that says nothing readable of one is somebody else's. */
export async function readLastPublish(repository: HubRepository) {
  const text = new TextDecoder().decode(await repository.read(ORIGIN_FILE));
  let json: Json;
  try {
    json = parseJson(text, ORIGIN_FILE);
  } catch {
    return undefined;
  }
  const published = member(json, PUBLISHED_KEY);
  if (!isJsonObject(published)) return undefined;
  const paragraphs = member(published.get("card"), "paragraphs");
  return {
    dataset: String(member(json, "dataset")),
    versionId: String(member(json, "version_id")),
    files: texts(published.get("files")),
    card: {
      keys: Object.fromEntries(texts(member(published.get("card"), "keys"))),
      paragraphs: isJsonArray(paragraphs) ? paragraphs.map(String) : [],
    },
  };
}

/** Whether a publish that lacks this file deletes it. */
export const isManaged = (path: string, last: Published | undefined) =>
  OWN_FOLDERS.test(path) || (last?.files.has(path) ?? false);

/** Whether the last publish put this very content there. */
export const isPublished = (path: string, id: string, last: Published | undefined) =>
  last !== undefined && (path === ORIGIN_FILE || !!last.files.get(path)?.includes(shortId(id)));

/** The files that need `--force`. */
export function foreignFiles({ files }: HubRepository, last: Published | undefined): string[] {
  return [...files].flatMap(([path, { id }]) => {
    const matters = last ? isManaged(path, last) : path !== CARD_PATH && !HARMLESS.test(path);
    return matters && !isPublished(path, id, last) ? path : [];
  });
}

export function foreignContent({ name }: HubRepository, what: string | readonly string[]) {
  const holds =
    typeof what === "string"
      ? what
      : `files that Reelhouse did not put there: ${some(what.toSorted(), 3)}`;
  return new ConflictError("HUB_CONTENT_FOREIGN", `${name} holds ${holds}`, {
    file: `hf://datasets/${name}`,
    hint: "name another repository, or add --force to replace that",
  });
}
