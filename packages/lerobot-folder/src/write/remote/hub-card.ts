import { hash } from "node:crypto";
import { addTo } from "@reelhouse/io";
import { CARD_PATH, withoutVersionBlock } from "../../model/card.ts";
import { INFO_BLOCK } from "../card.ts";
import { cardInvalid, FrontMatter } from "./front-matter.ts";

/** The dataset's own card as it was published, by which the next publish tells who changed what. */
export interface CardDigests {
  readonly keys: Readonly<Record<string, string>>;
  readonly paragraphs: readonly string[];
}

const digest = (text: string) => hash("sha256", text).slice(0, 16);
const paragraphsOf = (body: string) => body.split(/\r?\n[ \t]*\r?\n/).filter((text) => text.trim());
/** The copy of `info.json` follows the rows, and is nobody's edit. */
const paragraphDigest = (text: string) =>
  digest(text.replace(INFO_BLOCK, "$1").replaceAll("\r", "").trim());

function parseCard(bytes: Uint8Array | undefined, file: string): FrontMatter {
  let text: string;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw cardInvalid(file, "is not UTF-8");
  }
  return new FrontMatter(withoutVersionBlock(text), file);
}

/** The dataset's paragraphs, without those that the Hub's text has lost, and with those that it has gained. */
function mergeParagraphs(base: readonly string[], ours: string[], theirs: string[]): string {
  const [onHub, old] = [new Set(theirs.map(paragraphDigest)), new Set(base)];
  const kept = ours.filter(
    (text) => onHub.has(paragraphDigest(text)) || !old.has(paragraphDigest(text)),
  );
  const ids = kept.map(paragraphDigest);
  const after = new Map<number, string[]>();
  // A text that shares nothing with the dataset's goes below it.
  let place = ids.some((id) => onHub.has(id)) ? -1 : kept.length - 1;
  for (const text of theirs) {
    const id = paragraphDigest(text);
    if (ids.includes(id)) place = Math.max(place, ids.indexOf(id, place + 1));
    else if (!old.has(id)) addTo(after, place, text);
    // What follows a paragraph that the dataset has replaced follows its replacement.
    else while (place + 1 < ids.length && !onHub.has(ids[place + 1] ?? "")) place++;
  }
  const all = [after.get(-1) ?? [], ...kept.map((text, at) => [text, ...(after.get(at) ?? [])])];
  const trimmed = all.flat().map((text) => text.replace(/^[\r\n]+/, "").trimEnd());
  return `${trimmed.join("\n\n")}\n`;
}

/**
 * Brings the changes to the dataset's card since the last publish into the Hub's, key by key and
 * paragraph by paragraph. `joined` says that both sides had changed the text.
 */
export function mergeCards(
  own: Uint8Array | undefined,
  hub: { readonly bytes: Uint8Array | undefined; readonly uri: string },
  base: CardDigests = { keys: {}, paragraphs: [] },
) {
  const ours = parseCard(own, CARD_PATH);
  const theirs = hub.bytes ? parseCard(hub.bytes, hub.uri) : ours;
  const keys = new Map([...ours.values()].map(([key, value]) => [key, digest(value)]));
  const before = new Map(Object.entries(base.keys));
  for (const key of new Set([...before.keys(), ...keys.keys()])) {
    if (keys.get(key) !== before.get(key)) theirs.take(key, ours);
  }
  const [mine, others] = [paragraphsOf(ours.body), paragraphsOf(theirs.body)];
  const paragraphs = mine.map(paragraphDigest);
  const [ourText, baseText] = [paragraphs.join(), base.paragraphs.join()];
  const keepsOurs = [ourText, baseText].includes(others.map(paragraphDigest).join());
  const joined = !keepsOurs && ourText !== baseText;
  const kept = keepsOurs ? ours.body : theirs.body;
  const body = joined ? mergeParagraphs(base.paragraphs, mine, others) : kept;
  const digests: CardDigests = { keys: Object.fromEntries(keys), paragraphs };
  return { text: theirs.forLeRobot() + body, digests, joined };
}
